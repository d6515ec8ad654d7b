/* SPDX-License-Identifier: MIT */
/* The operations of node.h in NEON, where a node is eight vectors. */
#ifndef LAPSE_TIMETABLE_NODE_NEON_H
#define LAPSE_TIMETABLE_NODE_NEON_H

#include "../cpu.h"
#include "node.h"

#if HAS_NEON

#include <arm_neon.h>

/* For each of eight entries: all ones if it is at or before the limit. */
static inline uint16x8_t neon_reached(const lapse_tick *entries, uint64x2_t limits)
{
    uint32x2_t pairs[4];
    for (size_t i = 0; i < 4; i++)
        pairs[i] = vmovn_u64(vcleq_u64(vld1q_u64(entries + 2 * i), limits));
    return vcombine_u16(vmovn_u32(vcombine_u32(pairs[0], pairs[1])),
                        vmovn_u32(vcombine_u32(pairs[2], pairs[3])));
}

static inline size_t neon_pick(const lapse_tick *node, lapse_tick limit, uint32_t base,
                               uint32_t *picked)
{
    static const uint16_t bit_of[] = {1, 2, 4, 8, 16, 32, 64, 128};
    uint64x2_t limits = vdupq_n_u64(limit);
    uint16x8_t low = vandq_u16(neon_reached(node, limits), vld1q_u16(bit_of));
    uint16x8_t high = vandq_u16(neon_reached(node + 8, limits), vld1q_u16(bit_of));
    return pick_bits(vaddvq_u16(vsliq_n_u16(low, high, 8)), base, picked);
}

/* As least_offset. */
static inline lapse_tick neon_least_offset(const lapse_tick *node, lapse_tick origin)
{
    uint64x2_t least[NODE_SIZE / 2];
    for (size_t i = 0; i < NODE_SIZE / 2; i++)
        least[i] = vsubq_u64(vld1q_u64(node + 2 * i), vdupq_n_u64(origin));
    for (size_t half = NODE_SIZE / 4; half > 0; half /= 2)
        for (size_t i = 0; i < half; i++)
            least[i] = vbslq_u64(vcltq_u64(least[i], least[half + i]), least[i], least[half + i]);
    return earlier(vgetq_lane_u64(least[0], 0), vgetq_lane_u64(least[0], 1));
}

static inline lapse_tick neon_least(const lapse_tick *node)
{
    return neon_least_offset(node, 0);
}

static inline lapse_tick neon_least_after(const lapse_tick *node, lapse_tick limit)
{
    return saturating_sum(limit + 1, neon_least_offset(node, limit + 1));
}

static inline void neon_rank(const int32_t *lanes, const int32_t *keys, size_t count,
                             int32_t *ranks)
{
    int32x4_t sums[RANK_LANES / 4] = {};
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < RANK_LANES / 4; j++)
            sums[j] = vsubq_s32(sums[j], vreinterpretq_s32_u32(vcltq_s32(
                                             vdupq_n_s32(keys[i]), vld1q_s32(lanes + 4 * j))));
    for (size_t j = 0; j < RANK_LANES / 4; j++)
        vst1q_s32(ranks + 4 * j, sums[j]);
}

#endif
#endif
