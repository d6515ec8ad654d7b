/* SPDX-License-Identifier: MIT */
/* Seeded random numbers (SplitMix64) for tests and benchmarks. Any value is a good seed. */
#ifndef SUPPORT_RANDOM_H
#define SUPPORT_RANDOM_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t random_next(uint64_t *seed)
{
    uint64_t bits = *seed += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* From 0 to bound - 1. */
static inline uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    return random_next(seed) % bound; /* NOLINT(clang-analyzer-core.DivideZero): none passes 0 */
}

/* Fills `order` with 0 to count - 1, shuffled. */
static inline void random_order(uint64_t *seed, uint32_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t other = (size_t)random_below(seed, i + 1);
        order[i] = other == i ? 0 : order[other];
        order[other] = (uint32_t)i;
    }
}

#endif
