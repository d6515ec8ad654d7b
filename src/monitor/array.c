/* SPDX-License-Identifier: MIT */
#include "array.h"

#include "../system/system.h"
#include "../ticks.h"

#include <stdlib.h>

bool lapse_array_reserve(stable_array *array, uint32_t number, size_t item_size)
{
    unsigned chunk = highest_bit(number + 1);
    if (chunk >= ARRAY_CHUNKS)
        return false;
    if (array->chunks[chunk])
        return true;
    if (item_size > SIZE_MAX / 2 >> chunk)
        return false;

    /* Aligned by hand, since Windows has no aligned_alloc. */
    size_t size = item_size << chunk;
    size_t alignment = size >= HUGE_PAGE_SIZE ? HUGE_PAGE_SIZE : CACHE_LINE_SIZE;
    unsigned char *block = malloc(size + alignment - 1);
    if (!block)
        return false;
    array->blocks[chunk] = block;
    array->chunks[chunk] = block + padding_for(block, alignment);
    if (alignment == HUGE_PAGE_SIZE)
        lapse_system_use_huge_pages(array->chunks[chunk], size);
    return true;
}

void lapse_array_free(stable_array *array)
{
    for (size_t chunk = 0; chunk < ARRAY_CHUNKS; chunk++)
        free(array->blocks[chunk]);
}
