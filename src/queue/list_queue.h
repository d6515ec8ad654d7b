/* SPDX-License-Identifier: MIT */
/* What the sorted and the unsorted back end share: a queue with one list. */
#ifndef LAPSE_QUEUE_LIST_QUEUE_H
#define LAPSE_QUEUE_LIST_QUEUE_H

#include "back_end.h"

struct list_queue {
    lapse_queue queue;
    lapse_link timers;
};

static inline lapse_link *timers_of(lapse_queue *queue)
{
    return &lapse_container_of(queue, struct list_queue, queue)->timers;
}

static inline void list_queue_gather(lapse_queue *queue, lapse_link *list)
{
    list_move_all(list, timers_of(queue));
}

static inline bool list_queue_visit(lapse_queue *queue, lapse_visitor *visit, void *context)
{
    return list_visit(timers_of(queue), visit, context);
}

#endif
