/* SPDX-License-Identifier: MIT */
/* Quotes are judged as split.h judges them, so a row found here splits into the same fields. */
#include "rows.h"

rows rows_in(text buffer, size_t line, bool last)
{
    const char *at = buffer.data, *end = text_end(buffer);
    return (rows){.at = at,
                  .end = end,
                  .newline = next_byte(at, end, '\n'),
                  .carriage = next_byte(at, end, '\r'),
                  .quote = next_byte(at, end, '"'),
                  .line = line,
                  .last = last};
}

static bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

static bool starts_field(const char *row, const char *quote, char separator)
{
    while (quote > row && quote[-1] != separator && is_blank(quote[-1]))
        quote--;
    return quote == row || quote[-1] == separator;
}

static bool ends_field(const char *close, const char *end, char separator)
{
    const char *at = close + 1;
    while (at < end && *at != separator && *at != '\r' && is_blank(*at))
        at++;
    return at == end || *at == separator || is_line_end(*at);
}

row_result rows_cross_quotes(rows *from, char separator, const char **stop)
{
    const char *end = from->end;
    for (const char *open = from->quote; open < *stop; open = next_byte(open + 1, *stop, '"')) {
        if (!starts_field(from->at, open, separator))
            continue;
        const char *close = closing_quote(open, end);
        if (!close && !from->last && end - from->at <= ROW_MAX)
            return ROW_NONE;
        bool proper = close && ends_field(close, end, separator);
        if (close && close < *stop) {
            open = proper ? close : open;
            continue;
        }
        if (!proper || close - from->at > ROW_MAX)
            return ROW_OPEN_QUOTE;
        const char *at = *stop;
        for (; at < close; at++)
            from->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
        while (at < end && !is_line_end(*at))
            at++;
        *stop = at;
        open = close;
    }
    return ROW_READ;
}
