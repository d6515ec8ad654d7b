/* SPDX-License-Identifier: MIT */
/* The line that both commands print when a key goes down or comes up. No I/O happens here. */
#ifndef CLI_TRANSITION_H
#define CLI_TRANSITION_H

#include <stdint.h>

#include "text.h"

/* As `last_beat`: the key has never beaten. It prints as "-", or as null. */
constexpr int64_t NO_BEAT = INT64_MIN;

/* Times are nanoseconds since 1970. */
typedef struct {
    int64_t time;
    int64_t last_beat;
    text key;
    const char *event; /* "down", "up", or another word of up to 16 letters */
} transition;

/* Room enough for the line of a key of `key_size` bytes, in either form. */
#define TRANSITION_MAX(key_size) (128 + 6 * (size_t)(key_size))

/* Writes the line, tab-separated or as JSON, with its newline and no NUL. Returns its size. */
size_t transition_format(char *out, const transition *change, bool json);

/* Writes a JSON string, or null for NO_BEAT. Returns its end. */
char *put_json_time(char *out, int64_t time);

/* For qsort: by time, and then by the bytes of the key. */
int transition_order(const void *left, const void *right);

#endif
