/* SPDX-License-Identifier: MIT */
#include "virtual_clock.h"

#include <event2/event.h>
#include <event2/event_struct.h>

typedef struct event subject_timer;
#include "queue/workloads.h"

static struct event_base *base;

/* With few different delays, each gets one of libevent's common timeouts: a plain list. */
static bool use_common;
static struct {
    uint64_t delay;
    const struct timeval *timeout;
} common[4];

static struct timeval timeval_of(uint64_t delay)
{
    return (struct timeval){(time_t)(delay / 1000), (suseconds_t)(delay % 1000 * 1000)};
}

static void add_common(subject_timer *timer, uint64_t delay)
{
    size_t i = 0;
    while (common[i].timeout && common[i].delay != delay) {
        if (++i == sizeof common / sizeof common[0])
            measure_fail("too many different delays");
    }
    if (!common[i].timeout) {
        struct timeval timeout = timeval_of(delay);
        common[i].delay = delay;
        common[i].timeout = event_base_init_common_timeout(base, &timeout);
    }
    event_add(timer, common[i].timeout);
}

static void fire(evutil_socket_t, short, void *timer)
{
    on_fire(timer);
}

static inline void subject_open(uint64_t now, bool repeats)
{
    use_common = repeats;
    virtual_clock_set(now);
    base = event_base_new();
    if (!base)
        measure_fail("cannot make a libevent base");
}

static inline void subject_init(subject_timer *timer)
{
    evtimer_assign(timer, base, fire, timer);
}

static inline void subject_start(handle it, uint64_t, uint64_t delay)
{
    struct timeval timeout = timeval_of(delay);
    if (use_common)
        add_common(it.timer, delay);
    else
        event_add(it.timer, &timeout);
}

static inline void subject_push(handle it, uint64_t, uint64_t delay)
{
    add_common(it.timer, delay);
}

static inline void subject_stop(handle it)
{
    event_del(it.timer);
}

static inline void subject_advance(uint64_t now)
{
    virtual_clock_set(now);
    event_base_loop(base, EVLOOP_NONBLOCK);
}

/* It has no call that tells. */
static inline uint64_t subject_next(uint64_t)
{
    return 0;
}
