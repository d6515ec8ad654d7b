/* SPDX-License-Identifier: MIT */
/* What the files of the front share. No back end includes it. */
#ifndef LAPSE_QUEUE_FRONT_H
#define LAPSE_QUEUE_FRONT_H

#include "back_end.h"

/* lapse_queue_init, for a back end that may allocate. */
lapse_queue *lapse_queue_set_up(void *memory, size_t size, lapse_kind kind, lapse_tick now,
                                resize_function *resize);

/* The callback of every periodic timer. */
lapse_callback lapse_end_period;

/* Makes the timer after `before` idle, and returns it. */
static inline lapse_timer *release_next(lapse_queue *queue, lapse_link *before)
{
    lapse_link *link = before->next;
    link_join(before, link->next);
    lapse_release_(&queue->head, timer_of(link));
    return timer_of(link);
}

/* A postpone during a clear has to take its timer off `leaving`, as a start does. */
static inline void allow_lazy_postpones(lapse_queue *queue)
{
    queue->head.lazy_before = queue->has_postponed && queue->clears == 0 ? LAPSE_NEVER : 0;
}

/* Each stops the program at a misuse. In a build that is not checked, they are nothing. */
#ifdef LAPSE_CHECKED
void lapse_check_start(lapse_queue *queue, lapse_timer *timer);
void lapse_check_owner(lapse_queue *queue, lapse_timer *timer);
void lapse_check_free(const lapse_queue *queue);
#else
#define lapse_check_start(queue, timer) ((void)0)
#define lapse_check_owner(queue, timer) ((void)0)
#define lapse_check_free(queue) ((void)0)
#endif

#endif
