/* SPDX-License-Identifier: MIT */
/* What lapse takes from gcc and clang beyond C23. */
#ifndef LAPSE_COMPILER_H
#define LAPSE_COMPILER_H

#if !defined(__cplusplus) && (__STDC_VERSION__ <= 201710L || !__has_include(<stdckdint.h>))
#error "lapse is written in C23: compile it with -std=c23, under GCC 16 or clang 22"
#endif

#include <stdint.h>

#ifdef __OPTIMIZE_SIZE__
#define ALWAYS_INLINE inline
#else
#define ALWAYS_INLINE inline __attribute__((always_inline))
#endif

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Starts to load the cache line at `address`, which need not be valid. */
static ALWAYS_INLINE void prefetch(const void *address)
{
    __builtin_prefetch(address);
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
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/* Tells the processor that this is a turn of a loop that waits for another core. */
static ALWAYS_INLINE void spin_pause(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* The index of the highest set bit. `bits` is not 0. */
static inline unsigned highest_bit(uint64_t bits)
{
    return 63 ^ (unsigned)__builtin_clzg(bits);
}

/* The index of the lowest set bit. `bits` is not 0. */
static inline unsigned lowest_bit(uint64_t bits)
{
    return (unsigned)__builtin_ctzg(bits);
}

#endif
