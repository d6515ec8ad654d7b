/* SPDX-License-Identifier: MIT */
/* lapse, with the back end that KIND names. */
#include <lapse/lapse.h>

typedef lapse_timer subject_timer;
#include "queue/workloads.h"

static lapse_queue *queue;

static void fire(lapse_queue *, lapse_timer *timer)
{
    on_fire(timer);
}

static inline void subject_open(uint64_t now, bool)
{
    queue = lapse_queue_new(KIND, now);
    if (!queue)
        measure_fail("no memory for a queue");
}

static inline void subject_init(subject_timer *timer)
{
    lapse_timer_init(timer, fire);
}

static inline void subject_start(handle it, uint64_t, uint64_t delay)
{
    lapse_start(queue, it.timer, delay);
}

static inline void subject_push(handle it, uint64_t, uint64_t delay)
{
    lapse_postpone(queue, it.timer, delay);
}

static inline void subject_stop(handle it)
{
    lapse_stop(queue, it.timer);
}

static inline void subject_advance(uint64_t now)
{
    lapse_advance(queue, now);
}

static inline uint64_t subject_next(uint64_t)
{
    return lapse_next(queue);
}
