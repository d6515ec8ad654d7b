/* SPDX-License-Identifier: MIT */
/*
 * The rules of --timeouts. Each line is a duration or "never", and a shell pattern; the first
 * pattern that matches a key gives its timeout.
 */
#ifndef CLI_TIMEOUTS_H
#define CLI_TIMEOUTS_H

#include <locale.h>

#include "key_set.h"
#include "report.h"

/* Each new key is tried against every pattern with a wildcard. Other lines cost it nothing. */
enum { MAX_WILDCARD_PATTERNS = 10000 };

typedef struct timeout_rule timeout_rule;

typedef struct {
    timeout_rule *rules;
    size_t count, capacity;
} rule_list;

/* All zeros has no rules. */
typedef struct {
    key_set *names;    /* the patterns that match one key */
    rule_list literal; /* their rules, by their numbers in `names` */
    rule_list wild;
    lapse_tick shortest; /* of all the rules' timeouts; 0 if there is no rule */
    locale_t utf8;
    char problem[sizeof(quotation) + 128];
} timeout_table;

/* A line_callback, whose context is the table. */
const char *timeouts_add_line(void *table, text line);

/* The key's timeout, which may be LAPSE_NEVER; or 0 if no rule matches it. */
lapse_tick timeouts_match(const timeout_table *table, text key);

/* Leaves it with no rules. */
void timeouts_clear(timeout_table *table);

#endif
