/* SPDX-License-Identifier: MIT */
#include "timeouts.h"

#include <stdio.h>

#include "duration.h"
#include "grow.h"

static const char *add_rule(timeout_table *table, lapse_timeout_rule rule)
{
    if (table->count == table->capacity) {
        lapse_timeout_rule *rules = grow(table->rules, &table->capacity, sizeof rule);
        if (!rules)
            return lapse_strerror(LAPSE_ENOMEM);
        table->rules = rules;
    }
    if (!(rule.pattern = strdup(rule.pattern)))
        return lapse_strerror(LAPSE_ENOMEM);
    table->rules[table->count++] = rule;
    return lapse_patterns_add(&table->patterns, rule.pattern, rule.timeout);
}

const char *timeouts_add_line(void *context, text line)
{
    timeout_table *table = context;
    if (line.data[0] == '#')
        return nullptr;
    char duration[LAPSE_MAX_KEY_SIZE + 1];
    *(char *)mempcpy(duration, line.data, line.size) = '\0';
    char *blank = duration + strcspn(duration, " \t");
    const char *pattern = blank + strspn(blank, " \t"), *problem = nullptr;
    *blank = '\0';

    lapse_timeout_rule rule = {pattern, LAPSE_NEVER};
    if (strcasecmp(duration, "never") != 0)
        problem = duration_parse(duration, &rule.timeout);
    if (!problem && rule.timeout == 0)
        problem = "must be more than zero";
    if (!problem && !*pattern)
        problem = "has no pattern after it";
    if (problem) {
        snprintf(table->problem, sizeof table->problem, "%s %s; a line is like: 5m sensor-*",
                 QUOTED(duration), problem);
        return table->problem;
    }
    if (strstr(pattern, " #") || strstr(pattern, "\t#"))
        report("the # in %s is part of the pattern; a comment needs a line of its own",
               QUOTED(pattern));
    if (!table->shortest || rule.timeout < table->shortest)
        table->shortest = rule.timeout;
    return add_rule(table, rule);
}

void timeouts_clear(timeout_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free((char *)table->rules[i].pattern);
    free(table->rules);
    lapse_patterns_clear(&table->patterns);
    *table = (timeout_table){};
}
