/* SPDX-License-Identifier: MIT */
#include "bytes.h"

#include <stdlib.h>
#include <string.h>

char *lapse_bytes_add(byte_queue *queue, size_t size)
{
    if (queue->start + queue->size + size > queue->capacity) {
        size_t capacity = 2 * (queue->size + size);
        char *memory = malloc(capacity);
        if (!memory)
            return nullptr;
        memcpy(memory, bytes_front(queue), queue->size);
        free(queue->memory);
        *queue = (byte_queue){memory, 0, queue->size, capacity};
    }
    queue->size += size;
    return queue->memory + queue->start + queue->size - size;
}

void lapse_bytes_take(byte_queue *queue, size_t size)
{
    queue->start += size;
    queue->size -= size;
    if (queue->size == 0) {
        free(queue->memory);
        *queue = (byte_queue){};
    }
}
