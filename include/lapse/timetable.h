/* SPDX-License-Identifier: MIT */
/*
 * Timers by number: one deadline for each id.
 *
 * A timetable suits objects that are already numbered, by a descriptor or an index in a pool. It
 * keeps the deadlines in an array of its own, so moving or stopping a timer is little more than one
 * store, and the objects are free to move.
 *
 * A timetable has no clock, callback, thread or lock, and holds no pointer of the caller's. A
 * deadline is any value, in a unit of the caller's choice. An id whose deadline is LAPSE_NEVER is
 * idle. Use a timetable from one thread at a time.
 */
#ifndef LAPSE_TIMETABLE_H
#define LAPSE_TIMETABLE_H

#include <lapse/lapse.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LAPSE_MAX_IDS 4000000000U /* in a timetable */

typedef struct lapse_timetable lapse_timetable;

/* An id that was due, and the deadline that it had. */
typedef struct lapse_due {
    size_t id;
    lapse_tick deadline;
} lapse_due;

/* ---- Timetables ---- */

/*
 * A timetable for the ids from 0 to `size` - 1, all idle. `size` may be 0. As made, it takes at
 * most 8.6 bytes an id, plus 1 KiB. NULL: no memory, or `size` is over LAPSE_MAX_IDS. O(size).
 */
LAPSE_API lapse_timetable *lapse_timetable_new(size_t size);

/* Frees a timetable; NULL is fine. */
LAPSE_API void lapse_timetable_free(lapse_timetable *table);

/*
 * The bytes, at any alignment, that lapse_timetable_init needs for `size` ids. 0: `size` is over
 * LAPSE_MAX_IDS, or the bytes are more than a size_t holds.
 */
LAPSE_API size_t lapse_timetable_size(size_t size);

/*
 * A timetable of `size` ids inside the caller's `memory`, which need not be zeroed and must not
 * move. It never allocates, and lapse_timetable_free does nothing to it. NULL: `bytes` is too
 * small.
 */
LAPSE_API lapse_timetable *lapse_timetable_init(void *memory, size_t bytes, size_t size);

/*
 * Changes the number of ids. Those below `size` keep their deadlines, the rest are dropped, and new
 * ones are idle. Returns 0; or LAPSE_ENOMEM, also past LAPSE_MAX_IDS, and then nothing has changed.
 * Shrinking cannot fail. A timetable in the caller's memory cannot grow past its first size. O(1)
 * amortised for each id that is added or dropped. Like a vector, it doubles its room when full, and
 * gives memory back when under a quarter full; such a call may copy every deadline.
 */
LAPSE_API int lapse_timetable_resize(lapse_timetable *table, size_t size);

/* ---- Deadlines ---- */

/*
 * Replaces the deadline of `id` with an earlier or a later one. Returns 0, or LAPSE_EINVAL if `id`
 * is not below the size. It never allocates. Usually O(1), and O(log size) amortised at worst.
 */
LAPSE_API int lapse_timetable_set(lapse_timetable *table, size_t id, lapse_tick deadline);

/* Makes `id` idle. It does nothing if `id` is not below the size. O(1). */
LAPSE_API void lapse_timetable_stop(lapse_timetable *table, size_t id);

/* The deadline of `id`: LAPSE_NEVER if it is idle, or is not below the size. O(1). */
LAPSE_API lapse_tick lapse_timetable_get(const lapse_timetable *table, size_t id);

/* ---- Time ---- */

/*
 * Stores in `due` up to `most` ids whose deadline is at or before `now`, makes them idle, and
 * returns how many. The earliest come first, and equal deadlines in order of id. Fewer than `most`
 * means that nothing else is due. An idle id is never due, even when `now` is LAPSE_NEVER.
 *
 * Ids that are not handed out are untouched. So if handling one id may stop or move another, take
 * one at a time. Otherwise take about 64, and prefetch their objects before you handle them.
 *
 * O(log size) amortised for each id. This call and lapse_timetable_next also pay for the deadlines
 * that were stopped or moved later, when they reach them: at worst, one pass over the array of
 * deadlines.
 */
LAPSE_API size_t lapse_timetable_take(lapse_timetable *table, lapse_tick now, lapse_due *due,
                                      size_t most);

/* Exactly the earliest deadline, or LAPSE_NEVER if every id is idle. It costs as a take of one. */
LAPSE_API lapse_tick lapse_timetable_next(lapse_timetable *table);

#ifdef __cplusplus
}
#endif

#include "detail/timetable_inline.h"

#endif
