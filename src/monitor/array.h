/* SPDX-License-Identifier: MIT */
/*
 * An array that grows without moving: each chunk holds twice as many items as the one before.
 * Growth copies nothing and touches nothing, so it causes no pause, and the unused end of the last
 * chunk costs only addresses. All zeros is an empty array. Every call on one array passes the same
 * item size, which the compiler then folds into the indexing.
 */
#ifndef LAPSE_MONITOR_ARRAY_H
#define LAPSE_MONITOR_ARRAY_H

#include "../compiler.h"

#include <stddef.h>
#include <stdint.h>

constexpr unsigned ARRAY_CHUNKS = 30;

typedef struct {
    unsigned char *chunks[ARRAY_CHUNKS]; /* chunk n holds 2^n items, from number 2^n - 1 */
    void *blocks[ARRAY_CHUNKS];          /* the same before alignment, to free */
} stable_array;

/* Makes room for item `number`. Items start undefined, in chunks aligned to a cache line. */
bool lapse_array_reserve(stable_array *array, uint32_t number, size_t item_size);

void lapse_array_free(stable_array *array);

static ALWAYS_INLINE void *array_item(const stable_array *array, uint32_t number, size_t item_size)
{
    unsigned chunk = highest_bit(number + 1);
    return array->chunks[chunk] + (size_t)((number + 1) ^ (uint32_t)1 << chunk) * item_size;
}

#endif
