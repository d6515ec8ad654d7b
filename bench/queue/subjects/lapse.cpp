/* SPDX-License-Identifier: MIT */
/* The wheel through lapse.hpp: by the timer's calls, or with BY_QUEUE by the queue's. */
#include <lapse/lapse.hpp>

/* Room for one captured pointer, so that an object is a cache line, as for the C calls. */
using subject_timer = lapse::basic_timer<sizeof(void *)>;
#include "queue/workloads.h"

static lapse::queue queue; /* NOLINT(bugprone-throwing-static-initialization): it ends the run */

#ifdef BY_QUEUE
#define CALL(name, timer, ...) queue.name(*(timer)__VA_OPT__(, ) __VA_ARGS__)
#else
#define CALL(name, timer, ...) (timer)->name(__VA_ARGS__)
#endif

static inline void subject_open(uint64_t now, bool)
{
    queue.advance(now);
}

static inline void subject_init(subject_timer *timer)
{
    new (timer) subject_timer(queue, [](subject_timer &self) { on_fire(&self); });
}

static inline void subject_start(handle it, uint64_t, uint64_t delay)
{
    CALL(start, it.timer, delay);
}

static inline void subject_push(handle it, uint64_t, uint64_t delay)
{
    CALL(postpone, it.timer, delay);
}

static inline void subject_stop(handle it)
{
    CALL(stop, it.timer);
}

static inline void subject_advance(uint64_t now)
{
    queue.advance(now);
}

static inline uint64_t subject_next(uint64_t)
{
    return queue.next();
}
