/* SPDX-License-Identifier: MIT */
/* Shell patterns in order, of which the first that matches a key gives its value. */
#ifndef LAPSE_PATTERNS_H
#define LAPSE_PATTERNS_H

#include "../interner/interner.h"

#include <locale.h>

typedef struct pattern_rule pattern_rule;

typedef struct {
    pattern_rule *rules;
    size_t count, capacity;
} rule_list;

/* All zeros has no patterns. */
typedef struct {
    interner *names; /* the patterns that match just one key; their records are rules */
    rule_list wild;
    locale_t utf8;
} pattern_table;

/* `pattern` is copied. Returns NULL, or what is wrong: lapse_strerror's words if it is memory. */
const char *lapse_patterns_add(pattern_table *table, const char *pattern, uint64_t value);

/* For a key of at most LAPSE_MAX_KEY_SIZE bytes. 0 if no pattern matches it. */
uint64_t lapse_patterns_match(const pattern_table *table, const char *key, size_t size);

/* Leaves it with no patterns. */
void lapse_patterns_clear(pattern_table *table);

#endif
