/* SPDX-License-Identifier: MIT */
/*
 * fnmatch takes as long as several beats, so a filter comes before it: a key can match only if it
 * holds every pair of adjacent bytes that the pattern spells out. Both ends count as a byte 0.
 */
#include "timeouts.h"

#include <fnmatch.h>
#include <stdio.h>

#include "duration.h"
#include "grow.h"

/* A Bloom filter. */
typedef struct {
    uint64_t bits[2];
} pair_set;

struct timeout_rule {
    pair_set pairs;
    lapse_tick timeout;
    size_t wild_before; /* how many patterns with a wildcard stand above it */
    char *pattern;
};

enum { ANY_BYTE = -1 };

static void add_pair(pair_set *set, int first, int second)
{
    if (first == ANY_BYTE || second == ANY_BYTE)
        return;
    uint32_t bit = (uint32_t)(first << 8 | second) * UINT32_C(2654435761) >> 25;
    set->bits[bit / 64] |= UINT64_C(1) << bit % 64;
}

/* Where a bracket ends is for fnmatch to say, so nothing from the first to the last one counts. */
static pair_set pairs_of_pattern(const char *pattern)
{
    pair_set set = {{0}};
    int previous = 0;
    for (const char *at = pattern; *at; at++) {
        int byte = strchr("*?[\\", *at) ? ANY_BYTE : (unsigned char)*at;
        if (*at == '[' && strchr(at, ']'))
            at = strrchr(at, ']');
        add_pair(&set, previous, byte);
        previous = byte;
    }
    add_pair(&set, previous, 0);
    return set;
}

static const char *append(rule_list *list, timeout_rule rule)
{
    if (list->count == list->capacity) {
        timeout_rule *rules = grow(list->rules, &list->capacity, sizeof rule);
        if (!rules)
            return lapse_strerror(LAPSE_ENOMEM);
        list->rules = rules;
    }
    list->rules[list->count++] = rule;
    return NULL;
}

static const char *add_literal(timeout_table *table, const char *name, timeout_rule rule)
{
    int number = key_set_add(&table->names, text_of(name));
    if (number < 0)
        return lapse_strerror(number);
    return (size_t)number == table->literal.count ? append(&table->literal, rule) : NULL;
}

static const char *add_wild(timeout_table *table, const char *pattern, timeout_rule rule)
{
    const char *end = pattern + strlen(pattern), *backslashes = end;
    while (backslashes > pattern && backslashes[-1] == '\\')
        backslashes--;
    if ((end - backslashes) % 2)
        return "the pattern ends in a backslash, which escapes nothing";
    if (table->wild.count == MAX_WILDCARD_PATTERNS) {
        snprintf(table->problem, sizeof table->problem,
                 "more than the limit of %d patterns with wildcards", MAX_WILDCARD_PATTERNS);
        return table->problem;
    }
    if (!table->utf8)
        table->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    rule.pairs = pairs_of_pattern(pattern);
    rule.pattern = strdup(pattern);
    const char *problem = rule.pattern ? append(&table->wild, rule) : lapse_strerror(LAPSE_ENOMEM);
    if (problem)
        free(rule.pattern);
    return problem;
}

const char *timeouts_add_line(void *context, text line)
{
    timeout_table *table = context;
    if (line.data[0] == '#')
        return NULL;
    char duration[LAPSE_MAX_KEY_SIZE + 1];
    *(char *)mempcpy(duration, line.data, line.size) = '\0';
    char *blank = duration + strcspn(duration, " \t");
    const char *pattern = blank + strspn(blank, " \t"), *problem = NULL;
    *blank = '\0';

    timeout_rule rule = {.timeout = LAPSE_NEVER, .wild_before = table->wild.count};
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
    return (strpbrk(pattern, "*?[\\") ? add_wild : add_literal)(table, pattern, rule);
}

static const timeout_rule *first_match(const timeout_table *table, size_t count, text key)
{
    char string[LAPSE_MAX_KEY_SIZE + 1];
    pair_set pairs = {{0}};
    int previous = 0, all_bits = 0;
    for (size_t i = 0; i < key.size; i++) {
        string[i] = (char)(key.data[i] ? key.data[i] : '\n'); /* no pattern spells either */
        add_pair(&pairs, previous, (unsigned char)string[i]);
        all_bits |= previous = (unsigned char)string[i];
    }
    string[key.size] = '\0';
    add_pair(&pairs, previous, 0);

    /* In UTF-8, which is slower, ? stands for a character and not for a byte. */
    locale_t before = uselocale(all_bits < 0x80 ? (locale_t)0 : table->utf8);
    const timeout_rule *rule = table->wild.rules, *end = rule + count;
    while (rule < end &&
           ((rule->pairs.bits[0] & ~pairs.bits[0]) | (rule->pairs.bits[1] & ~pairs.bits[1]) ||
            fnmatch(rule->pattern, string, 0) != 0))
        rule++;
    uselocale(before);
    return rule < end ? rule : NULL;
}

lapse_tick timeouts_match(const timeout_table *table, text key)
{
    int number = key_set_find(table->names, key);
    const timeout_rule *named = number < 0 ? NULL : &table->literal.rules[number];
    size_t above = named ? named->wild_before : table->wild.count;
    const timeout_rule *rule = above ? first_match(table, above, key) : NULL;
    return rule ? rule->timeout : named ? named->timeout : 0;
}

void timeouts_clear(timeout_table *table)
{
    for (size_t i = 0; i < table->wild.count; i++)
        free(table->wild.rules[i].pattern);
    free(table->wild.rules);
    free(table->literal.rules);
    key_set_clear(&table->names);
    if (table->utf8)
        freelocale(table->utf8);
    *table = (timeout_table){0};
}
