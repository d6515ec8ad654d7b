/* SPDX-License-Identifier: MIT */
#include "virtual_clock.h"

#include <ev.h>

typedef ev_timer subject_timer;
#include "queue/workloads.h"

static struct ev_loop *loop;

static void fire(struct ev_loop *, ev_timer *timer, int)
{
    on_fire(timer);
}

static inline void subject_open(uint64_t now, bool)
{
    virtual_clock_set(now);
    loop = ev_loop_new(0);
    if (!loop)
        measure_fail("cannot make a libev loop");
}

static inline void subject_init(subject_timer *timer)
{
    ev_init(timer, fire);
}

/* ev_timer_again moves a pending timer within the heap, where a stop and a start sift twice. */
static inline void subject_start(handle it, uint64_t, uint64_t delay)
{
    /* Half a tick short, so that rounding in a double cannot move it to another tick. */
    it.timer->repeat = ((double)delay - 0.5) * 1e-3;
    ev_timer_again(loop, it.timer);
    it.timer->repeat = 0;
}

static inline void subject_push(handle it, uint64_t now, uint64_t delay)
{
    subject_start(it, now, delay);
}

static inline void subject_stop(handle it)
{
    ev_timer_stop(loop, it.timer);
}

static inline void subject_advance(uint64_t now)
{
    virtual_clock_set(now);
    ev_run(loop, EVRUN_NOWAIT);
}

/* It has no call that tells. */
static inline uint64_t subject_next(uint64_t)
{
    return 0;
}
