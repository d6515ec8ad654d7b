/* SPDX-License-Identifier: MIT */
/*
 * Timers on a clock that the caller supplies.
 *
 * A queue has no clock, thread or lock: the caller picks the unit of a tick, tells the queue the
 * time with lapse_advance, and uses it from one thread at a time. A timer is embedded in the
 * caller's own object.
 *
 * Every kind of queue keeps the same promises:
 *
 *  - A timer fires once, in the first advance that reaches its deadline, and never before.
 *  - Timers fire in deadline order; equal deadlines in the order in which they were last started.
 *  - Time never runs backward, and a deadline in the past becomes the present.
 *  - A pass is a series of advances to the same `now`, which ends when nothing is left due. A timer
 *    started during a pass waits for the next, so a zero delay cannot spin a loop of advances.
 *  - The library does not touch a timer once it has stopped or its callback has begun.
 *
 * In return, the caller passes a pending timer only to its own queue, does not free it or
 * initialise it again, and moves it only with lapse_move. A library built with LAPSE_CHECKED looks
 * for such misuse, and aborts with a message.
 */
#ifndef LAPSE_LAPSE_H
#define LAPSE_LAPSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LAPSE_VERSION "0.3.0"
#define LAPSE_VERSION_MAJOR 0
#define LAPSE_VERSION_MINOR 3
#define LAPSE_VERSION_PATCH 0

/* For comparisons in #if: 0.3.0 is 300, and 1.0.0 is 10000. */
#define LAPSE_VERSION_NUMBER                                                                       \
    (LAPSE_VERSION_MAJOR * 10000 + LAPSE_VERSION_MINOR * 100 + LAPSE_VERSION_PATCH)

#if defined(_WIN32) && defined(LAPSE_BUILDING_SHARED)
#define LAPSE_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define LAPSE_API __attribute__((visibility("default")))
#else
#define LAPSE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* What a call that can fail returns in place of 0. All are negative. */
enum {
    LAPSE_ENOMEM = -1,    /* no memory */
    LAPSE_EINVAL = -2,    /* an argument is outside its stated range */
    LAPSE_EKEYSIZE = -3,  /* a key is longer than the limit */
    LAPSE_EFULL = -4,     /* the limit on the number of keys is reached */
    LAPSE_ESHUTDOWN = -5, /* the service is shutting down */
    LAPSE_EFORKED = -6,   /* the service belongs to the parent process */
    LAPSE_ESYSTEM = -7    /* a system call failed: see errno */
};

/* A few words on an error, in static storage. Never NULL. */
LAPSE_API const char *lapse_strerror(int error);

/* The LAPSE_VERSION that the library was built with. */
LAPSE_API const char *lapse_version(void);

/* A time or a delay, in a unit of the caller's choice. */
typedef uint64_t lapse_tick;

/* The deadline of a timer that stays pending and never fires. Sums of ticks saturate here. */
#define LAPSE_NEVER UINT64_MAX

/* The object of type `type` whose member `member` is at `pointer`. */
#define lapse_container_of(pointer, type, member)                                                  \
    ((type *)(void *)((char *)(pointer) - offsetof(type, member)))

typedef struct lapse_queue lapse_queue;
typedef struct lapse_timer lapse_timer;

/*
 * Runs when a timer fires. lapse_now is already the new time; the timer is no longer pending, and
 * lapse_deadline still gives its deadline. It may start, stop or free any timer, its own too. It
 * must not free the queue, and advancing the queue from here does nothing. It may throw a C++
 * exception; to leave it by longjmp, see lapse_take and lapse_recover.
 */
typedef void lapse_callback(lapse_queue *queue, lapse_timer *timer);

struct lapse_link {
    struct lapse_link *next, *prev;
};

/* Embed it in your object. The members are private. All zeros is an idle timer. */
struct lapse_timer {
    union {
        struct lapse_link link;
        struct {
            struct lapse_link *self;
            size_t cell;
        } heap;
        struct {
            uint64_t none;
            lapse_tick deadline;
        } idle;
    } place;
    lapse_tick deadline;
    lapse_callback *callback;
};

/* The structure behind a queue. With no reason for another, take the wheel. */
typedef enum {
    LAPSE_WHEEL,       /* start O(1), stop O(1), idle tick O(1) */
    LAPSE_HEAP,        /* start O(log n), stop O(1) amortised, idle tick O(1); it allocates */
    LAPSE_SORTED_LIST, /* start O(n), or O(1) with equal delays; stop O(1), idle tick O(1) */
    LAPSE_LIST         /* start O(1), stop O(1), every tick O(n) */
} lapse_kind;

/* ---- Queues ---- */

/*
 * A queue whose time is `now`. NULL: no memory, or an unknown kind. Only the heap allocates after
 * this call.
 */
LAPSE_API lapse_queue *lapse_queue_new(lapse_kind kind, lapse_tick now);

/*
 * Frees a queue; NULL is fine. It touches no timer: one that was pending needs lapse_timer_init
 * before it is used again.
 */
LAPSE_API void lapse_queue_free(lapse_queue *queue);

/*
 * The bytes, at any alignment, that lapse_queue_init needs for `timers` pending timers. Only a
 * heap's size depends on `timers`. 0: an unknown kind, or more than a size_t holds.
 */
LAPSE_API size_t lapse_queue_size(lapse_kind kind, size_t timers);

/*
 * A queue inside the caller's `memory`, which need not be zeroed and must not move. It never
 * allocates, and need not be freed; a heap holds as many timers as `size` has room for. NULL:
 * `size` is too small, or the kind is unknown.
 */
LAPSE_API lapse_queue *lapse_queue_init(void *memory, size_t size, lapse_kind kind, lapse_tick now);

/* A pointer of the caller's own, for callbacks to find. It starts as NULL. */
LAPSE_API void lapse_queue_set_data(lapse_queue *queue, void *data);
LAPSE_API void *lapse_queue_data(const lapse_queue *queue);

/* The time of the latest advance. */
LAPSE_API lapse_tick lapse_now(const lapse_queue *queue);

/* The number of pending timers. Like every call, it needs the queue to itself. O(1) amortised. */
LAPSE_API size_t lapse_count(const lapse_queue *queue);

/* ---- Timers ---- */

/* Makes `timer` idle, with `callback` to run when it fires. A NULL callback does nothing. */
LAPSE_API void lapse_timer_init(lapse_timer *timer, lapse_callback *callback);

/*
 * Starts `timer` to fire `delay` ticks from now. Returns 0, or LAPSE_ENOMEM when a heap cannot
 * grow, and then nothing has changed. Starting a pending timer restarts it, and cannot fail.
 */
LAPSE_API int lapse_start(lapse_queue *queue, lapse_timer *timer, lapse_tick delay);

/* lapse_start with an absolute deadline. */
LAPSE_API int lapse_start_at(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline);

/*
 * lapse_start for heartbeats. It is cheaper, but the order among equal deadlines is lost: except on
 * the sorted list, moving a deadline later is a single store.
 */
LAPSE_API int lapse_postpone(lapse_queue *queue, lapse_timer *timer, lapse_tick delay);

/* lapse_postpone with an absolute deadline. */
LAPSE_API int lapse_postpone_at(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline);

/*
 * lapse_start with a deadline from `delay` to `delay + slack` ticks away. It picks the tick with
 * the most trailing zero bits, so that timers with overlapping ranges tend to share a wake-up.
 */
LAPSE_API int lapse_start_slack(lapse_queue *queue, lapse_timer *timer, lapse_tick delay,
                                lapse_tick slack);

/* Stops `timer`, which may then be freed at once. Returns whether it was pending. */
LAPSE_API bool lapse_stop(lapse_queue *queue, lapse_timer *timer);

/*
 * Stops every pending timer and hands each, in no set order, to `release`, which may be NULL.
 * `release` may start, stop or free any timer; one that it starts stays pending. Returns the number
 * handed back. O(n).
 */
LAPSE_API size_t lapse_clear(lapse_queue *queue, lapse_callback *release);

/*
 * Moves a timer to a new address. `to`, which need not be initialised and must not be pending,
 * takes the callback and the deadline of `from`, and its place among equal deadlines. `from` is
 * then idle, and may be freed. Copy the rest of your object first, a lapse_periodic's other members
 * too. If `from` is idle, `queue` is not used. O(1).
 */
LAPSE_API void lapse_move(lapse_queue *queue, lapse_timer *to, lapse_timer *from);

/* Is shown a pending timer, and returns whether to go on. It must not change the queue. */
typedef bool lapse_visitor(lapse_timer *timer, void *context);

/* Shows each pending timer to `visit`, in no set order. False if that ended it early. O(n). */
LAPSE_API bool lapse_visit(lapse_queue *queue, lapse_visitor *visit, void *context);

/* Whether `timer` has been started, and has neither fired nor stopped since. */
LAPSE_API bool lapse_pending(const lapse_timer *timer);

/* The deadline of the latest start. */
LAPSE_API lapse_tick lapse_deadline(const lapse_timer *timer);

/* ---- Time ---- */

/*
 * Moves time to `now` and fires what is due. Returns the number fired. Its cost depends on the
 * timers that it handles, not on the ticks that it crosses.
 */
LAPSE_API size_t lapse_advance(lapse_queue *queue, lapse_tick now);

/*
 * lapse_advance that fires at most `budget` timers; 0 counts as 1. It moves or discards about as
 * many, or up to 64 if that is more; LAPSE_LIST bounds only the firing. Returns whether it caught
 * up; if not, call it again without sleeping. Any call is legal in between, and the order of firing
 * holds across them. From a callback it does nothing and returns true, so that a loop around it
 * ends.
 */
LAPSE_API bool lapse_advance_some(lapse_queue *queue, lapse_tick now, size_t budget);

/*
 * An advance for callers that pull. Moves time to `now`, and returns the next timer that is due,
 * idle and with its callback not run. NULL: it has caught up, and the pass is over. Any call is
 * legal between two takes, and a loop of them may be left at any point, even by longjmp. From a
 * callback of an advance or a clear, it does nothing and returns NULL.
 */
LAPSE_API lapse_timer *lapse_take(lapse_queue *queue, lapse_tick now);

/*
 * Runs the callback of a timer that was just taken. A periodic timer needs that, to go on. This is
 * no advance, so an advance from that callback does take effect.
 */
LAPSE_API void lapse_fire(lapse_queue *queue, lapse_timer *timer);

/*
 * Call this for each advance or clear that a callback has left by longjmp, or by an exception that
 * passed through C code of yours. Until then the queue takes every advance for a nested one, and
 * fires nothing. Timers that had yet to fire are still pending. So are those that a clear had yet
 * to hand back, in any order among equal deadlines. In C++, this header makes the call for you.
 */
LAPSE_API void lapse_recover(lapse_queue *queue);

/*
 * When to advance next: lapse_now while anything is due; LAPSE_NEVER when nothing can fire; else a
 * time after lapse_now and no later than the earliest deadline. It is earlier than that deadline
 * only when the queue has timers to move; stopped timers cause no wake-ups. O(1) amortised, but
 * O(log n) amortised on the heap and O(n) on LAPSE_LIST. Before an advance has caught up, it does
 * as much of that advance's moving as it takes to know, with no budget: ask once it has.
 */
LAPSE_API lapse_tick lapse_next(lapse_queue *queue);

/* ---- Periodic timers ---- */

typedef struct lapse_periodic lapse_periodic;

/*
 * Runs when a period ends. `periods` is how many have ended since the last call: more than 1 if the
 * advance came late. The timer is already pending for the next; stop it before freeing it.
 */
typedef void lapse_periodic_callback(lapse_queue *queue, lapse_periodic *periodic,
                                     uint64_t periods);

/* Pass `timer` to lapse_stop, lapse_pending and lapse_deadline. The other members are private. */
struct lapse_periodic {
    lapse_timer timer;
    lapse_tick period;
    lapse_periodic_callback *callback;
};

/* Makes `periodic` idle, with `callback` to run when a period ends. */
LAPSE_API void lapse_periodic_init(lapse_periodic *periodic, lapse_periodic_callback *callback);

/*
 * Starts or restarts `periodic`: it fires after `delay` and then every `period` ticks, keeping its
 * phase however late the advances come. Returns as lapse_start, or LAPSE_EINVAL for a period of 0.
 */
LAPSE_API int lapse_periodic_start(lapse_queue *queue, lapse_periodic *periodic, lapse_tick delay,
                                   lapse_tick period);

#ifdef __cplusplus
}
#endif

#include "detail/inline.h"

#endif
