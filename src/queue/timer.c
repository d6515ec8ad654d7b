/* SPDX-License-Identifier: MIT */
/*
 * The calls on one timer. <lapse/detail/inline.h> has their common cases, and macros of the same
 * names, which is why some names here are in parentheses.
 */
#include "front.h"

static void do_nothing(lapse_queue *, lapse_timer *)
{
}

void lapse_timer_init(lapse_timer *timer, lapse_callback *callback)
{
    *timer = (lapse_timer){.callback = callback ? callback : do_nothing};
}

bool lapse_pending(const lapse_timer *timer)
{
    return timer->deadline != 0 || is_placed(timer);
}

lapse_tick lapse_deadline(const lapse_timer *timer)
{
    return lapse_pending(timer) ? timer->deadline : timer->place.idle.deadline;
}

void lapse_fire(lapse_queue *queue, lapse_timer *timer)
{
    timer->callback(queue, timer);
}

bool(lapse_stop)(lapse_queue *queue, lapse_timer *timer)
{
    lapse_check_owner(queue, timer);
    return lapse_stop_by_(queue, &queue->head, timer);
}

/* Starts a timer that is due at once, or never: the front keeps those itself. */
[[gnu::noinline]] static int start_in_front(lapse_queue *queue, lapse_timer *timer,
                                            lapse_tick deadline)
{
    lapse_stop(queue, timer);
    if (queue->back_end->reserve && !queue->back_end->reserve(queue))
        return LAPSE_ENOMEM;
    queue_admit(queue, timer, later(deadline, queue->head.now));
    list_append(timer->deadline == LAPSE_NEVER ? &queue->never : &queue->waiting, link_of(timer));
    return 0;
}

int(lapse_start_at)(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline)
{
    lapse_check_start(queue, timer);
    return LIKELY(lapse_is_ahead_(&queue->head, deadline))
               ? lapse_start_ahead_(queue, &queue->head, timer, deadline)
               : start_in_front(queue, timer, deadline);
}

int(lapse_start)(lapse_queue *queue, lapse_timer *timer, lapse_tick delay)
{
    return (lapse_start_at)(queue, timer, saturating_sum(queue->head.now, delay));
}

int(lapse_postpone_at)(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline)
{
    lapse_check_start(queue, timer);
    if (UNLIKELY(!queue->has_postponed) && queue->back_end->postpones_lazily) {
        queue->has_postponed = true;
        allow_lazy_postpones(queue);
    }
    return lapse_postpone_lazily_(&queue->head, timer, deadline)
               ? 0
               : (lapse_start_at)(queue, timer, deadline);
}

int(lapse_postpone)(lapse_queue *queue, lapse_timer *timer, lapse_tick delay)
{
    return (lapse_postpone_at)(queue, timer, saturating_sum(queue->head.now, delay));
}

int lapse_start_slack(lapse_queue *queue, lapse_timer *timer, lapse_tick delay, lapse_tick slack)
{
    lapse_tick first = saturating_sum(queue->head.now, delay);
    return (lapse_start_at)(queue, timer, roundest_tick(first, saturating_sum(first, slack)));
}

void lapse_move(lapse_queue *queue, lapse_timer *to, lapse_timer *from)
{
    if (to == from)
        return;
    if (!lapse_pending(from)) {
        *to = *from;
        return;
    }
    lapse_check_owner(queue, from);
    if (!queue->back_end->move || !queue->back_end->move(queue, to, from)) {
        *to = *from;
        link_of(to)->prev->next = link_of(to)->next->prev = link_of(to);
    }
    *from = (lapse_timer){.place.idle.deadline = to->deadline, .callback = to->callback};
}
