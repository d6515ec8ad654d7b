/* SPDX-License-Identifier: MIT */
#include "escape.h"

constexpr char REPLACEMENT[] = "\xef\xbf\xbd"; /* U+FFFD */

static const char hex_digits[] = "0123456789abcdef";

/* The size of the UTF-8 sequence at `at`, or 0 if RFC 3629 does not allow it. */
static size_t sequence_size(const unsigned char *at, size_t left)
{
    if (at[0] < 0x80)
        return 1;
    size_t size = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    if (at[0] < 0xc2 || at[0] > 0xf4 || left < size)
        return 0;
    for (size_t i = 1; i < size; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    bool overlong = (at[0] == 0xe0 && at[1] < 0xa0) || (at[0] == 0xf0 && at[1] < 0x90);
    bool no_character = (at[0] == 0xed && at[1] >= 0xa0) || (at[0] == 0xf4 && at[1] >= 0x90);
    return overlong || no_character ? 0 : size;
}

/* C0, DEL and C1, by code point. */
static bool is_control(unsigned char code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0);
}

static bool is_plain(unsigned char byte)
{
    return byte >= ' ' && byte < 0x7f && byte != '\\' && byte != '"';
}

static char *put_hex(char *out, const char *prefix, unsigned char byte)
{
    out = stpcpy(out, prefix);
    *out++ = hex_digits[byte >> 4];
    *out++ = hex_digits[byte & 15];
    return out;
}

/* Writes \t, \n, \\ or \", or else `prefix` and two hex digits. */
static char *put_escape(char *out, const char *prefix, unsigned char byte)
{
    if (byte != '\t' && byte != '\n' && byte != '\\' && byte != '"')
        return put_hex(out, prefix, byte);
    *out++ = '\\';
    *out++ = (char)(byte == '\t' ? 't' : byte == '\n' ? 'n' : byte);
    return out;
}

char *put_key(char *out, text key)
{
    const unsigned char *at = (const unsigned char *)key.data, *end = at + key.size;
    while (at < end) {
        if (is_plain(*at)) {
            *out++ = (char)*at++;
            continue;
        }
        size_t size = sequence_size(at, (size_t)(end - at));
        bool escaped = *at == '\\' || is_control(size == 2 && *at == 0xc2 ? at[1] : *at);
        for (size += !size; size--; at++)
            out = escaped ? put_escape(out, "\\x", *at) : mempcpy(out, at, 1);
    }
    return out;
}

/* A U+FFFD of the key's own that would pass for the mark of a stray byte. */
static bool looks_like_a_mark(const unsigned char *at, const unsigned char *end)
{
    return end - at >= 5 && memcmp(at, REPLACEMENT, 3) == 0 &&
           text_has(text_of(hex_digits), (char)at[3]) && text_has(text_of(hex_digits), (char)at[4]);
}

static char *put_quoted(char *out, text key, bool escapes_controls)
{
    const unsigned char *at = (const unsigned char *)key.data, *end = at + key.size;
    while (at < end) {
        if (is_plain(*at)) {
            *out++ = (char)*at++;
            continue;
        }
        size_t size = looks_like_a_mark(at, end) ? 0 : sequence_size(at, (size_t)(end - at));
        bool special = size == 1 || (size == 2 && *at == 0xc2 && is_control(at[1]));
        if (special && !escapes_controls && !text_has(text_of("\n\\\""), (char)*at))
            size = 0;
        if (!size)
            out = put_hex(out, REPLACEMENT, *at++);
        else if (special)
            out = put_escape(out, "\\u00", at[size - 1]);
        else
            out = mempcpy(out, at, size);
        at += size;
    }
    return out;
}

char *put_json_key(char *out, text key)
{
    return put_quoted(out, key, true);
}

char *put_label_key(char *out, text key)
{
    return put_quoted(out, key, false);
}
