/* SPDX-License-Identifier: MIT */
/* Which vector instructions the compiler has, and which the processor runs. */
#ifndef LAPSE_CPU_H
#define LAPSE_CPU_H

#include <stdbool.h>

/* Firmware and kernels may not have saved the vector registers, so they get plain C. */
#if defined(__aarch64__) && defined(__ARM_NEON) && __STDC_HOSTED__
#define HAS_NEON 1
#else
#define HAS_NEON 0
#endif

#if defined(__x86_64__) && __STDC_HOSTED__
#define HAS_X86_VECTORS 1

/* For a function that runs only where cpu_has_avx2, or cpu_has_avx512. */
#define WITH_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))
#define WITH_AVX512 __attribute__((target("avx512vl,avx512bw,bmi,bmi2,lzcnt,popcnt")))

static inline bool cpu_has_avx2(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

static inline bool cpu_has_avx512(void)
{
    return cpu_has_avx2() && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512bw");
}

#else
#define HAS_X86_VECTORS 0
#define WITH_AVX512
#define cpu_has_avx512() false
#endif

#endif
