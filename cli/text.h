/* SPDX-License-Identifier: MIT */
/* A run of bytes that somebody else owns, with no NUL at its end. Classes are ASCII's. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *data;
    size_t size;
} text;

static inline text text_of(const char *string)
{
    return (text){string, strlen(string)};
}

static inline text text_between(const char *start, const char *end)
{
    return (text){start, (size_t)(end - start)};
}

static inline const char *text_end(text bytes)
{
    return bytes.data + bytes.size;
}

static inline bool text_is_within(text part, text whole)
{
    return (uintptr_t)part.data - (uintptr_t)whole.data < whole.size;
}

static inline bool text_equal(text left, text right)
{
    return left.size == right.size && memcmp(left.data, right.data, left.size) == 0;
}

/* As memcmp, with a shorter text before a longer one that starts with it. */
static inline int text_order(text left, text right)
{
    int order = memcmp(left.data, right.data, left.size < right.size ? left.size : right.size);
    return order ? order : (left.size > right.size) - (left.size < right.size);
}

static inline bool text_equal_in_any_case(text left, text right)
{
    return left.size == right.size && strncasecmp(left.data, right.data, left.size) == 0;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, nullptr})

/* In any case. */
static inline bool text_is_one_of(text bytes, const char *const *words)
{
    while (*words && !text_equal_in_any_case(bytes, text_of(*words)))
        words++;
    return *words;
}

/* In any case. */
static inline bool text_holds(text bytes, text part)
{
    for (; part.size && bytes.size >= part.size; bytes.data++, bytes.size--)
        if ((*bytes.data | ' ') == (*part.data | ' ') &&
            strncasecmp(bytes.data, part.data, part.size) == 0)
            return true;
    return false;
}

static inline bool text_has(text bytes, char byte)
{
    return memchr(bytes.data, byte, bytes.size) != nullptr;
}

/* The first `byte` from `at` on, or `end`. */
static inline const char *next_byte(const char *at, const char *end, char byte)
{
    const char *found = memchr(at, byte, (size_t)(end - at));
    return found ? found : end;
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_letter(char c)
{
    return (c | ' ') >= 'a' && (c | ' ') <= 'z';
}

static inline text leading_digits(text bytes)
{
    size_t size = 0;
    while (size < bytes.size && is_digit(bytes.data[size]))
        size++;
    return (text){bytes.data, size};
}

static inline bool starts_as_clock(text bytes)
{
    return bytes.size > 2 && is_digit(bytes.data[0]) &&
           (bytes.data[1] == ':' || (is_digit(bytes.data[1]) && bytes.data[2] == ':'));
}

static inline bool is_blank(char c)
{
    return c <= ' ' && (c == ' ' || c == '\t' || c == '\r');
}

static inline text text_trim(text bytes)
{
    while (bytes.size && is_blank(bytes.data[0]))
        bytes.data++, bytes.size--;
    while (bytes.size && is_blank(bytes.data[bytes.size - 1]))
        bytes.size--;
    return bytes;
}

/* Takes `prefix` off the start, if it is there. */
static inline bool text_skip(text *bytes, const char *prefix)
{
    size_t size = strlen(prefix);
    if (bytes->size < size || memcmp(bytes->data, prefix, size) != 0)
        return false;
    *bytes = (text){bytes->data + size, bytes->size - size};
    return true;
}

constexpr char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

#endif
