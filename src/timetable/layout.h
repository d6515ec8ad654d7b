/* SPDX-License-Identifier: MIT */
/*
 * The shape of both timetables: a tree in flat arrays, which lie one after another.
 *
 *     level 3   the root
 *     level 2   [ 16 entries ]                each entry is a bound: no child is earlier
 *     level 1   [ 16 ][ 16 ][ 16 ] ...        the same
 *     level 0   [ 16 ][ 16 ][ 16 ][ 16 ] ...  the leaves: the deadline of each id
 *
 * Sixteen entries with one parent are a node. Setting a deadline lowers the entries above it, and
 * only a search for what is due raises one. So a bound may be stale: earlier than any child.
 */
#ifndef LAPSE_TIMETABLE_LAYOUT_H
#define LAPSE_TIMETABLE_LAYOUT_H

#include "../ticks.h"

#include <lapse/timetable.h>

/* A node is two cache lines. With 8 or 32 entries it was no faster overall. */
constexpr unsigned NODE_BITS = 4;
constexpr unsigned NODE_SIZE = 1 << NODE_BITS;
constexpr unsigned TREE_LEVELS = 32 / NODE_BITS + 1; /* an id has 32 bits */

static_assert(NODE_SIZE == 16, "as programs have it inlined");

typedef struct {
    unsigned height;            /* the root's level */
    size_t starts[TREE_LEVELS]; /* for each level, the entries in those below it */
} tree_layout;

/* The nodes that hold `entries`. */
static inline size_t nodes_for(size_t entries)
{
    return entries / NODE_SIZE + (entries % NODE_SIZE != 0);
}

/* The levels take under 9 bytes an id, which leaves room in a size_t for a header. */
static inline bool tree_can_hold(size_t ids)
{
    return ids <= fewer(LAPSE_MAX_IDS, SIZE_MAX / 9);
}

static inline tree_layout tree_layout_for(size_t ids)
{
    tree_layout layout = {};
    do {
        ids = nodes_for(ids);
        layout.starts[layout.height + 1] = layout.starts[layout.height] + ids * NODE_SIZE;
        layout.height++;
    } while (ids > 1);
    return layout;
}

/* The bytes of the levels below the root. */
static inline size_t tree_level_bytes(size_t ids)
{
    tree_layout layout = tree_layout_for(ids);
    return layout.starts[layout.height] * sizeof(lapse_tick);
}

/* Starts to load the node whose first entry is at `node`. */
static ALWAYS_INLINE void prefetch_node(const void *node)
{
    prefetch(node);
    prefetch((const lapse_tick *)node + NODE_SIZE / 2);
}

#endif
