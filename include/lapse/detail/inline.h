/* SPDX-License-Identifier: MIT */
/*
 * The common cases of a start, a postpone and a stop, inlined into the caller. Nothing here is for
 * programs to name. Each call is also a function of the library: take its address, or write its
 * name in parentheses, to get that.
 */
#ifndef LAPSE_DETAIL_INLINE_H
#define LAPSE_DETAIL_INLINE_H

#include "../lapse.h"

/*
 * The start of every queue. Programs are compiled against it, so its layout and meaning are frozen
 * for as long as the SONAME is. So are a timer's states: with a `deadline` after `now` it is
 * pending, and it is on a list if its `link.next` is not NULL.
 */
struct lapse_head_ {
    lapse_tick now;
    size_t count; /* of the timers that are on lists, or in a heap */

    /* A future deadline may be moved later, to before this, by storing it in the timer. */
    lapse_tick lazy_before;

    /* A start for `run_deadline` may append to `run_list`, and add 1 to `run_length`. */
    lapse_tick run_deadline;
    struct lapse_link *run_list;
    size_t run_length;

    /* Starts a timer whose deadline is after `now` and short of LAPSE_NEVER. */
    int (*start)(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline);

    /* Does lapse_stop. NULL: a timer is pending only if it is on a list. */
    bool (*stop)(lapse_queue *queue, lapse_timer *timer);
};

#ifdef __cplusplus
#define LAPSE_HEAD_(queue) reinterpret_cast<struct lapse_head_ *>(queue)
#else
#define LAPSE_HEAD_(queue) ((struct lapse_head_ *)(void *)(queue))
#endif

static inline void lapse_unlink_(struct lapse_link *link)
{
    struct lapse_link *next = link->next, *prev = link->prev;
    prev->next = next;
    next->prev = prev;
}

static inline bool lapse_is_ahead_(const struct lapse_head_ *head, lapse_tick deadline)
{
    return deadline > head->now && deadline != LAPSE_NEVER;
}

/* The deadline is ahead. */
static inline int lapse_start_ahead_(lapse_queue *queue, struct lapse_head_ *head,
                                     lapse_timer *timer, lapse_tick deadline)
{
    struct lapse_link *link = &timer->place.link, *list, *last;
    if (deadline != head->run_deadline)
        return head->start(queue, timer, deadline);
    if (link->next)
        lapse_unlink_(link);
    else
        head->count++;
    head->run_length++;
    timer->deadline = deadline;
    list = head->run_list;
    last = list->prev;
    link->next = list;
    link->prev = last;
    last->next = list->prev = link;
    return 0;
}

/* Returns whether it could. A deadline that has wrapped is in the past, so it cannot. */
static inline bool lapse_postpone_lazily_(const struct lapse_head_ *head, lapse_timer *timer,
                                          lapse_tick deadline)
{
    if (deadline >= head->lazy_before || timer->deadline <= head->now || timer->deadline > deadline)
        return false;
    timer->deadline = deadline;
    return true;
}

/* An idle timer keeps its last deadline in place of its links. */
static inline void lapse_release_(struct lapse_head_ *head, lapse_timer *timer)
{
    timer->place.idle.none = 0;
    timer->place.idle.deadline = timer->deadline;
    timer->deadline = 0;
    head->count--;
}

static inline bool lapse_stop_listed_(struct lapse_head_ *head, lapse_timer *timer)
{
    if (!timer->place.link.next)
        return false;
    lapse_unlink_(&timer->place.link);
    lapse_release_(head, timer);
    return true;
}

static inline bool lapse_stop_by_(lapse_queue *queue, struct lapse_head_ *head, lapse_timer *timer)
{
    return head->stop ? head->stop(queue, timer) : lapse_stop_listed_(head, timer);
}

static inline int lapse_start_(lapse_queue *queue, lapse_timer *timer, lapse_tick delay)
{
    struct lapse_head_ *head = LAPSE_HEAD_(queue);
    return lapse_is_ahead_(head, head->now + delay)
               ? lapse_start_ahead_(queue, head, timer, head->now + delay)
               : lapse_start(queue, timer, delay);
}

static inline int lapse_start_at_(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline)
{
    struct lapse_head_ *head = LAPSE_HEAD_(queue);
    return lapse_is_ahead_(head, deadline) ? lapse_start_ahead_(queue, head, timer, deadline)
                                           : lapse_start_at(queue, timer, deadline);
}

static inline int lapse_postpone_(lapse_queue *queue, lapse_timer *timer, lapse_tick delay)
{
    const struct lapse_head_ *head = LAPSE_HEAD_(queue);
    return lapse_postpone_lazily_(head, timer, head->now + delay)
               ? 0
               : lapse_postpone(queue, timer, delay);
}

static inline int lapse_postpone_at_(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline)
{
    return lapse_postpone_lazily_(LAPSE_HEAD_(queue), timer, deadline)
               ? 0
               : lapse_postpone_at(queue, timer, deadline);
}

static inline bool lapse_stop_(lapse_queue *queue, lapse_timer *timer)
{
    return lapse_stop_by_(queue, LAPSE_HEAD_(queue), timer);
}

#define lapse_start(...) lapse_start_(__VA_ARGS__)
#define lapse_start_at(...) lapse_start_at_(__VA_ARGS__)
#define lapse_postpone(...) lapse_postpone_(__VA_ARGS__)
#define lapse_postpone_at(...) lapse_postpone_at_(__VA_ARGS__)
#define lapse_stop(...) lapse_stop_(__VA_ARGS__)

/* In C++, a call that runs callbacks recovers by itself if an exception passes through it. */
#ifdef __cplusplus
extern "C++" {

template <class Object, class Call>
inline auto lapse_guard_(Object *object, void (*recover)(Object *), Call call) -> decltype(call())
{
    struct guard {
        Object *object;
        void (*recover)(Object *);
        ~guard()
        {
            if (recover)
                recover(object);
        }
    } on_exit = {object, recover};
    auto result = call();
    on_exit.recover = nullptr;
    return result;
}

inline size_t lapse_advance_(lapse_queue *queue, lapse_tick now)
{
    return lapse_guard_(queue, lapse_recover, [=] { return lapse_advance(queue, now); });
}

inline bool lapse_advance_some_(lapse_queue *queue, lapse_tick now, size_t budget)
{
    return lapse_guard_(queue, lapse_recover,
                        [=] { return lapse_advance_some(queue, now, budget); });
}

inline size_t lapse_clear_(lapse_queue *queue, lapse_callback *release)
{
    return lapse_guard_(queue, lapse_recover, [=] { return lapse_clear(queue, release); });
}
}

#define lapse_advance(...) lapse_advance_(__VA_ARGS__)
#define lapse_advance_some(...) lapse_advance_some_(__VA_ARGS__)
#define lapse_clear(...) lapse_clear_(__VA_ARGS__)
#endif

#endif
