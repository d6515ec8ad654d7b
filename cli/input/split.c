/* SPDX-License-Identifier: MIT */
#include "split.h"

const char *closing_quote(const char *open, const char *end)
{
    for (const char *at = open + 1; (at = memchr(at, '"', (size_t)(end - at))); at += 2)
        if (at + 1 == end || at[1] != '"')
            return at;
    return nullptr;
}

/* The quote or bracket that closes `open` and ends a word. Stops at one that starts a word. */
static const char *closing_mark(const char *open, const char *end)
{
    char mark = *open == '[' ? ']' : '"';
    size_t inner = 0; /* brackets that are open inside */
    for (const char *at = open + 1; at < end; at++) {
        if (*at == mark && !inner && (at + 1 == end || is_blank(at[1])))
            return at;
        bool doubled = *at == '"' && at + 1 < end && at[1] == '"';
        if (*at == *open && is_blank(at[-1]) && !doubled)
            break;
        if (mark == ']')
            inner += (size_t)(*at == '[') - (*at == ']' && inner);
        else if (doubled && is_blank(at[-1]) && at - open > 1024)
            break; /* or each of a row of such words would be searched to its end */
        else if (doubled || (*at == '\\' && at + 1 < end))
            at++;
    }
    return nullptr;
}

const char *enclosure_end(const char *open, const char *end, char separator)
{
    if (separator == BLANKS)
        return closing_mark(open, end);
    const char *close = closing_quote(open, end);
    const char *after = close ? skip_padding(close + 1, end, separator) : end;
    return after == end || *after == separator ? close : nullptr;
}

size_t count_fields(text row, char separator)
{
    size_t count = 0;
    field next;
    for (splitter fields = split(row, separator); split_next(&fields, &next);)
        count++;
    return count;
}

text field_at(text row, char separator, size_t index)
{
    field next;
    for (splitter fields = split(row, separator); split_next(&fields, &next); index--)
        if (!index)
            return next.raw;
    return (text){row.data, 0};
}

static bool is_name_byte(char byte)
{
    return is_letter(byte) || is_digit(byte) || byte == '_' || byte == '.' || byte == '-' ||
           byte == '@' || (byte & 0x80);
}

bool split_next_pair(splitter *row, text *name, field *next)
{
    if (!row->at)
        return false;
    bool words = row->separator == BLANKS;
    const char *end = row->end,
               *at = skip_padding(row->at, end, (char)(words ? 0 : row->separator));
    if (at < end && *at == '<') { /* syslog's priority */
        const char *close = text_end(leading_digits(text_between(at + 1, end)));
        at = close < end && *close == '>' ? close + 1 : at;
    }
    *name = (text){at, 0};
    while (at < end && is_name_byte(*at))
        at++;
    if (at == end || *at != '=' || at == name->data)
        return split_next(row, next);
    *name = text_between(name->data, at++);

    const char *close = at;
    if (at < end && *at == '"')
        for (close++; close < end && *close != '"';)
            close += 1 + (*close == '\\' && close + 1 < end);
    bool quoted = close > at && close < end;
    const char *stop = quoted ? close : at;
    while (stop < end && (words ? !is_blank(*stop) : *stop != row->separator))
        stop++;
    text whole = text_trim(text_between(at, stop));
    if (words && whole.size && (text_end(whole)[-1] == ',' || text_end(whole)[-1] == ';'))
        whole.size--; /* a=1, b=2 */
    *next = quoted && text_end(whole) == close + 1 ? (field){text_between(at + 1, close), '\\'}
                                                   : (field){whole, 0};
    row->at = stop < end ? stop + 1 : nullptr;
    return true;
}

text field_text(field value, char *room)
{
    if (!value.escape || !text_has(value.raw, value.escape))
        return value.raw;
    size_t size = 0;
    for (const char *at = value.raw.data, *end = text_end(value.raw); at < end; at++) {
        at += *at == value.escape && at + 1 < end && (at[1] == '"' || at[1] == value.escape);
        room[size++] = *at;
    }
    return (text){room, size};
}

/* The line under the header of a table that was printed for people, or one such as -- Reboot --. */
static bool is_rule(text row)
{
    text rest = text_trim(row);
    if (text_skip(&rest, "```") || text_skip(&rest, "--------- ") ||
        (text_skip(&rest, "-- ") && rest.size > 3 && memcmp(text_end(rest) - 3, " --", 3) == 0))
        return true;
    static const char strokes[] = "-=+|: \t";
    for (size_t i = 0; i < row.size; i++)
        if (!text_has(text_of(strokes), row.data[i]))
            return false;
    return memmem(row.data, row.size, "---", 3) || memmem(row.data, row.size, "===", 3);
}

bool row_is_empty(text row, char separator)
{
    /* DOS ends a file with this byte. */
    text_skip(&row, "\x1a");
    text_skip(&row, BYTE_ORDER_MARK);
    if (is_rule(row))
        return true;
    field next;
    for (splitter fields = split(row, separator); split_next(&fields, &next);)
        if (text_trim(next.raw).size)
            return false;
    return true;
}
