/* SPDX-License-Identifier: MIT */
/*
 * Timers by number, from any thread, with no lock.
 *
 * An atomic timetable holds one deadline for each id, in a unit of the caller's choice. An id whose
 * deadline is LAPSE_NEVER is idle. Any thread may set, extend, stop or get any id at any time. One
 * thread at a time, the taker, takes the ids that are due and asks when the next one is.
 *
 *  - Only making and freeing a table may lock, allocate or enter the kernel. A thread that is
 *    stopped in mid-call holds nobody up, and every other call is safe in a signal handler.
 *  - The calls on one id take effect in a single order. What a thread wrote before it set or
 *    extended an id is visible to the thread that then takes or stops it.
 *  - A table holds no pointer, so processes with the same release of lapse and word size may share
 * one, at any addresses. If a process is killed in a set, set that id again. If it is killed in a
 * take, make the table anew.
 *
 * It needs lock-free atomics of 64 bits. Where there are none, LAPSE_HAS_ATOMIC_TIMETABLE is 0, and
 * the library has none of these calls.
 */
#ifndef LAPSE_ATOMIC_TIMETABLE_H
#define LAPSE_ATOMIC_TIMETABLE_H

#include <lapse/timetable.h>

#if defined(__GCC_ATOMIC_LLONG_LOCK_FREE) && __GCC_ATOMIC_LLONG_LOCK_FREE != 2
#define LAPSE_HAS_ATOMIC_TIMETABLE 0
#else
#define LAPSE_HAS_ATOMIC_TIMETABLE 1
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Of the memory for lapse_atomic_timetable_init. */
#define LAPSE_ATOMIC_TIMETABLE_ALIGNMENT 128

/* What a set returns when the caller has to wake the taker. It is no error. */
enum { LAPSE_WAKE = 1 };

typedef struct lapse_atomic_timetable lapse_atomic_timetable;

/* ---- Tables ---- */

/*
 * A table for the ids from 0 to `size` - 1, all idle. Its size is fixed. It reserves at most 8.6
 * bytes an id, plus 1 KiB, in whole pages. A page becomes resident only when one of its ids is set
 * or stopped. NULL: no memory, or `size` is over LAPSE_MAX_IDS.
 */
LAPSE_API lapse_atomic_timetable *lapse_atomic_timetable_new(size_t size);

/* Frees a table, once every other call on it has returned. NULL is fine. */
LAPSE_API void lapse_atomic_timetable_free(lapse_atomic_timetable *table);

/*
 * The bytes that lapse_atomic_timetable_init needs for `size` ids: a multiple of the alignment. 0:
 * `size` is over LAPSE_MAX_IDS, or the bytes are more than a size_t holds.
 */
LAPSE_API size_t lapse_atomic_timetable_size(size_t size);

/*
 * Makes a table of `size` idle ids in the caller's `memory`, which need not be zeroed, and returns
 * that address. Another process that maps the memory casts its own address, once this call has
 * returned. lapse_atomic_timetable_free does nothing to it. NULL: `bytes` is too small, or `memory`
 * is not aligned to 128 bytes. O(size).
 */
LAPSE_API lapse_atomic_timetable *lapse_atomic_timetable_init(void *memory, size_t bytes,
                                                              size_t size);

/* ---- From any thread ---- */

/*
 * Replaces the deadline of `id` with an earlier or a later one. Returns LAPSE_WAKE if that may be
 * before what lapse_atomic_timetable_next last said, or if it has not been asked yet: then wake the
 * taker, by a means that is not lost if it has yet to fall asleep. Otherwise returns 0, or
 * LAPSE_EINVAL if `id` is not below the size. It costs an atomic exchange and O(log size) reads.
 */
LAPSE_API int lapse_atomic_timetable_set(lapse_atomic_timetable *table, size_t id,
                                         lapse_tick deadline);

/*
 * Moves a pending deadline later, and never earlier; to LAPSE_NEVER, it stops the id. Returns
 * whether `id` was pending. If it was, no take hands it out before `deadline`, unless it is set
 * anew. If not, it has been taken or stopped, or is not below the size, and nothing has changed.
 * The taker needs no waking. It costs a compare-and-swap.
 */
LAPSE_API bool lapse_atomic_timetable_extend(lapse_atomic_timetable *table, size_t id,
                                             lapse_tick deadline);

/*
 * Makes `id` idle. Returns whether it was pending, and then no take hands out that deadline. False
 * if `id` is not below the size. It costs an atomic exchange.
 */
LAPSE_API bool lapse_atomic_timetable_stop(lapse_atomic_timetable *table, size_t id);

/* The deadline of `id`: LAPSE_NEVER if it is idle, or is not below the size. O(1). */
LAPSE_API lapse_tick lapse_atomic_timetable_get(const lapse_atomic_timetable *table, size_t id);

/* ---- From the taker ---- */

/*
 * Stores in `due` up to `most` ids whose deadline is at or before `now`, makes them idle, and
 * returns how many. Each deadline is handed out once, in no promised order. Fewer than `most` means
 * that no id is still due whose set had returned when the take began. More are left for the next
 * take, which goes on where this one ended, so no id starves. An idle id is never due, even when
 * `now` is LAPSE_NEVER.
 *
 * O(log size) for each id; take about 64 at a time. It also pays for the deadlines that were
 * stopped or moved later, when `now` reaches them: at worst, one pass over the array of deadlines.
 */
LAPSE_API size_t lapse_atomic_timetable_take(lapse_atomic_timetable *table, lapse_tick now,
                                             lapse_due *due, size_t most);

/*
 * When to take next, or LAPSE_NEVER. It is no later than the pending deadline of any set that has
 * returned, and a later set that is due sooner returns LAPSE_WAKE. It is early if a deadline was
 * stopped or moved later. After a take that returned fewer than `most`, it is past that take's
 * `now`, unless a set was under way or came since. O(1).
 */
LAPSE_API lapse_tick lapse_atomic_timetable_next(lapse_atomic_timetable *table);

#ifdef __cplusplus
}
#endif

#endif
