/* SPDX-License-Identifier: MIT */
/*
 * SipHash, of Aumasson and Bernstein. Without the secret, nobody can pick keys that collide.
 * It is inline so that the processor can hash one key while it waits for another's memory.
 */
#ifndef LAPSE_MONITOR_SIPHASH_H
#define LAPSE_MONITOR_SIPHASH_H

#include "../compiler.h"

#include <stddef.h>
#include <stdint.h>

constexpr size_t SIPHASH_SECRET_SIZE = 16;

typedef struct {
    uint64_t v0, v2, v1, v3; /* in the order of siphash_vectors */
} siphash_state;

/* Compilers make a single load of each of these two. */
static ALWAYS_INLINE uint64_t little_endian_32(const unsigned char *bytes)
{
    return (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 |
           (uint32_t)bytes[3] << 24;
}

static ALWAYS_INLINE uint64_t little_endian_64(const unsigned char *bytes)
{
    return little_endian_32(bytes) | little_endian_32(bytes + 4) << 32;
}

/* Up to 7 bytes, by loads that may overlap but never pass the end. */
static ALWAYS_INLINE uint64_t little_endian_short(const unsigned char *bytes, size_t size)
{
    if (size == 0)
        return 0;
    if (size >= 4)
        return little_endian_32(bytes) | little_endian_32(bytes + size - 4) << 8 * (size - 4);
    return bytes[0] | (uint64_t)bytes[size / 2] << 8 * (size / 2) |
           (uint64_t)bytes[size - 1] << 8 * (size - 1);
}

static ALWAYS_INLINE uint64_t siphash_rotate(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

static ALWAYS_INLINE void siphash_round(siphash_state *state)
{
    state->v0 += state->v1;
    state->v2 += state->v3;
    state->v1 = siphash_rotate(state->v1, 13) ^ state->v0;
    state->v3 = siphash_rotate(state->v3, 16) ^ state->v2;
    state->v0 = siphash_rotate(state->v0, 32) + state->v3;
    state->v2 += state->v1;
    state->v1 = siphash_rotate(state->v1, 17) ^ state->v2;
    state->v3 = siphash_rotate(state->v3, 21) ^ state->v0;
    state->v2 = siphash_rotate(state->v2, 32);
}

static ALWAYS_INLINE void siphash_absorb(siphash_state *state, uint64_t word, unsigned rounds)
{
    state->v3 ^= word;
    for (unsigned round = 0; round < rounds; round++)
        siphash_round(state);
    state->v0 ^= word;
}

/* The state that every hash under `secret` starts from. */
static inline siphash_state siphash_seed(const unsigned char secret[SIPHASH_SECRET_SIZE])
{
    uint64_t low = little_endian_64(secret), high = little_endian_64(secret + 8);
    return (siphash_state){.v0 = low ^ 0x736f6d6570736575U,
                           .v1 = high ^ 0x646f72616e646f6dU,
                           .v2 = low ^ 0x6c7967656e657261U,
                           .v3 = high ^ 0x7465646279746573U};
}

/* SipHash-c-d, where c is `rounds` and d is 2 more: 1 gives SipHash-1-3, and 2 SipHash-2-4. */
static ALWAYS_INLINE uint64_t siphash(const siphash_state *seed, const unsigned char *bytes,
                                      size_t size, unsigned rounds)
{
    siphash_state state = *seed;
    for (size_t done = 8; done <= size; done += 8)
        siphash_absorb(&state, little_endian_64(bytes + done - 8), rounds);
    uint64_t tail = size < 8 ? little_endian_short(bytes, size)
                             : little_endian_64(bytes + size - 8) >> 8 >> 8 * (7 - size % 8);
    siphash_absorb(&state, (uint64_t)size << 56 | tail, rounds);
    state.v2 ^= 0xff;
    siphash_round(&state);
    siphash_round(&state);
    for (unsigned round = 0; round < rounds; round++)
        siphash_round(&state);
    return state.v0 ^ state.v1 ^ state.v2 ^ state.v3;
}

#endif
