/* SPDX-License-Identifier: MIT */
#include "clock.h"

#include <stdlib.h>
#include <sys/timerfd.h>
#include <time.h>

#include "calendar.h"
#include "transition.h"

/* Readings further apart than this were interrupted, and a smaller step is only their jitter. */
constexpr int64_t READING_SPREAD = MILLISECOND;
constexpr int64_t LEAST_STEP = 10 * MILLISECOND;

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

bool clock_was_suspended(void)
{
    static int64_t asleep = INT64_MAX;
    int64_t before = asleep, uptime = read_clock(CLOCK_BOOTTIME);
    asleep = uptime - read_clock(CLOCK_MONOTONIC);
    return asleep - SECOND / 2 > before;
}

/* After SIGSTOP the kernel resumes a timeout where it stopped, so an alarm marks the true end. */
void clock_wait(struct pollfd *waits, size_t count, lapse_tick until)
{
    static int alarm = -1;
    lapse_tick now = clock_now(), delay = until > now ? until - now : 0;
    struct itimerspec timeout = {.it_value = {(time_t)(delay / SECOND), (long)(delay % SECOND)}};
    bool timed = until != LAPSE_NEVER;
    if (timed && delay > 0) {
        if (alarm < 0)
            alarm = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
        timerfd_settime(alarm, 0, &timeout, nullptr);
        waits[count++] = (struct pollfd){alarm, POLLIN, 0};
    }
    ppoll(waits, count, timed ? &timeout.it_value : nullptr, nullptr);
}

int64_t clock_to_wall(lapse_tick time)
{
    return time == LAPSE_NEVER ? NO_BEAT : (int64_t)(time + (lapse_tick)stepped);
}

lapse_tick clock_from_wall(int64_t time)
{
    return time == NO_BEAT ? LAPSE_NEVER : (lapse_tick)time - (lapse_tick)stepped;
}
