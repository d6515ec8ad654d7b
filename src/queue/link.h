/* SPDX-License-Identifier: MIT */
/* Circular doubly linked lists of timers. A list is a link that belongs to no timer. */
#ifndef LAPSE_QUEUE_LINK_H
#define LAPSE_QUEUE_LINK_H

#include "../compiler.h"

#include <lapse/lapse.h>

typedef struct lapse_link lapse_link;

static inline lapse_link *link_of(lapse_timer *timer)
{
    return &timer->place.link;
}

static inline lapse_timer *timer_of(lapse_link *link)
{
    return lapse_container_of(link, lapse_timer, place.link);
}

/* Starts to load a timer, which may lie across two cache lines. */
static ALWAYS_INLINE void prefetch_timer(const lapse_link *link)
{
    prefetch(link);
    prefetch((const char *)link + sizeof(lapse_timer) - 1);
}

static inline void link_join(lapse_link *left, lapse_link *right)
{
    left->next = right;
    right->prev = left;
}

/* Takes `link` out of its list, and leaves its own members as they were. */
static inline void link_remove(lapse_link *link)
{
    lapse_unlink_(link);
}

static inline void list_init(lapse_link *list)
{
    link_join(list, list);
}

static inline bool list_empty(const lapse_link *list)
{
    return list->next == list;
}

/* Appends the chain from `first` to `last`, which is in no list. */
static inline void list_append_chain(lapse_link *list, lapse_link *first, lapse_link *last)
{
    link_join(list->prev, first);
    link_join(last, list);
}

static inline void list_append(lapse_link *list, lapse_link *link)
{
    list_append_chain(list, link, link);
}

static inline void list_prepend(lapse_link *list, lapse_link *link)
{
    link_join(link, list->next);
    link_join(list, link);
}

/* Moves `link` from its list to the end of `list`. */
static inline void list_move(lapse_link *list, lapse_link *link)
{
    link_remove(link);
    list_append(list, link);
}

/* Moves all of `from` to the end of `list`. */
static inline void list_move_all(lapse_link *list, lapse_link *from)
{
    if (list_empty(from))
        return;
    list_append_chain(list, from->next, from->prev);
    list_init(from);
}

static inline bool list_visit(lapse_link *list, lapse_visitor *visit, void *context)
{
    for (lapse_link *link = list->next; link != list; link = link->next)
        if (!visit(timer_of(link), context))
            return false;
    return true;
}

/*
 * Moves the leading timers of `from` that are due by `limit` to the end of `list`, and takes their
 * number off `*budget`. Returns false if the budget ran out first.
 */
static inline bool list_move_due(lapse_link *list, lapse_link *from, lapse_tick limit,
                                 size_t *budget)
{
    for (; !list_empty(from) && timer_of(from->next)->deadline <= limit; --*budget) {
        if (*budget == 0)
            return false;
        list_move(list, from->next);
    }
    return true;
}

#endif
