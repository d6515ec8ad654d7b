/* SPDX-License-Identifier: MIT */
/* Reads members out of lines that each hold one JSON object, with json-c. */
#ifndef CLI_INPUT_JSON_LINE_H
#define CLI_INPUT_JSON_LINE_H

#include "text.h"

/* All zeros is ready for use. */
typedef struct {
    struct json_tokener *tokener;
    text line;                  /* the last that was read */
    struct json_object *object; /* what it holds */
} json_line;

/* Does the line start as an object does? */
static inline bool looks_like_json(text line)
{
    line = text_trim(line);
    if (!text_skip(&line, "{"))
        return false;
    line = text_trim(line);
    return !line.size || line.data[0] == '"' || line.data[0] == '}';
}

/* Reads a line of under 2 GiB, which must outlast its members. Returns NULL, or what is wrong. */
const char *json_line_read(json_line *json, text line);

/*
 * Finds a string or number, which lasts until the next line is read. `name` is matched exactly, in
 * any case, or as a path such as "device.id". Returns NULL, or what is wrong, to follow the name.
 */
const char *json_line_member(const json_line *json, const char *name, text *value);

/* Calls `visit` for each member of the outermost object. */
void json_line_each(const json_line *json, void (*visit)(void *context, text name, text value),
                    void *context);

void json_line_free(json_line *json);

#endif
