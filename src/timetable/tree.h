/* SPDX-License-Identifier: MIT */
/*
 * The timetable: the tree of layout.h, and a sorted line of the ids that come next. Above level 1,
 * each entry is exactly the least of its children.
 *
 *     line      id id id id      by deadline and then by id; all before the horizon
 *
 * A gather (gather.c) moves the earliest ids into the line, many at a time, so that their cache
 * misses overlap. Their deadlines stay in the leaves, but the bounds leave them out. Invariants:
 *
 *  - An id in the line counts only while its deadline is before the horizon. So stopping it, or
 *    moving it past the horizon, is still one store.
 *  - The ids that count come before all others. To keep that so, setting a deadline before the
 *    horizon first pulls the horizon back to that deadline.
 *  - No bound is more than one tick before the horizon.
 *  - Past `size`, the rest of the last node is idle. The leaves after it may be undefined, and
 *    their bounds are LAPSE_NEVER.
 */
#ifndef LAPSE_TIMETABLE_TREE_H
#define LAPSE_TIMETABLE_TREE_H

#include "layout.h"

constexpr size_t NODE_ALIGNMENT = 64;
/* The most ids in the line. Longer rounds take longer to sort; shorter overlap fewer misses. */
/* Firmware has little stack for a round's lists. */
constexpr unsigned LINE_ROOM = __STDC_HOSTED__ ? 96 : 32;
/* Among so few ids, a new deadline is likely to undo a round that looked far ahead. */
constexpr size_t FEW_IDS = 128;

/* Fills the line, which is empty. It may give up once the root is after `now`, which it is not yet.
 */
typedef void gather_function(lapse_timetable *table, lapse_tick now);

struct lapse_timetable {
    struct lapse_timetable_head_ head; /* has the size, and levels 0 and 1 again */
    lapse_tick horizon;
    lapse_tick *levels[TREE_LEVELS]; /* the one at `height` is `&root` */
    lapse_tick root;
    lapse_tick window; /* how far past the root the next gather looks */
    gather_function *gather;
    uint32_t *line;            /* after the levels, in their block */
    unsigned first, end, room; /* of the ids in `line` */
    bool wary; /* a deadline came before the whole line, so the next line is kept short */
    uint8_t height;
    uint8_t padding;  /* the bytes before the leaves in their block */
    size_t capacity;  /* the most ids that the levels have room for */
    void *allocation; /* of the levels; NULL in the caller's memory */
};

/* Lowers the entries above leaf `id` to `deadline`. */
static inline void tree_lower(lapse_timetable *table, size_t id, lapse_tick deadline)
{
    for (lapse_tick **level = &table->levels[1]; deadline < (*level)[id >>= NODE_BITS]; level++) {
        (*level)[id] = deadline;
        if (*level == &table->root)
            break;
    }
}

/* Gives the line's ids with deadlines from `horizon` on back to the tree. Returns how many. */
unsigned lapse_tree_pull_horizon(lapse_timetable *table, lapse_tick horizon);

/* The bytes, at any alignment, of the levels and the line for `capacity` ids. 0: too many. */
size_t lapse_tree_bytes(size_t capacity);

static inline lapse_tick *tree_leaves_in(void *memory)
{
    return (void *)((char *)memory + padding_for(memory, NODE_ALIGNMENT));
}

/*
 * Lays the levels out in `memory`, for `capacity` ids. The line is empty, and the leaves for `size`
 * ids are already in their place. `bounds` has their level 1, and may lie in `memory`.
 */
void lapse_tree_place(lapse_timetable *table, void *memory, size_t capacity,
                      const lapse_tick *bounds);

/* Changes `size`, within the capacity. */
void lapse_tree_set_size(lapse_timetable *table, size_t size);

/* Makes a timetable of `size` idle ids, with its levels in `memory`. */
void lapse_tree_init(lapse_timetable *table, void *memory, size_t size);

#endif
