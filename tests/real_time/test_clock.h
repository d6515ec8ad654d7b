/* SPDX-License-Identifier: MIT */
/* A clock that the test moves. */
#ifndef TESTS_REAL_TIME_TEST_CLOCK_H
#define TESTS_REAL_TIME_TEST_CLOCK_H

#include <lapse/service.h>

#include "timing.h"

constexpr uint64_t START = 1000 * HOUR + 12345;

static _Atomic uint64_t time_ns;

/* How stale this thread's readings are, as if it were held up after each. */
static thread_local uint64_t staleness_ns;

static inline uint64_t read_time(void *context)
{
    return *(_Atomic uint64_t *)context - staleness_ns;
}

/* It has no `size`, which must not hide the clock. */
static inline lapse_service_options on_test_clock(uint64_t resolution_ns)
{
    time_ns = START;
    return (lapse_service_options){
        .resolution_ns = resolution_ns, .clock = read_time, .clock_context = (void *)&time_ns};
}

#endif
