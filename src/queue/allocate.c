/* SPDX-License-Identifier: MIT */
/* All of the queue's allocation. No other file calls this one, so firmware can leave it out. */
#include "front.h"

#include <stdlib.h>

static void *resize_block(void *block, size_t size)
{
    if (size > 0)
        return realloc(block, size);
    free(block);
    return nullptr;
}

lapse_queue *lapse_queue_new(lapse_kind kind, lapse_tick now)
{
    size_t size = lapse_queue_size(kind, 0);
    void *allocation = size ? malloc(size) : nullptr;
    if (!allocation)
        return nullptr;
    lapse_queue *queue = lapse_queue_set_up(allocation, size, kind, now, resize_block);
    queue->allocation = allocation;
    return queue;
}

void lapse_queue_free(lapse_queue *queue)
{
    if (!queue || !queue->allocation)
        return;
    lapse_check_free(queue);
    if (queue->back_end->free)
        queue->back_end->free(queue);
    free(queue->allocation);
}
