/* SPDX-License-Identifier: MIT */
/* Durations as people type them: 400s, 1.5h, 1h30m. They are held in nanoseconds. */
#ifndef CLI_DURATION_H
#define CLI_DURATION_H

#include <stdint.h>

/* A hundred years: adding it to the present stays within a time's range. */
constexpr uint64_t DURATION_MAX = UINT64_C(36500) * 86400 * 1'000'000'000;

/* Returns NULL, or what is wrong, to follow the string in a sentence. Zero is a duration. */
const char *duration_parse(const char *string, uint64_t *duration);

/* Reads the value of an option such as "--timeout", above zero. Returns 0, or reports bad usage. */
int duration_option(const char *command, const char *option, const char *value, uint64_t *duration);

typedef struct {
    char string[sizeof "213503d23h59m59.999999999s"];
} duration_text;

/* Exact, and in a form that duration_parse reads. */
duration_text duration_format(uint64_t duration);

#endif
