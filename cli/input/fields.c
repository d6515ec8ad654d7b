/* SPDX-License-Identifier: MIT */
#include "fields.h"

#include "pattern.h"
#include "width.h"

static size_t append(time_room *room, size_t used, text more)
{
    size_t size = more.size < sizeof *room - used ? more.size : sizeof *room - used;
    memcpy(room->bytes + used, more.data, size);
    return used + size;
}

text time_join(text time, text next, time_room *room)
{
    if (!time.size || !next.size)
        return time.size ? time : next;
    if (next.data == text_end(time) + 1 && *text_end(time) == ' ')
        return text_between(time.data, text_end(next));
    size_t used = time.data == room->bytes ? time.size : append(room, 0, time);
    used = append(room, used, text_of(" "));
    return (text){room->bytes, append(room, used, next)};
}

/* A log may put a mark after its time, before the blank. */
static inline text without_closing_mark(text word, char separator)
{
    if (separator == BLANKS && word.size) {
        char last = text_end(word)[-1];
        word.size -= last == ',' || last == ':' || last == ';';
    }
    return word;
}

static inline bool next_field(line_syntax syntax, splitter *fields, text *name, field *next)
{
    *name = (text){fields->end, 0};
    return syntax == SYNTAX_PAIRS ? split_next_pair(fields, name, next) : split_next(fields, next);
}

text field_after_time(const layout *shape, text line, const line_fields *found, text *name)
{
    splitter rest = {found->after_time, text_end(line), shape->separator};
    field next = {{line.data, 0}, 0};
    next_field(shape->syntax, &rest, name, &next);
    return without_closing_mark(next.raw, shape->separator);
}

void fields_each(const line_parser *parser, text line,
                 void (*visit)(void *context, text name, text value), void *context)
{
    if (parser->layout.syntax == SYNTAX_JSON) {
        json_line_each(&parser->json, visit, context);
        return;
    }
    text name;
    field next;
    splitter fields = split(line, parser->layout.separator);
    while (next_field(parser->layout.syntax, &fields, &name, &next))
        visit(context, name, next.raw);
}

/* ---- The time ---- */

/* Could the field that starts at `at` be part of a time? Most cannot, by their first byte. */
static inline bool may_go_on(const layout *shape, unsigned traits, const char *at, const char *end)
{
    if (!at || at == end || (traits & NUMBER_TRAITS) == NUMBER_TRAITS)
        return false;
    if (shape->syntax == SYNTAX_PAIRS || is_blank(*at) || !(traits & HAS_CLOCK))
        return true;
    if (*at == '"')
        return shape->separator != BLANKS;
    return (*at >= 'A' && *at <= 'Z') || *at == '+' || *at == '-' || *at == '(' ||
           ((*at == 'a' || *at == 'p') && end - at > 1 && (at[1] == 'm' || at[1] == '.'));
}

/* Among blanks, EST or PM may as well be a key or a word. It is, unless it makes the line wider. */
static bool time_goes_on(const layout *shape, text line, const line_fields *found)
{
    text name;
    time_part part = time_part_of(found->time.traits, field_after_time(shape, line, found, &name));
    if (part == PART_NONE || part == PART_YEAR)
        return false;
    if (part == PART_CLOCK || part == PART_OFFSET || shape->separator != BLANKS)
        return true;
    return !name.size && count_fields(line, BLANKS) > shape->width;
}

static inline line_fault read_time(const line_parser *parser, text line, line_fields *found)
{
    const layout *shape = &parser->layout;
    text time = found->time_text;
    /* `watch` only has to see that it is one. */
    if (!parser->options->timed && time.size == shape->time_size && time.size &&
        is_digit(*time.data))
        found->time.traits = shape->traits;
    else if ((found->problem = time_read(&parser->options->format, time, &found->time)))
        return FAULT_TIME;
    if (shape->time_tail + shape->time_count > 1 &&
        (shape->traits & ~found->time.traits & (HAS_CLOCK | HAS_AM_PM))) {
        found->problem = "lacks a field that the other times have";
        return FAULT_TIME;
    }
    if (shape->open_ended &&
        may_go_on(shape, found->time.traits, found->after_time, text_end(line)) &&
        time_goes_on(shape, line, found))
        return FAULT_TIME_GOES_ON;
    return FAULT_NONE;
}

/* ---- Each syntax ---- */

/* In a log with no header, `watch` has no use for a time after the key, but to tell a comment. */
static inline bool needs_time(const line_parser *parser, text line)
{
    const layout *shape = &parser->layout;
    return shape->time_count && (!parser->key_suffices || *line.data == '#');
}

static inline line_fault read_columns(line_parser *parser, text line, line_fields *found)
{
    const layout *shape = &parser->layout;
    const char separator = shape->separator;
    const bool timed = needs_time(parser, line);
    const size_t key = shape->key, first = timed ? time_column(shape) : BY_NAME;
    const size_t last = timed ? first + shape->time_tail : 0;
    const size_t needed = (key > last ? key : last) + 1;
    text time = {line.data, 0};
    for (size_t i = 0; i + 1 < shape->time_count; i++)
        time = time_join(time, field_at(line, separator, shape->times[i]), &parser->room);

    size_t taken = 0;
    found->after_time = nullptr;
    splitter fields = split(line, separator);
    for (field next; taken < needed && split_next(&fields, &next); taken++) {
        if (taken == key)
            found->key = next;
        if (taken >= first && taken <= last) {
            time = time.size ? time_join(time, next.raw, &parser->room) : next.raw;
            found->after_time = fields.at;
        }
    }
    found->time_text = without_closing_mark(time, separator);
    found->lost = shape->time_count - 1;
    if (taken <= key)
        return FAULT_NO_KEY;
    line_fault fault = FAULT_NONE;
    if (timed)
        fault = taken <= first ? FAULT_NO_TIME : read_time(parser, line, found);
    if (!fault && fields.at && shape->width && may_be_too_wide(shape, fields, needed) &&
        is_too_wide(parser, line, found))
        return FAULT_TOO_WIDE;
    return fault;
}

static bool is_wanted(size_t wanted, column option, size_t index, text name)
{
    return wanted == BY_NAME ? name.size && text_equal_in_any_case(name, text_of(option.name))
                             : wanted == index;
}

/* Stores a value the first time. False if it is there already, and differs. */
static bool set_once(field *place, field value)
{
    if (!place->raw.data)
        *place = value;
    return text_equal(place->raw, value.raw);
}

static bool holds_a_pair(text value)
{
    const char *equals = memrchr(value.data, '=', value.size);
    for (const char *at = value.data; equals && at < equals; at++)
        if (text_has(text_of(SEPARATORS), *at))
            return true;
    return false;
}

static line_fault read_pairs(line_parser *parser, text line, line_fields *found)
{
    const layout *shape = &parser->layout;
    const input_options *options = parser->options;
    field next, key = {}, times[TIME_FIELDS_MAX] = {}, *growing = nullptr;
    splitter fields = split(line, shape->separator), tail = {};
    bool all_named = true, after_key = false, bare_word = false, key_goes_on = false, twice = false;
    text name;
    for (size_t i = 0; split_next_pair(&fields, &name, &next); i++) {
        all_named &= i || name.size;
        growing = name.size ? nullptr : growing;
        if (growing) /* an unquoted value with blanks in it */
            growing->raw = text_between(growing->raw.data, text_end(next.raw));
        bare_word |= after_key && !name.size && next.raw.size;
        key_goes_on |= bare_word && (all_named || name.size);
        bool is_key = is_wanted(shape->key, options->key, i, name);
        if (is_key)
            twice |= !set_once(&key, next);
        /* A mark after the value ends it, and a further name= inside it must be another field. */
        after_key = is_key && name.size && !next.escape &&
                    (shape->separator != BLANKS || fields.at == text_end(next.raw) + 1);
        key_goes_on |= after_key && holds_a_pair(next.raw);
        for (size_t j = 0; j < shape->time_count; j++) {
            if (!is_wanted(shape->times[j], options->times[j], i, name))
                continue;
            tail = j + 1 == shape->time_count && !tail.end ? fields : tail;
            twice |= !set_once(&times[j], next);
            growing = j + 1 < shape->time_count && name.size ? &times[j] : nullptr;
        }
    }
    if (!key.raw.data)
        return FAULT_NO_KEY;
    found->key = key;
    text time = {line.data, 0};
    for (found->lost = 0; found->lost < shape->time_count; found->lost++) {
        if (!times[found->lost].raw.data)
            return FAULT_NO_TIME;
        time = time_join(time, times[found->lost].raw, &parser->room);
    }
    for (size_t i = 0; i < shape->time_tail && split_next_pair(&tail, &name, &next); i++)
        time = time_join(time, next.raw, &parser->room);
    found->time_text = without_closing_mark(time, shape->separator);
    found->after_time = tail.at;
    line_fault fault = shape->time_count ? read_time(parser, line, found) : FAULT_NONE;
    return fault ? fault : twice ? FAULT_NAME_TWICE : key_goes_on ? FAULT_KEY_GOES_ON : FAULT_NONE;
}

static line_fault read_json(line_parser *parser, text line, line_fields *found)
{
    const input_options *options = parser->options;
    text_skip(&line, BYTE_ORDER_MARK);
    if ((found->problem = json_line_read(&parser->json, line)))
        return FAULT_JSON;
    found->key.escape = 0;
    if ((found->problem = json_line_member(&parser->json, options->key.name, &found->key.raw)))
        return FAULT_NO_KEY;
    found->time_text = (text){line.data, 0};
    found->after_time = nullptr;
    for (found->lost = 0; found->lost < options->time_count; found->lost++) {
        text part;
        const char *name = options->times[found->lost].name;
        if ((found->problem = json_line_member(&parser->json, name, &part)))
            return FAULT_NO_TIME;
        found->time_text = time_join(found->time_text, part, &parser->room);
    }
    return options->timed ? read_time(parser, line, found) : FAULT_NONE;
}

static line_fault read_pattern(line_parser *parser, text line, line_fields *found)
{
    found->key.escape = 0;
    found->after_time = nullptr;
    pattern_result result =
        pattern_match(parser->pattern, line, &found->key.raw, &found->time_text, &parser->room);
    if (result != PATTERN_MATCHED)
        return result == PATTERN_UNMATCHED ? FAULT_UNMATCHED : FAULT_PATTERN_GAVE_UP;
    return parser->options->timed ? read_time(parser, line, found) : FAULT_NONE;
}

line_fault fields_read(line_parser *parser, text line, line_fields *found)
{
    found->problem = nullptr;
    switch (parser->layout.syntax) {
    case SYNTAX_COLUMNS:
        return read_columns(parser, line, found);
    case SYNTAX_PAIRS:
        return read_pairs(parser, line, found);
    case SYNTAX_JSON:
        return read_json(parser, line, found);
    case SYNTAX_PATTERN:
        return read_pattern(parser, line, found);
    default:
        return FAULT_NO_KEY;
    }
}
