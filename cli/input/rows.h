/* SPDX-License-Identifier: MIT */
/*
 * Finds where rows end in a buffer. A line ends at LF, CRLF or CR, and a row at the first line end
 * outside a quoted field. The struct may be copied, to look ahead.
 */
#ifndef CLI_INPUT_ROWS_H
#define CLI_INPUT_ROWS_H

#include "split.h"

constexpr int ROW_MAX = 1 << 20;

typedef struct {
    const char *at, *end;
    const char *newline, *carriage, *quote; /* the next of each, or `end`; stale if before `at` */
    size_t line;                            /* of `at`, from 1 */
    bool last;                              /* no more follows `end` */
} rows;

typedef enum : uint8_t {
    ROW_READ,
    ROW_OPEN_QUOTE, /* the row is cut at the end of the line that opened the quote */
    ROW_TOO_LONG,
    ROW_NONE /* the buffer holds no further whole row */
} row_result;

rows rows_in(text buffer, size_t line, bool last);

/* For rows_next: moves `stop` on from the end of the row's first line to the end of its last. */
row_result rows_cross_quotes(rows *from, char separator, const char **stop);

/* Takes a row, without its line end. With BLANKS as the separator, every line is a row. */
static inline row_result rows_next(rows *from, char separator, text *row)
{
    const char *at = from->at, *end = from->end;
    if (at == end)
        return ROW_NONE;
    /* In most files two of these are never found, and so are sought once for the whole buffer. */
    if (from->newline < at)
        from->newline = next_byte(at, end, '\n');
    if (from->carriage < at)
        from->carriage = next_byte(at, end, '\r');
    if (from->quote < at && separator != BLANKS)
        from->quote = next_byte(at, end, '"');

    const char *stop = from->newline < from->carriage ? from->newline : from->carriage;
    size_t line = from->line;
    row_result result = ROW_READ;
    if (from->quote < stop && separator != BLANKS)
        result = rows_cross_quotes(from, separator, &stop);
    if (stop - at > ROW_MAX)
        return ROW_TOO_LONG;
    /* A CR in the last byte may be half of a CRLF. */
    if (result == ROW_NONE || (end - stop < 2 && !from->last)) {
        from->line = line;
        return ROW_NONE;
    }
    *row = text_between(at, stop);
    from->at = stop + (stop < end) + (end - stop > 1 && stop[0] == '\r' && stop[1] == '\n');
    from->line++;
    return result;
}

#endif
