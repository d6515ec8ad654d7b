/* SPDX-License-Identifier: MIT */
/* Which vector instructions the compiler has, and which the processor runs. */
#ifndef LAPSE_CPU_H
#define LAPSE_CPU_H

/* Firmware and kernels may not have saved the vector registers, so they get plain C. */
#if defined(__aarch64__) && defined(__ARM_NEON) && __STDC_HOSTED__
#define HAS_NEON 1
#else
#define HAS_NEON 0
#endif

#if defined(__x86_64__) && __STDC_HOSTED__
#define HAS_X86_VECTORS 1

/* For a function that runs only where cpu_has_avx2, or cpu_has_avx512. */
#define WITH_AVX2 gnu::target("avx2,bmi,bmi2,lzcnt,popcnt")
#if __clang_major__ >= 18 && __clang_major__ <= 20 && !defined(__apple_build_version__)
#define CPU_WIDE_VECTORS ",evex512" /* in these versions, which zig has, a feature of its own */
#else
#define CPU_WIDE_VECTORS ""
#endif
#define WITH_AVX512 gnu::target("avx512vl,avx512bw,bmi,bmi2,lzcnt,popcnt" CPU_WIDE_VECTORS)

#include <cpuid.h>

typedef enum : unsigned char { CPU_UNKNOWN, CPU_PLAIN, CPU_AVX2, CPU_AVX512 } cpu_vectors;

static inline bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

/*
 * The processor must have every feature named above, and the system must save the registers.
 * __builtin_cpu_supports would need a part of the compiler's library that zig lacks.
 */
static inline cpu_vectors cpu_ask(void)
{
    constexpr unsigned SAVES_AVX = 0x06;
    constexpr unsigned SAVES_AVX512 = 0xe6;
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_POPCNT) ||
        !__get_cpuid(0x80000001, &a, &b, &c, &d) || !has_all(c, bit_LZCNT) ||
        !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has_all(b, bit_AVX2 | bit_BMI | bit_BMI2))
        return CPU_PLAIN;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if (has_all(a, SAVES_AVX512) &&
        has_all(b, (unsigned)(bit_AVX512F | bit_AVX512BW | bit_AVX512VL)))
        return CPU_AVX512;
    return has_all(a, SAVES_AVX) ? CPU_AVX2 : CPU_PLAIN;
}

/* In a virtual machine, asking takes microseconds. */
static inline cpu_vectors cpu_level(void)
{
    static _Atomic cpu_vectors known;
    if (known == CPU_UNKNOWN)
        known = cpu_ask();
    return known;
}

#define cpu_has_avx2() (cpu_level() >= CPU_AVX2)
#define cpu_has_avx512() (cpu_level() >= CPU_AVX512)

#else
#define HAS_X86_VECTORS 0
#define WITH_AVX512
#define cpu_has_avx512() false
#endif

#endif
