/* SPDX-License-Identifier: MIT */
/* The sorted list: timers in firing order. It searches from the tail, so equal delays cost O(1). */
#include "list_queue.h"

static int sorted_start(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline)
{
    queue_admit(queue, timer, deadline);
    lapse_link *timers = timers_of(queue), *before = timers->prev;
    while (before != timers && timer_of(before)->deadline > deadline)
        before = before->prev;
    list_prepend(before, link_of(timer));
    return 0;
}

static void sorted_init(lapse_queue *queue, size_t, resize_function *)
{
    list_init(timers_of(queue));
    queue->head.start = sorted_start;
}

static bool sorted_collect(lapse_queue *queue, lapse_tick limit, size_t *budget)
{
    return list_move_due(&queue->due, timers_of(queue), limit, budget);
}

static lapse_tick sorted_next(lapse_queue *queue)
{
    lapse_link *timers = timers_of(queue);
    return list_empty(timers) ? LAPSE_NEVER : timer_of(timers->next)->deadline;
}

const struct back_end lapse_sorted_list_back_end = {
    .size = sizeof(struct list_queue),
    .init = sorted_init,
    .collect = sorted_collect,
    .next = sorted_next,
    .gather = list_queue_gather,
    .visit = list_queue_visit,
};
