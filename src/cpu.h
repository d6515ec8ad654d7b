/* SPDX-License-Identifier: MIT */
/* Which vector instructions the compiler has, and which the processor runs. */
#ifndef LAPSE_CPU_H
#define LAPSE_CPU_H

#include <stdbool.h>

/* Firmware and kernels may not have saved the vector registers, so they get plain C. */
#if defined(__GNUC__) && defined(__aarch64__) && defined(__ARM_NEON) && __STDC_HOSTED__
#define HAS_NEON 1
#else
#define HAS_NEON 0
#endif

#if defined(__GNUC__) && defined(__x86_64__) && __STDC_HOSTED__
#define HAS_X86_VECTORS 1

/* For a function that runs only where cpu_has_avx2, or cpu_has_avx512. */
#define WITH_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))
#if __clang_major__ >= 18 && __clang_major__ <= 20 && !defined(__apple_build_version__)
#define CPU_WIDE_VECTORS ",evex512" /* in these versions, a feature of its own */
#else
#define CPU_WIDE_VECTORS ""
#endif
#define WITH_AVX512                                                                                \
    __attribute__((target("avx512vl,avx512bw,bmi,bmi2,lzcnt,popcnt" CPU_WIDE_VECTORS)))

#include <cpuid.h>

enum { CPU_UNKNOWN, CPU_PLAIN, CPU_AVX2, CPU_AVX512 };

/* The processor must have the instructions, and the system must save their registers. */
static inline int cpu_ask(void)
{
    enum { SAVES_AVX = 0x06, SAVES_AVX512 = 0xe6 };
    const unsigned avx2 = bit_AVX2 | bit_BMI | bit_BMI2;
    const unsigned avx512 = (unsigned)(bit_AVX512F | bit_AVX512BW | bit_AVX512VL);
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE) ||
        !__get_cpuid_count(7, 0, &a, &b, &c, &d) || (b & avx2) != avx2)
        return CPU_PLAIN;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & SAVES_AVX) != SAVES_AVX)
        return CPU_PLAIN;
    return (a & SAVES_AVX512) == SAVES_AVX512 && (b & avx512) == avx512 ? CPU_AVX512 : CPU_AVX2;
}

/* In a virtual machine, asking takes microseconds. */
static inline int cpu_level(void)
{
    static int known;
    if (__atomic_load_n(&known, __ATOMIC_RELAXED) == CPU_UNKNOWN)
        __atomic_store_n(&known, cpu_ask(), __ATOMIC_RELAXED);
    return __atomic_load_n(&known, __ATOMIC_RELAXED);
}

#define cpu_has_avx2() (cpu_level() >= CPU_AVX2)
#define cpu_has_avx512() (cpu_level() >= CPU_AVX512)

#else
#define HAS_X86_VECTORS 0
#define WITH_AVX512
#define cpu_has_avx512() false
#endif

#endif
