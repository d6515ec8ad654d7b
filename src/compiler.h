/* SPDX-License-Identifier: MIT */
/* What lapse takes from gcc and clang beyond C11, and what other compilers get in its place. */
#ifndef LAPSE_COMPILER_H
#define LAPSE_COMPILER_H

#include <stdint.h>

#if defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#else
#define ALWAYS_INLINE inline
#endif

#ifdef __GNUC__
#define SHARED _Atomic /* for a word that threads read with no lock */
#define NEVER_INLINE __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#else
#define SHARED volatile
#define NEVER_INLINE
#define LIKELY(condition) (condition)
#define UNLIKELY(condition) (condition)
#endif

/* Starts to load the cache line at `address`, which need not be valid. */
static ALWAYS_INLINE void prefetch(const void *address)
{
#ifdef __GNUC__
    __builtin_prefetch(address);
#else
    (void)address;
#endif
}

/*
 * `condition ? yes : no` without a branch, for a condition that no predictor can guess. If the
 * condition is 0, `yes` may be uninitialised. Otherwise it is 1.
 */
static ALWAYS_INLINE void *choose(int condition, void *yes, void *no)
{
    uintptr_t difference = ((uintptr_t)yes ^ (uintptr_t)no) & (0 - (uintptr_t)condition);
    return (void *)((uintptr_t)no ^ difference); /* NOLINT(performance-no-int-to-ptr) */
}

/* The processor's count of cycles, read without waiting for earlier loads. 0 if it has none. */
static ALWAYS_INLINE uint64_t cycle_count(void)
{
#if defined(__GNUC__) && defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/* The index of the highest set bit. `bits` is not 0. */
static inline unsigned highest_bit(uint64_t bits)
{
#ifdef __GNUC__
    return 63 ^ (unsigned)__builtin_clzll(bits);
#else
    unsigned index = 0;
    for (unsigned half = 32; half > 0; half /= 2)
        index += bits >> (index + half) ? half : 0;
    return index;
#endif
}

/* The index of the lowest set bit. `bits` is not 0. */
static inline unsigned lowest_bit(uint64_t bits)
{
#ifdef __GNUC__
    return (unsigned)__builtin_ctzll(bits);
#else
    return highest_bit(bits & (0 - bits));
#endif
}

#endif
