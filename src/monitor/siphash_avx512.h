/* SPDX-License-Identifier: MIT */
/*
 * The same SipHash in vector registers, for x86-64 processors that can rotate them. Each half of a
 * round does the same to (v0, v1) as to (v2, v3), so it takes half the instructions; and it leaves
 * the integer registers, which run out first, to the beats that wait on memory.
 */
#ifndef LAPSE_MONITOR_SIPHASH_AVX512_H
#define LAPSE_MONITOR_SIPHASH_AVX512_H

#include "../cpu.h"
#include "siphash.h"

#if HAS_X86_VECTORS

#include <immintrin.h>

typedef struct {
    __m128i even, odd; /* (v0, v2) and (v1, v3) */
} siphash_vectors;

[[WITH_AVX512]] static ALWAYS_INLINE void siphash_half_round(siphash_vectors *state,
                                                             __m128i rotations)
{
    __m128i sums = _mm_add_epi64(state->even, state->odd);
    state->odd = _mm_xor_si128(_mm_rolv_epi64(state->odd, rotations), sums);
    state->even = _mm_shuffle_epi32(sums, _MM_SHUFFLE(0, 1, 3, 2)); /* swap, rotating one by 32 */
}

[[WITH_AVX512]] static ALWAYS_INLINE void siphash_vector_rounds(siphash_vectors *state,
                                                                unsigned rounds)
{
    for (unsigned round = 0; round < rounds; round++) {
        siphash_half_round(state, _mm_set_epi64x(16, 13));
        siphash_half_round(state, _mm_set_epi64x(21, 17));
    }
}

[[WITH_AVX512]] static ALWAYS_INLINE void siphash_vector_absorb(siphash_vectors *state,
                                                                __m128i word, unsigned rounds)
{
    state->odd = _mm_xor_si128(state->odd, _mm_slli_si128(word, 8));
    siphash_vector_rounds(state, rounds);
    state->even = _mm_xor_si128(state->even, word);
}

[[WITH_AVX512]] static inline uint64_t
siphash_avx512(const siphash_state *seed, const unsigned char *bytes, size_t size, unsigned rounds)
{
    const __m128i *halves = (const void *)seed;
    siphash_vectors state = {_mm_loadu_si128(halves), _mm_loadu_si128(halves + 1)};
    size_t left = size;
    for (; left >= 8; left -= 8, bytes += 8)
        siphash_vector_absorb(&state, _mm_loadl_epi64((const void *)bytes), rounds);
    __m128i tail = _mm_maskz_loadu_epi8((__mmask16)_bzhi_u32(0xff, (unsigned)left), bytes);
    siphash_vector_absorb(&state, _mm_or_si128(tail, _mm_cvtsi64_si128((int64_t)(size << 56))),
                          rounds);
    state.even = _mm_xor_si128(state.even, _mm_set_epi64x(0xff, 0));
    siphash_vector_rounds(&state, rounds + 2);
    __m128i folded = _mm_xor_si128(state.even, state.odd);
    return (uint64_t)_mm_cvtsi128_si64(_mm_xor_si128(folded, _mm_srli_si128(folded, 8)));
}

#else

#define siphash_avx512 siphash

#endif
#endif
