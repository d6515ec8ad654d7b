/* SPDX-License-Identifier: MIT */
#include "virtual_clock.h"

#include <uv.h>

typedef uv_timer_t subject_timer;
#include "queue/workloads.h"

static uv_loop_t loop;

static inline void subject_open(uint64_t now, bool)
{
    virtual_clock_set(now);
    if (uv_loop_init(&loop) != 0)
        measure_fail("cannot make a libuv loop");
}

static inline void subject_init(subject_timer *timer)
{
    uv_timer_init(&loop, timer);
}

static inline void subject_start(handle it, uint64_t, uint64_t delay)
{
    uv_timer_start(it.timer, on_fire, delay, 0);
}

/* uv_timer_again is a stop and a start, as uv_timer_start is. */
static inline void subject_push(handle it, uint64_t now, uint64_t delay)
{
    subject_start(it, now, delay);
}

static inline void subject_stop(handle it)
{
    uv_timer_stop(it.timer);
}

static inline void subject_advance(uint64_t now)
{
    virtual_clock_set(now);
    uv_run(&loop, UV_RUN_NOWAIT);
}

static inline uint64_t subject_next(uint64_t now)
{
    return now + (uint64_t)uv_backend_timeout(&loop);
}
