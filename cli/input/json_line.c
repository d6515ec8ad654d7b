/* SPDX-License-Identifier: MIT */
#include "json_line.h"

#include <stdlib.h>
#include <strings.h>

#include <json.h>

constexpr int DEPTH_MAX = 128;

/* What follows the next \u of a JSON text, from `at` on; or NULL. */
static const char *next_code(const char *at, const char *end)
{
    for (; end - (at = next_byte(at, end, '\\')) > 5; at += 2)
        if (at[1] == 'u')
            return at + 2;
    return nullptr;
}

/* json-c cuts a name at \u0000, so that it could take the place of another. */
static bool has_nul_in_a_name(text line)
{
    const char *end = text_end(line);
    for (const char *at = line.data; (at = next_code(at, end));) {
        if (memcmp(at, "0000", 4) != 0)
            continue;
        while (at < end && *at != '"')
            at += 1 + (*at == '\\' && at + 1 < end);
        text after = text_trim(text_between(at + (at < end), end));
        if (text_skip(&after, ":"))
            return true;
    }
    return false;
}

/* json-c 0.16 gives U+FFFD for a lone surrogate and for some pairs: one key for many. */
static bool lost_a_surrogate(text line, text value)
{
    if (!memmem(value.data, value.size, "\xef\xbf\xbd", 3))
        return false;
    for (const char *at = line.data; (at = next_code(at, text_end(line)));)
        if ((at[0] | ' ') == 'd' && at[1] >= '8')
            return true;
    return false;
}

/* Even when strict, json-c takes -007, 00 and -0, and would give them as the keys -7 and 0. */
static bool has_a_padded_number(text line)
{
    bool in_string = false;
    for (const char *at = line.data + 1, *end = text_end(line) - 1; at < end; at++) {
        in_string ^= *at == '"';
        if (in_string)
            at += *at == '\\';
        else if (*at == '0' && !is_digit(at[-1]) && at[-1] != '.' && (at[-1] | ' ') != 'e' &&
                 at[-1] != '+' && !(at[-1] == '-' && (at[-2] | ' ') == 'e') &&
                 (is_digit(at[1]) || (at[-1] == '-' && at[1] != '.' && (at[1] | ' ') != 'e')))
            return true;
    }
    return false;
}

static enum json_tokener_error parse(json_line *json, text line, int flags)
{
    json_object_put(json->object);
    json_tokener_reset(json->tokener);
    json_tokener_set_flags(json->tokener, flags | JSON_TOKENER_ALLOW_TRAILING_CHARS);
    json->object = json_tokener_parse_ex(json->tokener, line.data, (int)line.size);
    return json_tokener_get_error(json->tokener);
}

/*
 * When strict, json-c 0.18 refuses integers beyond 64 bits, and bytes that are not ASCII. Returns
 * a copy with neither, which is valid JSON just if the line is. `room` is as long as the line.
 */
static text tamed(text line, char *room)
{
    constexpr size_t DIGITS_KEPT = 9;
    size_t size = 0;
    for (size_t i = 0, digits = 0; i < line.size; i++) {
        digits = is_digit(line.data[i]) ? digits + 1 : 0;
        if (digits <= DIGITS_KEPT || line.data[i + 1 - digits] == '0')
            room[size++] = (char)((unsigned char)line.data[i] > 0x7f ? 'x' : line.data[i]);
    }
    return (text){room, size};
}

const char *json_line_read(json_line *json, text line)
{
    /* json-c counts the values inside the innermost container as one more level. */
    if (!json->tokener && !(json->tokener = json_tokener_new_ex(DEPTH_MAX + 1)))
        return "out of memory";
    json->line = line = text_trim(line);
    if (!line.size || line.data[0] != '{')
        return "not a JSON object";
    /* Strictly, or 007 would be the key 7. */
    enum json_tokener_error error = parse(json, line, JSON_TOKENER_STRICT);
    if (error == json_tokener_error_parse_number || error == json_tokener_error_parse_string) {
        char *room = malloc(line.size);
        if (!room)
            return "out of memory";
        error = parse(json, tamed(line, room), JSON_TOKENER_STRICT);
        free(room);
        if (error == json_tokener_success)
            error = parse(json, line, 0);
    }
    if (error == json_tokener_error_depth)
        return "JSON is nested deeper than the limit of 128 levels";
    if (error == json_tokener_continue)
        return "JSON is cut short: each object must be whole on one line";
    if (error != json_tokener_success)
        return "not valid JSON";
    if (json_tokener_get_parse_end(json->tokener) < line.size)
        return "more follows the JSON object on its line";
    return has_nul_in_a_name(line) ? "a JSON member's name holds \\u0000" : nullptr;
}

static json_object *find_member(json_object *object, text name)
{
    json_object *loose = nullptr;
    struct json_object_iterator at = json_object_iter_begin(object);
    struct json_object_iterator end = json_object_iter_end(object);
    for (; !json_object_iter_equal(&at, &end); json_object_iter_next(&at)) {
        const char *member = json_object_iter_peek_name(&at);
        if (strncasecmp(member, name.data, name.size) != 0 || member[name.size])
            continue;
        if (memcmp(member, name.data, name.size) == 0)
            return json_object_iter_peek_value(&at);
        loose = loose ? loose : json_object_iter_peek_value(&at);
    }
    return loose;
}

static json_object *follow_path(json_object *object, const char *path)
{
    while (json_object_is_type(object, json_type_object)) {
        json_object *member = find_member(object, text_of(path));
        const char *dot = strchr(path, '.');
        if (member || !dot)
            return member;
        object = find_member(object, text_between(path, dot));
        path = dot + 1;
    }
    return nullptr;
}

const char *json_line_member(const json_line *json, const char *name, text *value)
{
    json_object *member = follow_path(json->object, name);
    json_type type = json_object_get_type(member);
    if (type == json_type_null)
        return "is missing";
    if (type != json_type_string && type != json_type_int && type != json_type_double)
        return "is neither a string nor a number";
    /* json-c clamps what does not fit, which would make one key of many. */
    if (type == json_type_int && (json_object_get_uint64(member) == UINT64_MAX ||
                                  json_object_get_int64(member) == INT64_MIN))
        return "is a number beyond 64 bits; write it as a string";
    if (type == json_type_int && json_object_get_int64(member) <= 0 &&
        has_a_padded_number(json->line))
        return "may be a number with a needless sign or zeros; write it as a string";
    /* A number with a fraction keeps the digits that it was written with. */
    const char *string = json_object_get_string(member);
    if (!string)
        return "does not fit in memory";
    *value = type == json_type_string ? (text){string, (size_t)json_object_get_string_len(member)}
                                      : text_of(string);
    if (lost_a_surrogate(json->line, *value))
        return "has a surrogate escape (\\uD800 to \\uDFFF) that json-c loses; write it as UTF-8";
    return nullptr;
}

void json_line_each(const json_line *json, void (*visit)(void *context, text name, text value),
                    void *context)
{
    struct json_object_iterator at = json_object_iter_begin(json->object);
    struct json_object_iterator end = json_object_iter_end(json->object);
    for (; !json_object_iter_equal(&at, &end); json_object_iter_next(&at)) {
        const char *value = json_object_get_string(json_object_iter_peek_value(&at));
        visit(context, text_of(json_object_iter_peek_name(&at)), text_of(value ? value : ""));
    }
}

void json_line_free(json_line *json)
{
    json_object_put(json->object);
    if (json->tokener)
        json_tokener_free(json->tokener);
    *json = (json_line){};
}
