/* SPDX-License-Identifier: MIT */
/*
 * The watcher's clock, in nanoseconds. It starts at the wall clock's reading, so that times from
 * before the start fit on it, but never steps: setting the wall clock moves no deadline.
 */
#ifndef CLI_WATCH_CLOCK_H
#define CLI_WATCH_CLOCK_H

#include <poll.h>

#include <lapse/lapse.h>

/* In whole microseconds. It runs on while the machine is suspended. */
lapse_tick clock_now(void);

/* How long this thread has run. A pause, or a wait for the processor, adds nothing to it. */
lapse_tick clock_cpu_time(void);

static inline lapse_tick sooner(lapse_tick one, lapse_tick other)
{
    return one < other ? one : other;
}

/* Whether the machine has been suspended since the last call. */
bool clock_was_suspended(void);

/* Sleeps until `until`, a signal, or one of `waits` is ready. They need room for one more. */
void clock_wait(struct pollfd *waits, size_t count, lapse_tick until);

/* To and from the wall clock, as it was set at the latest clock_now. LAPSE_NEVER is NO_BEAT. */
int64_t clock_to_wall(lapse_tick time);
lapse_tick clock_from_wall(int64_t time);

#endif
