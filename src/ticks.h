/* SPDX-License-Identifier: MIT */
/* Arithmetic on times and counts, for every part of the library. */
#ifndef LAPSE_TICKS_H
#define LAPSE_TICKS_H

#include "compiler.h"

#include <lapse/lapse.h>
#include <stdckdint.h>

static inline lapse_tick earlier(lapse_tick a, lapse_tick b)
{
    return a < b ? a : b;
}

static inline lapse_tick later(lapse_tick a, lapse_tick b)
{
    return a > b ? a : b;
}

static inline size_t fewer(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline lapse_tick saturating_sum(lapse_tick time, lapse_tick delay)
{
    lapse_tick sum;
    return ckd_add(&sum, time, delay) ? LAPSE_NEVER : sum;
}

/* Of the ticks from `first` to `last`, the one with the most trailing zero bits that can fire. */
static inline lapse_tick roundest_tick(lapse_tick first, lapse_tick last)
{
    if (first == 0 || first == LAPSE_NEVER)
        return first;
    last = earlier(last, LAPSE_NEVER - 1);
    unsigned zeros = highest_bit((first - 1) ^ last);
    return last >> zeros << zeros;
}

/* The bytes from `memory` to the next multiple of `alignment`, a power of two. */
static inline size_t padding_for(const void *memory, size_t alignment)
{
    return (size_t)(0 - (uintptr_t)memory) & (alignment - 1);
}

#endif
