/* SPDX-License-Identifier: MIT */
/* The checks of a build with LAPSE_CHECKED. */
#include "front.h"

#ifdef LAPSE_CHECKED

#if __STDC_HOSTED__
#include <stdio.h>
#include <stdlib.h>
#endif

/* Neighbours that a check follows each way. Without a bound, equal deadlines would cost O(n). */
constexpr unsigned WALK_AT_MOST = 128;

static void require(bool condition, [[maybe_unused]] const char *misuse,
                    [[maybe_unused]] const void *what)
{
    if (condition)
        return;
#if __STDC_HOSTED__
    fprintf(stderr, "lapse: %s (at %p)\n", misuse, what);
    abort();
#else
    __builtin_trap();
#endif
}

static bool is_within(const lapse_queue *queue, const lapse_link *link)
{
    return (uintptr_t)link - (uintptr_t)queue < queue->back_end->size;
}

/* A list's own link lies within its queue. True also if the list is too long to tell. */
static bool may_be_listed_in(const lapse_queue *queue, const lapse_link *link)
{
    const lapse_link *ahead = link, *behind = link;
    for (unsigned step = 0; step < WALK_AT_MOST; step++) {
        ahead = ahead->next;
        behind = behind->prev;
        if (is_within(queue, ahead) || is_within(queue, behind))
            return true;
        if (ahead == behind || ahead->next == behind)
            return false;
    }
    return true;
}

void lapse_check_owner(lapse_queue *queue, lapse_timer *timer)
{
    static const char foreign[] = "a pending timer was passed to a queue that is not its own";
    lapse_link *link = link_of(timer);
    if (!lapse_pending(timer) ||
        (queue->back_end->move && queue->back_end->move(queue, timer, timer)))
        return;
    require(is_placed(timer) && link->next != link && queue->head.count > 0, foreign, timer);
    require(link->next->prev == link && link->prev->next == link,
            "a pending timer, or its neighbour, was moved, copied or freed; see lapse_move", timer);
    require(may_be_listed_in(queue, link), foreign, timer);
}

void lapse_check_start(lapse_queue *queue, lapse_timer *timer)
{
    require(timer->callback, "a timer was started before lapse_timer_init", timer);
    require(timer->callback != lapse_end_period ||
                lapse_container_of(timer, lapse_periodic, timer)->period > 0,
            "a periodic timer has no period; start it with lapse_periodic_start", timer);
    lapse_check_owner(queue, timer);
}

void lapse_check_free(const lapse_queue *queue)
{
    require(!queue->calling_back,
            "a queue was freed in its own callback, or after a longjmp with no lapse_recover",
            queue);
}

#endif
