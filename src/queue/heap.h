/* SPDX-License-Identifier: MIT */
/*
 * The min-heap with lazy deletion.
 *
 * Entries hold the keys and move about; each names a cell, which stays put and points to the timer.
 * So sifting touches no timer, and a stop only blanks the cell: the timer may be freed at once, and
 * its entry is discarded when it reaches the top, or in a purge.
 *
 *     entries   [deadline, order, cell] ...    a heap by (deadline, order)
 *     cells     [timer] [blank] [free] ...     timer->place.heap.cell leads back here
 *
 * There is room for two entries per pending timer, wherever in the queue that timer is. So a
 * restart never allocates, and a purge always frees at least half of a full array.
 */
#ifndef LAPSE_QUEUE_HEAP_H
#define LAPSE_QUEUE_HEAP_H

#include "back_end.h"

/* Children per entry. Four halve the depth of two, and are still next to each other in memory. */
constexpr size_t HEAP_ARITY = 4;

struct heap_entry {
    lapse_tick deadline; /* earlier than the timer's own, if that has been postponed */
    uint64_t order;      /* of starting */
    size_t cell;
};

struct heap {
    lapse_queue queue;
    struct heap_entry *entries;
    lapse_timer **cells; /* NULL: a blank */
    size_t size;         /* entries in use, blanks among them */
    size_t blanks;
    size_t cells_used; /* the entries from `size` up to here name the free cells */
    size_t room;       /* pending timers that the arrays can serve */
    uint64_t starts;
    resize_function *resize; /* NULL in the caller's memory */
};

constexpr size_t HEAP_BYTES_PER_TIMER = 2 * (sizeof(struct heap_entry) + sizeof(lapse_timer *));

/* The length of both arrays. */
static inline size_t heap_capacity(size_t room)
{
    return 2 * room;
}

static inline struct heap *heap_of(lapse_queue *queue)
{
    return lapse_container_of(queue, struct heap, queue);
}

/* Whether a pending timer is in a heap's array. In a list, no timer follows itself. */
static inline bool heap_holds(lapse_timer *timer)
{
    return timer->place.heap.self == link_of(timer);
}

#endif
