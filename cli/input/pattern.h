/* SPDX-License-Identifier: MIT */
/* --pattern: a regular expression, with groups named `key` and `time`, run by PCRE2 on bytes. */
#ifndef CLI_INPUT_PATTERN_H
#define CLI_INPUT_PATTERN_H

#include "fields.h"

typedef struct pattern pattern;

/* Reports a failure, and returns an exit status. */
int pattern_compile(const input_options *options, pattern **result);

typedef enum : uint8_t { PATTERN_MATCHED, PATTERN_UNMATCHED, PATTERN_GAVE_UP } pattern_result;

/* Several groups named `time` are joined, in `room`. */
pattern_result pattern_match(pattern *self, text line, text *key, text *time, time_room *room);

void pattern_free(pattern *self);

#endif
