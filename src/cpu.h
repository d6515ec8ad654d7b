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

/*
 * For a function that runs only where cpu_has_avx2, or cpu_has_avx512. Those ask for a whole level
 * of the x86-64 ABI, which has every feature named here, and a system that saves the registers.
 */
#define WITH_AVX2 gnu::target("avx2,bmi,bmi2,lzcnt,popcnt")
#if __clang_major__ >= 18 && __clang_major__ <= 20 && !defined(__apple_build_version__)
#define CPU_WIDE_VECTORS ",evex512" /* in these versions, which zig has, a feature of its own */
#else
#define CPU_WIDE_VECTORS ""
#endif
#define WITH_AVX512 gnu::target("avx512vl,avx512bw,bmi,bmi2,lzcnt,popcnt" CPU_WIDE_VECTORS)

/* A constructor of the program's may run before the one that asks the processor. */
#define CPU_HAS(level) (__builtin_cpu_init(), __builtin_cpu_supports(level))
#define cpu_has_avx2() CPU_HAS("x86-64-v3")
#define cpu_has_avx512() CPU_HAS("x86-64-v4")

#else
#define HAS_X86_VECTORS 0
#define WITH_AVX512
#define cpu_has_avx512() false
#endif

#endif
