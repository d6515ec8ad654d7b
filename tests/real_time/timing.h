/* SPDX-License-Identifier: MIT */
/*
 * Real time for tests. They wait for events, with no deadline but ctest's, and sleep only to give a
 * wrong event its chance, so a slow machine cannot fail them.
 */
#ifndef TESTS_REAL_TIME_TIMING_H
#define TESTS_REAL_TIME_TIMING_H

#include <stdint.h>
#include <time.h>

#include "system/system.h"
#include "ticks.h"

constexpr uint64_t MICROSECOND = 1000;
constexpr uint64_t MILLISECOND = 1'000'000;
constexpr uint64_t HOUR = 3'600'000 * MILLISECOND;

static inline uint64_t now_ns(void)
{
    return lapse_system_clock(false);
}

/* For less than a second. */
static inline void sleep_ns(uint64_t time)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)time}, nullptr);
}

#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    sleep_ns(100 * MICROSECOND)

#endif
