/* SPDX-License-Identifier: MIT */
/*
 * The rules of --timeouts. Each line is a duration or "never", and a shell pattern; the first
 * pattern that matches a key gives its timeout.
 */
#ifndef CLI_TIMEOUTS_H
#define CLI_TIMEOUTS_H

#include <lapse/store.h>

#include "patterns.h"
#include "report.h"

/* All zeros has no rules. */
typedef struct {
    lapse_timeout_rule *rules;
    size_t count, capacity;
    pattern_table patterns;
    lapse_tick shortest; /* of all the rules' timeouts; 0 if there is no rule */
    char problem[sizeof(quotation) + 128];
} timeout_table;

/* A line_callback, whose context is the table. */
const char *timeouts_add_line(void *context, text line);

/* The key's timeout, which may be LAPSE_NEVER; or 0 if no rule matches it. */
static inline lapse_tick timeouts_match(const timeout_table *table, text key)
{
    return lapse_patterns_match(&table->patterns, key.data, key.size);
}

/* Leaves it with no rules. */
void timeouts_clear(timeout_table *table);

#endif
