/* SPDX-License-Identifier: MIT */
/*
 * fnmatch takes as long as several beats, so a filter comes before it: a key can match only if it
 * holds every pair of adjacent bytes that the pattern spells out. Both ends count as a byte 0.
 */
#include "patterns.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Each new key is tried against every pattern with a wildcard. The others cost it nothing. */
constexpr size_t MAX_WILD = 10000;

/* A Bloom filter. */
typedef struct {
    uint64_t bits[2];
} pair_set;

struct pattern_rule {
    pair_set pairs;
    uint64_t value;
    size_t wild_before; /* how many patterns with a wildcard stand above it */
    char *pattern;
};

constexpr int ANY_BYTE = -1;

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
    pair_set set = {};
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

static bool make_room(rule_list *list)
{
    if (list->count < list->capacity)
        return true;
    pattern_rule *rules = realloc(list->rules, (2 * list->count + 16) * sizeof *rules);
    if (rules)
        *list = (rule_list){rules, list->count, 2 * list->count + 16};
    return rules != nullptr;
}

static const char *add_literal(pattern_table *table, const char *name, pattern_rule rule)
{
    if (!table->names && !(table->names = lapse_interner_new(sizeof rule)))
        return lapse_strerror(LAPSE_ENOMEM);
    if (lapse_interner_find(table->names, name, strlen(name)) >= 0)
        return nullptr;
    int id = lapse_interner_add(table->names, name, strlen(name));
    if (id < 0)
        return lapse_strerror(id);
    *(pattern_rule *)lapse_interner_record(table->names, (lapse_key_id)id) = rule;
    return nullptr;
}

static const char *add_wild(pattern_table *table, const char *pattern, pattern_rule rule)
{
    const char *end = pattern + strlen(pattern), *backslashes = end;
    while (backslashes > pattern && backslashes[-1] == '\\')
        backslashes--;
    if ((end - backslashes) % 2)
        return "the pattern ends in a backslash, which escapes nothing";
    if (table->wild.count == MAX_WILD)
        return "more than the limit of 10000 patterns with wildcards";
    if (!table->utf8)
        table->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    rule.pairs = pairs_of_pattern(pattern);
    if (!make_room(&table->wild) || !(rule.pattern = malloc((size_t)(end - pattern) + 1)))
        return lapse_strerror(LAPSE_ENOMEM);
    stpcpy(rule.pattern, pattern);
    table->wild.rules[table->wild.count++] = rule;
    return nullptr;
}

const char *lapse_patterns_add(pattern_table *table, const char *pattern, uint64_t value)
{
    pattern_rule rule = {.value = value, .wild_before = table->wild.count};
    return (strpbrk(pattern, "*?[\\") ? add_wild : add_literal)(table, pattern, rule);
}

static const pattern_rule *first_match(const pattern_table *table, size_t count, const char *key,
                                       size_t size)
{
    char string[LAPSE_MAX_KEY_SIZE + 1];
    pair_set pairs = {};
    int previous = 0, all_bits = 0;
    for (size_t i = 0; i < size; i++) {
        string[i] = (char)(key[i] ? key[i] : '\n'); /* no pattern spells either */
        add_pair(&pairs, previous, (unsigned char)string[i]);
        all_bits |= previous = (unsigned char)string[i];
    }
    string[size] = '\0';
    add_pair(&pairs, previous, 0);

    /* In UTF-8, which is slower, ? stands for a character and not for a byte. */
    locale_t before = uselocale(all_bits < 0x80 ? (locale_t)0 : table->utf8);
    const pattern_rule *rule = table->wild.rules, *end = rule + count;
    while (rule < end &&
           ((rule->pairs.bits[0] & ~pairs.bits[0]) | (rule->pairs.bits[1] & ~pairs.bits[1]) ||
            fnmatch(rule->pattern, string, 0) != 0))
        rule++;
    uselocale(before);
    return rule < end ? rule : nullptr;
}

uint64_t lapse_patterns_match(const pattern_table *table, const char *key, size_t size)
{
    int id = table->names ? lapse_interner_find(table->names, key, size) : -1;
    const pattern_rule *named =
        id < 0 ? nullptr : lapse_interner_record(table->names, (lapse_key_id)id);
    size_t above = named ? named->wild_before : table->wild.count;
    const pattern_rule *rule = above ? first_match(table, above, key, size) : nullptr;
    return rule ? rule->value : named ? named->value : 0;
}

void lapse_patterns_clear(pattern_table *table)
{
    for (size_t i = 0; i < table->wild.count; i++)
        free(table->wild.rules[i].pattern);
    free(table->wild.rules);
    lapse_interner_free(table->names);
    if (table->utf8)
        freelocale(table->utf8);
    *table = (pattern_table){};
}
