/* SPDX-License-Identifier: MIT */
/* A program's own clock_gettime takes precedence over libc's, in shared libraries too. */
#include "virtual_clock.h"

#include "queue/trial.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

static struct timespec virtual_time;

void virtual_clock_set(uint64_t milliseconds)
{
    if (milliseconds > INT64_MAX / 1000000)
        exit(OUT_OF_RANGE); /* libuv counts nanoseconds in 64 bits */
    virtual_time.tv_sec = (time_t)(milliseconds / 1000);
    virtual_time.tv_nsec = (long)(milliseconds % 1000 * 1000000);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
[[gnu::visibility("default")]] int clock_gettime(clockid_t clock, struct timespec *time)
{
    static int (*real)(clockid_t, struct timespec *);
    if (clock != CLOCK_MONOTONIC_RAW) {
        *time = virtual_time;
        return 0;
    }
    if (!real)
        *(void **)&real = dlsym(RTLD_NEXT, "clock_gettime");
    return real(clock, time);
}
