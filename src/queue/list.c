/* SPDX-License-Identifier: MIT */
/* The unsorted list: timers in starting order. Each advance scans it, and sorts what is due. */
#include "list_queue.h"

#include <limits.h>

static int unsorted_start(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline)
{
    queue_admit(queue, timer, deadline);
    list_append(timers_of(queue), link_of(timer));
    return 0;
}

static void unsorted_init(lapse_queue *queue, size_t, resize_function *)
{
    list_init(timers_of(queue));
    queue->head.start = unsorted_start;
}

/* Merges two sorted runs, each chained by `next` and ended by NULL. Ties go to `older`. */
static lapse_link *merge_runs(lapse_link *older, lapse_link *newer)
{
    lapse_link *merged, **end = &merged;
    while (older && newer) {
        lapse_link **first =
            timer_of(newer)->deadline < timer_of(older)->deadline ? &newer : &older;
        *end = *first;
        end = &(*first)->next;
        *first = *end;
    }
    *end = older ? older : newer;
    return merged;
}

static bool unsorted_collect(lapse_queue *queue, lapse_tick limit, size_t *)
{
    /* A merge sort that counts in binary: runs[i] holds 2^i timers if bit i of `found` is set. */
    lapse_link *runs[sizeof(size_t) * CHAR_BIT], *timers = timers_of(queue);
    size_t found = 0;
    for (lapse_link *link = timers->next, *next; link != timers; link = next) {
        next = link->next;
        if (timer_of(link)->deadline > limit)
            continue;
        link_remove(link);
        link->next = nullptr;
        unsigned rank = 0;
        for (; found >> rank & 1; rank++)
            link = merge_runs(runs[rank], link);
        runs[rank] = link;
        found++;
    }

    lapse_link *sorted = nullptr;
    for (; found; found &= found - 1)
        sorted = merge_runs(runs[lowest_bit(found)], sorted);
    for (lapse_link *next; sorted; sorted = next) {
        next = sorted->next;
        list_append(&queue->due, sorted);
    }
    return true;
}

static lapse_tick unsorted_next(lapse_queue *queue)
{
    lapse_link *timers = timers_of(queue);
    lapse_tick next = LAPSE_NEVER;
    for (lapse_link *link = timers->next; link != timers; link = link->next)
        next = earlier(next, timer_of(link)->deadline);
    return next;
}

const struct back_end lapse_list_back_end = {
    .size = sizeof(struct list_queue),
    .postpones_lazily = true,
    .init = unsorted_init,
    .collect = unsorted_collect,
    .next = unsorted_next,
    .gather = list_queue_gather,
    .visit = list_queue_visit,
};
