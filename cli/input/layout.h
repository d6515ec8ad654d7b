/* SPDX-License-Identifier: MIT */
/* Where the key and the time stand in a line. detect.h finds a layout, and fields.h applies it. */
#ifndef CLI_INPUT_LAYOUT_H
#define CLI_INPUT_LAYOUT_H

#include "options.h"
#include "split.h"

typedef enum : uint8_t {
    SYNTAX_NONE, /* no line can be read */
    SYNTAX_COLUMNS,
    SYNTAX_PAIRS, /* columns, some of them name=value, which are found by name in each line */
    SYNTAX_JSON,
    SYNTAX_PATTERN
} line_syntax;

/* In place of a column's index: it is found by the name in the options. */
constexpr size_t BY_NAME = SIZE_MAX;

/*
 * Columns count from 0. `watch` needs no time, but where its lines have one the layout has it too,
 * as it shows where the key stands and which lines are beats.
 */
typedef struct {
    line_syntax syntax;
    char separator;
    size_t key;
    size_t times[TIME_FIELDS_MAX], time_count; /* joined in this order */
    size_t time_tail; /* how many fields after the last of them are part of the time too */
    unsigned traits;  /* of the first beat's time */
    size_t time_size; /* of its text */
    bool open_ended;  /* the field after the time may hold a part of it that the others lack */
    size_t width;     /* the usual count of fields; 0 until it is known */
    bool any_width;   /* more fields than usual are no sign that the key was cut or moved */
} layout;

/* What rows_next needs: only a quoted column can hold a line end. */
static inline char row_separator(const layout *shape)
{
    return (char)(shape->syntax == SYNTAX_COLUMNS ? shape->separator : BLANKS);
}

/* The column of the time's last field, or of its first if it spreads over its neighbours. */
static inline size_t time_column(const layout *shape)
{
    return shape->time_count ? shape->times[shape->time_count - 1] : BY_NAME;
}

#endif
