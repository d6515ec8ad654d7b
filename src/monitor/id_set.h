/* SPDX-License-Identifier: MIT */
/*
 * A set of ids, as two levels of bits: one for each id, and one for each word of those. So finding
 * the next member crosses 4,096 absent ids at a step. All zeros is an empty set.
 */
#ifndef LAPSE_MONITOR_ID_SET_H
#define LAPSE_MONITOR_ID_SET_H

#include "array.h"

typedef struct {
    stable_array members, used_words;
    uint32_t word_count;
} id_set;

constexpr uint32_t ID_SET_NONE = UINT32_MAX;

/* Makes room for `id`, which is at most one past those so far. False: no memory. */
bool lapse_id_set_reserve(id_set *set, uint32_t id);

void lapse_id_set_put(id_set *set, uint32_t id, bool member);

/* The first member from `id` on, or ID_SET_NONE. */
uint32_t lapse_id_set_next(const id_set *set, uint32_t id);

void lapse_id_set_free(id_set *set);

#endif
