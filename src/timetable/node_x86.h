/* SPDX-License-Identifier: MIT */
/* The operations of node.h in AVX-512 and in AVX2. */
#ifndef LAPSE_TIMETABLE_NODE_X86_H
#define LAPSE_TIMETABLE_NODE_X86_H

#include "../cpu.h"
#include "node.h"

#if HAS_X86_VECTORS

#include <immintrin.h>

/* ---- AVX-512: a node is two vectors ---- */

[[WITH_AVX512]] static inline size_t avx512_pick(const lapse_tick *node, lapse_tick limit,
                                                 uint32_t base, uint32_t *picked)
{
    __m512i limits = _mm512_set1_epi64((int64_t)limit);
    __mmask16 bits = _mm512_kunpackb(_mm512_cmpge_epu64_mask(limits, _mm512_load_si512(node + 8)),
                                     _mm512_cmpge_epu64_mask(limits, _mm512_load_si512(node)));
    __m512i places = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    places = _mm512_add_epi32(places, _mm512_set1_epi32((int32_t)base));
    _mm512_storeu_si512(picked, _mm512_mask_compress_epi32(places, bits, places));
    return (size_t)_mm_popcnt_u32(bits);
}

[[WITH_AVX512]] static inline lapse_tick avx512_least(const lapse_tick *node)
{
    return _mm512_reduce_min_epu64(
        _mm512_min_epu64(_mm512_load_si512(node), _mm512_load_si512(node + 8)));
}

[[WITH_AVX512]] static inline lapse_tick avx512_least_after(const lapse_tick *node,
                                                            lapse_tick limit)
{
    __m512i limits = _mm512_set1_epi64((int64_t)limit);
    __m512i low = _mm512_load_si512(node), high = _mm512_load_si512(node + 8);
    __m512i least =
        _mm512_mask_mov_epi64(low, _mm512_cmpge_epu64_mask(limits, low), _mm512_set1_epi64(-1));
    return _mm512_reduce_min_epu64(
        _mm512_mask_min_epu64(least, _mm512_cmplt_epu64_mask(limits, high), least, high));
}

[[WITH_AVX512]] static inline void avx512_rank(const int32_t *lanes, const int32_t *keys,
                                               size_t count, int32_t *ranks)
{
    __m512i low = _mm512_load_si512(lanes), high = _mm512_load_si512(lanes + 16);
    __m512i low_ranks = _mm512_setzero_si512(), high_ranks = low_ranks;
    for (size_t i = 0; i < count; i++) {
        __m512i key = _mm512_set1_epi32(keys[i]);
        low_ranks = _mm512_add_epi32(low_ranks, _mm512_srli_epi32(_mm512_sub_epi32(key, low), 31));
        high_ranks =
            _mm512_add_epi32(high_ranks, _mm512_srli_epi32(_mm512_sub_epi32(key, high), 31));
    }
    _mm512_store_si512(ranks, low_ranks);
    _mm512_store_si512(ranks + 16, high_ranks);
}

/* ---- AVX2: four vectors. It compares only signed numbers, so all are moved by 2^63. ---- */

constexpr lapse_tick SIGN_BIT = (lapse_tick)1 << 63;

[[WITH_AVX2]] static inline __m256i avx2_offsets(const lapse_tick *entries, lapse_tick origin)
{
    return _mm256_add_epi64(_mm256_load_si256((const void *)entries),
                            _mm256_set1_epi64x((int64_t)(SIGN_BIT - origin)));
}

[[WITH_AVX2]] static inline __m256i avx2_earlier(__m256i a, __m256i b)
{
    return _mm256_blendv_epi8(a, b, _mm256_cmpgt_epi64(a, b));
}

[[WITH_AVX2]] static inline size_t avx2_pick(const lapse_tick *node, lapse_tick limit,
                                             uint32_t base, uint32_t *picked)
{
    __m256i limits = _mm256_set1_epi64x((int64_t)(limit ^ SIGN_BIT));
    uint32_t after = 0;
    for (unsigned i = 0; i < NODE_SIZE; i += 4) {
        __m256i is_after = _mm256_cmpgt_epi64(avx2_offsets(node + i, 0), limits);
        after |= (uint32_t)_mm256_movemask_pd(_mm256_castsi256_pd(is_after)) << i;
    }
    return pick_bits(after ^ ((1U << NODE_SIZE) - 1), base, picked);
}

/* As least_offset. */
[[WITH_AVX2]] static inline lapse_tick avx2_least_offset(const lapse_tick *node, lapse_tick origin)
{
    __m256i least =
        avx2_earlier(avx2_earlier(avx2_offsets(node, origin), avx2_offsets(node + 4, origin)),
                     avx2_earlier(avx2_offsets(node + 8, origin), avx2_offsets(node + 12, origin)));
    least = avx2_earlier(least, _mm256_permute2x128_si256(least, least, 1));
    least = avx2_earlier(least, _mm256_unpackhi_epi64(least, least));
    return (lapse_tick)_mm_cvtsi128_si64(_mm256_castsi256_si128(least)) ^ SIGN_BIT;
}

[[WITH_AVX2]] static inline lapse_tick avx2_least(const lapse_tick *node)
{
    return avx2_least_offset(node, 0);
}

[[WITH_AVX2]] static inline lapse_tick avx2_least_after(const lapse_tick *node, lapse_tick limit)
{
    return saturating_sum(limit + 1, avx2_least_offset(node, limit + 1));
}

[[WITH_AVX2]] static inline void avx2_rank(const int32_t *lanes, const int32_t *keys, size_t count,
                                           int32_t *ranks)
{
    __m256i sums[RANK_LANES / 8] = {};
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < RANK_LANES / 8; j++)
            sums[j] = _mm256_sub_epi32(
                sums[j], _mm256_cmpgt_epi32(_mm256_load_si256((const void *)(lanes + 8 * j)),
                                            _mm256_set1_epi32(keys[i])));
    for (size_t j = 0; j < RANK_LANES / 8; j++)
        _mm256_store_si256((void *)(ranks + 8 * j), sums[j]);
}

#endif
#endif
