/* SPDX-License-Identifier: MIT */
/*
 * Putting the gathered ids in order of deadline, with ties in the order given. A branch on each
 * comparison would be mispredicted half the time. So an id's place is found by counting the ids
 * that precede it.
 */
#ifndef LAPSE_TIMETABLE_SORT_H
#define LAPSE_TIMETABLE_SORT_H

#include "node.h"
#include "tree.h"

/* A key is a time and an index in an int32_t, so that one vector compares many. */
constexpr unsigned SORT_INDEX_BITS = 7;
constexpr unsigned SORT_TIME_BITS = 31 - SORT_INDEX_BITS;

static_assert(LINE_ROOM <= 1 << SORT_INDEX_BITS && LINE_ROOM % RANK_LANES == 0, "keys fit");

static ALWAYS_INLINE void insertion_sort(uint32_t *ids, size_t count, const lapse_tick *leaves)
{
    lapse_tick latest = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = ids[i];
        lapse_tick deadline = leaves[id];
        if (LIKELY(deadline >= latest)) {
            latest = deadline;
            continue;
        }
        size_t hole = i;
        do {
            ids[hole] = ids[hole - 1];
            hole--;
        } while (hole > 0 && leaves[ids[hole - 1]] > deadline);
        ids[hole] = id;
    }
}

/* The deadlines are from `origin` to `origin + window`. */
static ALWAYS_INLINE void sort_ids(uint32_t *sorted, const uint32_t *ids, size_t count,
                                   const lapse_tick *leaves, lapse_tick origin, lapse_tick window,
                                   node_operations node)
{
    if (window == 0 || count <= 2) {
        for (size_t i = 0; i < count; i++)
            sorted[i] = ids[i];
        if (window > 0)
            insertion_sort(sorted, count, leaves);
        return;
    }
    unsigned dropped = highest_bit(window >> (SORT_TIME_BITS - 1) | 1);
    alignas(NODE_ALIGNMENT) int32_t keys[LINE_ROOM], ranks[LINE_ROOM];
    for (size_t lane = 0; lane < RANK_LANES; lane++)
        keys[(count - 1) / RANK_LANES * RANK_LANES + lane] = INT32_MAX;
    for (size_t i = 0; i < count; i++)
        keys[i] = (int32_t)((leaves[ids[i]] - origin) >> dropped << SORT_INDEX_BITS | i);
    for (size_t first = 0; first < count; first += RANK_LANES)
        node.rank(keys + first, keys, count, ranks + first);
#ifdef __clang__ /* or it scatters by vectors, which MemorySanitizer does not follow */
#pragma clang loop vectorize(disable)
#endif
    for (size_t i = 0; i < count; i++)
        sorted[ranks[i]] = ids[i];
    if (dropped > 0)
        insertion_sort(sorted, count, leaves);
}

#endif
