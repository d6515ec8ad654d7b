/* SPDX-License-Identifier: MIT */
#include "clock.h"

#include <stdlib.h>
#include <time.h>

#include "calendar.h"
#include "transition.h"

/* Readings further apart than this were interrupted, and a smaller step is only their jitter. */
#define READING_SPREAD MILLISECOND
#define LEAST_STEP (10 * MILLISECOND)

static bool started;
static int64_t boot_time; /* by the wall clock at the start */
static int64_t stepped;   /* how far the wall clock has been set forward since */

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec / MICROSECOND * MICROSECOND;
}

lapse_tick clock_now(void)
{
    int64_t before, wall, uptime;
    do {
        before = read_clock(CLOCK_BOOTTIME);
        wall = read_clock(CLOCK_REALTIME);
        uptime = read_clock(CLOCK_BOOTTIME);
    } while (uptime - before > READING_SPREAD);

    if (!started)
        boot_time = wall - uptime;
    started = true;
    int64_t now = boot_time + uptime;
    if (llabs(wall - now - stepped) > LEAST_STEP)
        stepped = wall - now;
    return (lapse_tick)now;
}

lapse_tick clock_cpu_time(void)
{
    return (lapse_tick)read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void clock_wait(struct pollfd *waits, size_t count, lapse_tick until)
{
    lapse_tick now = clock_now(), delay = until > now ? until - now : 0;
    struct timespec timeout = {(time_t)(delay / SECOND), (long)(delay % SECOND)};
    ppoll(waits, count, until == LAPSE_NEVER ? NULL : &timeout, NULL);
}

int64_t clock_to_wall(lapse_tick time)
{
    return time == LAPSE_NEVER ? NO_BEAT : (int64_t)(time + (lapse_tick)stepped);
}

lapse_tick clock_from_wall(int64_t time)
{
    return time == NO_BEAT ? LAPSE_NEVER : (lapse_tick)time - (lapse_tick)stepped;
}
