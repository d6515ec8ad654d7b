/* SPDX-License-Identifier: MIT */
/* Takes the key and the time out of one line, by a layout. */
#ifndef CLI_INPUT_FIELDS_H
#define CLI_INPUT_FIELDS_H

#include "json_line.h"
#include "layout.h"

/* Where a time of several fields is put together. */
typedef struct {
    char bytes[TIME_SIZE_MAX + 1];
} time_room;

/* Adds a field to a time, after a blank. What does not fit is cut, and then too long to read. */
text time_join(text time, text next, time_room *room);

/* Set `options`, and `pattern` if they have one; zero the rest. */
typedef struct {
    const input_options *options;
    layout layout;
    bool key_suffices; /* see needs_time */
    struct pattern *pattern;
    json_line json;
    time_room room;
} line_parser;

typedef enum : uint8_t {
    FAULT_NONE,
    FAULT_TIME_GOES_ON, /* the field after the time is part of it */
    FAULT_TOO_WIDE,     /* the line has so many fields that the key may be another's, or cut */
    FAULT_KEY_GOES_ON,  /* a word with no name follows key=value */
    FAULT_NAME_TWICE,
    /* From here on, the layout found no beat in the line. */
    FAULT_TIME, /* `problem` says why */
    FAULT_NO_TIME,
    FAULT_NO_KEY,
    FAULT_JSON,
    FAULT_UNMATCHED,
    FAULT_PATTERN_GAVE_UP
} line_fault;

/* It lasts until the parser's next call. */
typedef struct {
    field key;
    text time_text;
    time_reading time;
    const char *after_time; /* where the next field starts; or NULL */
    const char *problem;
    size_t lost; /* for FAULT_NO_TIME: which of the time's fields */
} line_fields;

line_fault fields_read(line_parser *parser, text line, line_fields *found);

/* The field after the time, and its name if it is a pair. Empty if there is none. */
text field_after_time(const layout *shape, text line, const line_fields *found, text *name);

/* Visits each field of the line that was read last. A column's name is empty. */
void fields_each(const line_parser *parser, text line,
                 void (*visit)(void *context, text name, text value), void *context);

#endif
