/* SPDX-License-Identifier: MIT */
/* Inside the library, time is in microseconds: since the watcher began, or as the server has it. */
#ifndef LAPSE_STORE_MICROS_H
#define LAPSE_STORE_MICROS_H

#include <limits.h>
#include <stdint.h>

typedef long long micros; /* the type of a number in hiredis */

#define MILLISECONDS(count) ((micros)(count) * 1000)
constexpr micros NO_TIME = LLONG_MAX;

/* Rounded up. */
static inline micros whole_micros(uint64_t nanoseconds)
{
    return (micros)(nanoseconds / 1000) + (nanoseconds % 1000 != 0);
}

static inline micros earlier(micros a, micros b)
{
    return a < b ? a : b;
}

static inline micros later(micros a, micros b)
{
    return a > b ? a : b;
}

#endif
