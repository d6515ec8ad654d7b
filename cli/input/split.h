/* SPDX-License-Identifier: MIT */
/*
 * Splits a row into fields, without copying or changing it.
 *
 * Blanks around a field are dropped. A field that starts with a quote runs to the closing one, and
 * a doubled quote inside stands for one; if more than blanks follow that, the quotes are plain
 * text. Rows split at BLANKS are logs: there [brackets] hold a field together too, and a backslash
 * hides a quote.
 */
#ifndef CLI_INPUT_SPLIT_H
#define CLI_INPUT_SPLIT_H

#include "text.h"

constexpr char BLANKS = ' ';

/* Every separator. Those less likely to be part of a value come first. */
constexpr char SEPARATORS[] = "\t;|, ";

typedef struct {
    text raw;    /* without its enclosing quotes */
    char escape; /* if it was quoted, what stands before a quote inside; else 0. See field_text. */
} field;

typedef struct {
    const char *at; /* NULL after the last field */
    const char *end;
    char separator;
} splitter;

static inline splitter split(text row, char separator)
{
    return (splitter){row.data, text_end(row), separator};
}

/* Steps over blanks that are not the separator. */
static inline const char *skip_padding(const char *at, const char *end, char separator)
{
    while (at < end && is_blank(*at) && *at != separator)
        at++;
    return at;
}

/* The quote that closes the one at `open`, or NULL. */
const char *closing_quote(const char *open, const char *end);

/*
 * For split_next, whose values stay in registers only if no call takes their addresses: where the
 * quote or bracket at `open` closes, if it encloses a whole field; else NULL.
 */
const char *enclosure_end(const char *open, const char *end, char separator);

/* Takes the next field. False if there is none. */
[[gnu::always_inline]] static inline bool split_next(splitter *row, field *next)
{
    if (!row->at)
        return false;
    bool words = row->separator == BLANKS;
    const char *end = row->end, *close = nullptr, *stop;
    const char *start = skip_padding(row->at, end, (char)(words ? '\0' : row->separator));
    if (start == end && words)
        return false;
    if (start < end && (*start == '"' || (words && *start == '[')))
        close = enclosure_end(start, end, row->separator);

    if (close) {
        stop = words ? close + 1 : skip_padding(close + 1, end, row->separator);
        next->raw = text_between(start + 1, close);
    } else if (words) {
        for (stop = start; stop < end && !is_blank(*stop);)
            stop++;
        next->raw = text_between(start, stop);
    } else {
        stop = next_byte(start, end, row->separator);
        next->raw = text_trim(text_between(start, stop));
    }
    next->escape = (char)(close && *start == '"' ? '"' : '\0');
    row->at = stop < end ? stop + 1 : nullptr;
    return true;
}

size_t count_fields(text row, char separator);

/* Empty if the row has no such field. Fields count from 0. */
text field_at(text row, char separator, size_t index);

/*
 * As split_next, for rows of name=value. `name` is empty for a field that has none. In a quoted
 * value a backslash hides a quote.
 */
bool split_next_pair(splitter *row, text *name, field *next);

/* A field's value. If it has quotes inside, it is made in `room`, which holds its raw size. */
text field_text(field value, char *room);

/* Has the row nothing but blanks, separators and empty quotes, or a ruled line? */
bool row_is_empty(text row, char separator);

#endif
