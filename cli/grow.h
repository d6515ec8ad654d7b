/* SPDX-License-Identifier: MIT */
/* Arrays that grow by an eighth, so that little is spare. realloc remaps a large one: no copy. */
#ifndef CLI_GROW_H
#define CLI_GROW_H

#include <stdckdint.h>
#include <stdlib.h>

/* Returns the longer array. NULL: no memory, and nothing has changed. */
static inline void *grow(void *items, size_t *capacity, size_t item_size)
{
    size_t wanted = *capacity + *capacity / 8 + 4096, bytes;
    items = ckd_mul(&bytes, wanted, item_size) ? nullptr : realloc(items, bytes);
    if (items)
        *capacity = wanted;
    return items;
}

#endif
