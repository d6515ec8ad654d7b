/* SPDX-License-Identifier: MIT */
/* What the files for POSIX systems share. */
#ifndef LAPSE_SYSTEM_POSIX_H
#define LAPSE_SYSTEM_POSIX_H

#include "system.h"

#ifndef _WIN32

#include <errno.h>
#include <time.h>

static inline uint64_t posix_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SYSTEM_SECOND + (uint64_t)time.tv_nsec;
}

/* It stops at 68 years, which fit any time_t. */
static inline struct timespec posix_timespec(uint64_t time)
{
    uint64_t seconds = time / SYSTEM_SECOND;
    return (struct timespec){.tv_sec = (time_t)(seconds < INT32_MAX ? seconds : INT32_MAX),
                             .tv_nsec = (long)(time % SYSTEM_SECOND)};
}

/* For the calls that return an error number. */
static inline bool posix_succeeded(int error)
{
    if (error)
        errno = error;
    return !error;
}

/* Returns what to pass to posix_allow_cancel. */
static inline int posix_forbid_cancel(void)
{
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    return before;
}

static inline void posix_allow_cancel(int before)
{
    pthread_setcancelstate(before, &before);
}

#endif
#endif
