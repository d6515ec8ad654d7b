/* SPDX-License-Identifier: MIT */
/*
 * The atomic timetable: the tree of layout.h, shared by threads. atomic.c has the calls of any
 * thread, and atomic_take.c the taker's. tests/atomic_timetable/protocol.pml is a model of both.
 *
 * Any thread lowers a bound, and only the taker raises one. The invariant:
 *
 *     Once a set has returned, and for as long as its deadline is pending, no bound above it is
 *     later than that deadline, except the one that the taker is repairing.
 *
 * A set writes a child and then reads its parent. A repair writes a parent and then reads its
 * children. All operations are sequentially consistent, so one of the two sees what the other
 * wrote, and lowers the parent. `told` is kept in the same way, as if it were above the root,
 * except that a set reports it rather than lowers it.
 *
 * Every time is stored complemented, so that zeroed memory is idle and need not be touched.
 */
#ifndef LAPSE_TIMETABLE_ATOMIC_H
#define LAPSE_TIMETABLE_ATOMIC_H

#include "layout.h"

#include <lapse/atomic_timetable.h>

#if LAPSE_HAS_ATOMIC_TIMETABLE

#include <stdatomic.h>

typedef _Atomic lapse_tick shared_time;

struct lapse_atomic_timetable {
    /* Constant. */
    size_t size;
    tree_layout layout;
    size_t allocation; /* how far before the table its block begins; 0 in the caller's memory */

    /* Written by the taker alone. */
    alignas(LAPSE_ATOMIC_TIMETABLE_ALIGNMENT) shared_time told; /* by the latest `next` */
    size_t resume_at; /* the id after the last one of a take that was full */

    alignas(LAPSE_ATOMIC_TIMETABLE_ALIGNMENT) shared_time entries[]; /* the root is the last */
};

static ALWAYS_INLINE shared_time *entry_at(lapse_atomic_timetable *table, unsigned level,
                                           size_t index)
{
    return &table->entries[table->layout.starts[level] + index];
}

static ALWAYS_INLINE lapse_tick time_read(const shared_time *time)
{
    return ~atomic_load(time);
}

/* Returns the old time. A store would do, but qemu lets an ARM program's next load pass that. */
static ALWAYS_INLINE lapse_tick time_write(shared_time *time, lapse_tick value)
{
    return ~atomic_exchange(time, ~value);
}

/* Replaces `*seen` with `value`. If the time is no longer that, it fails and updates `*seen`. */
static ALWAYS_INLINE bool time_replace(shared_time *time, lapse_tick *seen, lapse_tick value)
{
    lapse_tick stored = ~*seen;
    bool is_replaced = atomic_compare_exchange_weak(time, &stored, ~value);
    *seen = ~stored;
    return is_replaced;
}

static ALWAYS_INLINE void time_lower(shared_time *time, lapse_tick value)
{
    for (lapse_tick seen = time_read(time); UNLIKELY(value < seen);)
        if (time_replace(time, &seen, value))
            break;
}

/* Makes a table in zeroed memory. */
static inline lapse_atomic_timetable *atomic_timetable_in(void *memory, size_t size)
{
    lapse_atomic_timetable *table = memory;
    table->size = size;
    table->layout = tree_layout_for(size);
    return table;
}

#endif
#endif
