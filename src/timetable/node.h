/* SPDX-License-Identifier: MIT */
/*
 * The operations on a node, and the inner loop of the sort: all that differs between processors.
 * These are the plain versions;
 * node_x86.h and node_neon.h have the others.
 */
#ifndef LAPSE_TIMETABLE_NODE_H
#define LAPSE_TIMETABLE_NODE_H

#include "layout.h"

constexpr size_t RANK_LANES = (size_t)2 * NODE_SIZE;

/* `limit` is short of LAPSE_NEVER. */
typedef struct {
    /*
     * Stores `base` plus the place of each entry that is at or before `limit`, in order, and
     * returns how many. It may write NODE_SIZE numbers, however many it picks.
     */
    size_t (*pick)(const lapse_tick *node, lapse_tick limit, uint32_t base, uint32_t *picked);
    lapse_tick (*least)(const lapse_tick *node);
    /* LAPSE_NEVER if no entry is after `limit`. */
    lapse_tick (*least_after)(const lapse_tick *node, lapse_tick limit);
    /* For each of RANK_LANES `lanes`, how many of `keys` are less. */
    void (*rank)(const int32_t *lanes, const int32_t *keys, size_t count, int32_t *ranks);
} node_operations;

/* `pick` from a bit for each entry. Most nodes give one entry or none, which takes no branch. */
static ALWAYS_INLINE size_t pick_bits(uint32_t bits, uint32_t base, uint32_t *picked)
{
    picked[0] = base + lowest_bit(bits | 1U << NODE_SIZE);
    size_t count = bits != 0;
    while (bits &= bits - 1)
        picked[count++] = base + lowest_bit(bits);
    return count;
}

/* A bit for each entry that is at or before `limit`. */
static ALWAYS_INLINE uint32_t plain_reached(const lapse_tick *node, lapse_tick limit)
{
    uint32_t bits = 0;
    for (unsigned i = NODE_SIZE; i-- > 0;)
        bits = 2 * bits + (node[i] <= limit);
    return bits;
}

static inline size_t plain_pick(const lapse_tick *node, lapse_tick limit, uint32_t base,
                                uint32_t *picked)
{
    return pick_bits(plain_reached(node, limit), base, picked);
}

/* The least of the entries less `origin`. Those before `origin` wrap around, and so come last. */
static ALWAYS_INLINE lapse_tick least_offset(const lapse_tick *node, lapse_tick origin)
{
    lapse_tick least = LAPSE_NEVER;
    for (unsigned i = 0; i < NODE_SIZE; i += 4)
        least = earlier(least, earlier(earlier(node[i] - origin, node[i + 1] - origin),
                                       earlier(node[i + 2] - origin, node[i + 3] - origin)));
    return least;
}

static inline lapse_tick plain_least(const lapse_tick *node)
{
    return least_offset(node, 0);
}

static inline lapse_tick plain_least_after(const lapse_tick *node, lapse_tick limit)
{
    return saturating_sum(limit + 1, least_offset(node, limit + 1));
}

static inline void plain_rank(const int32_t *restrict lanes, const int32_t *restrict keys,
                              size_t count, int32_t *restrict ranks)
{
    for (size_t lane = 0; lane < RANK_LANES; lane++)
        ranks[lane] = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t lane = 0; lane < RANK_LANES; lane++)
            ranks[lane] += keys[i] < lanes[lane];
}

#endif
