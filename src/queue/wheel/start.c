/* SPDX-License-Identifier: MIT */
/* The ways to start a timer on the wheel, which wheel.h explains. */
#include "wheel.h"

/* Once in this many starts in a group, the wheel asks whether another way would be quicker. */
constexpr uint32_t REVIEW_EVERY = WHEEL_CROWD > 1 ? 256 : 2;
/* Timers in a row with one deadline that begin a run. */
constexpr unsigned RUN_AT_LEAST = WHEEL_CROWD > 1 ? 8 : 2;
/* A stop that finds fewer starts staged shows that staging does not pay for now. */
constexpr size_t STAGE_AT_LEAST = 4;

[[gnu::noinline]] int lapse_wheel_insert(struct wheel *wheel, lapse_timer *timer,
                                         lapse_tick deadline)
{
    wheel_insert(wheel, timer, deadline);
    return 0;
}

/* ---- A few timers ---- */

[[gnu::noinline]] static int file_the_few(struct wheel *wheel)
{
    wheel->height = 1;
    for (lapse_link *link = wheel->few.next, *next; link != &wheel->few; link = next) {
        next = link->next;
        lapse_wheel_insert(wheel, timer_of(link), timer_of(link)->deadline);
    }
    list_init(&wheel->few);
    lapse_wheel_choose_start(wheel);
    return 0;
}

static int start_among_few(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline)
{
    struct wheel *wheel = wheel_of(queue);
    queue_admit(queue, timer, deadline);
    list_append(&wheel->few, link_of(timer));
    wheel->few_from = earlier(wheel->few_from, deadline);
    return UNLIKELY(queue->head.count > WHEEL_FEW) ? file_the_few(wheel) : 0;
}

/* ---- Filing at once ---- */

static void end_run(struct wheel *wheel)
{
    struct lapse_head_ *head = &wheel->queue.head;
    if (head->run_deadline)
        wheel->load[(size_t)(head->run_list - wheel->slots) / WHEEL_LANES] +=
            (uint32_t)head->run_length;
    head->run_deadline = 0;
}

static bool ends_with_a_run(lapse_link *slot, lapse_tick deadline)
{
    lapse_link *link = slot->prev;
    for (unsigned seen = 0; seen < RUN_AT_LEAST; seen++, link = link->prev)
        if (link == slot || timer_of(link)->deadline != deadline)
            return false;
    return true;
}

static int start_dense(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline);

/* A timer has just joined `slot`, in a group that is crowded. */
[[gnu::noinline]] static int review(struct wheel *wheel, lapse_link *slot, lapse_tick deadline)
{
    struct lapse_head_ *head = &wheel->queue.head;
    end_run(wheel);
    head->start = start_dense;
    if (ends_with_a_run(slot, deadline)) {
        head->run_deadline = deadline;
        head->run_list = slot;
        head->run_length = 0;
    } else if (head->count > WHEEL_MANY) {
        lapse_wheel_choose_start(wheel);
    }
    return 0;
}

static ALWAYS_INLINE int end_start(struct wheel *wheel, size_t position, lapse_tick deadline)
{
    return LIKELY(wheel->load[position / WHEEL_LANES] % REVIEW_EVERY)
               ? 0
               : review(wheel, &wheel->slots[position], deadline);
}

static int start_sparse(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline)
{
    struct wheel *wheel = wheel_of(queue);
    queue_admit(queue, timer, deadline);
    return end_start(wheel, wheel_insert(wheel, timer, deadline), deadline);
}

static int start_dense(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline)
{
    struct wheel *wheel = wheel_of(queue);
    queue_admit(queue, timer, deadline);
    size_t position = wheel_position_for(wheel, deadline);
    if (UNLIKELY(!wheel_is_used(wheel, position)))
        return lapse_wheel_insert(wheel, timer, deadline);
    wheel_append(wheel, position, timer);
    return end_start(wheel, position, deadline);
}

/* ---- Staging ---- */

[[gnu::noinline]] static int file_staged(struct wheel *wheel)
{
    size_t count = wheel->staged;
    for (size_t i = 0; i < count; i++) {
        if (is_placed(wheel->stage[i])) {
            prefetch(link_of(wheel->stage[i])->prev);
            prefetch(link_of(wheel->stage[i])->next);
        }
    }
    for (size_t i = 0; i < count; i++) {
        lapse_timer *timer = wheel->stage[i];
        queue_admit(&wheel->queue, timer, timer->deadline);
        wheel_insert_dense(wheel, timer, timer->deadline);
    }
    wheel->staged = 0;
    return 0;
}

static int start_staged(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline)
{
    struct wheel *wheel = wheel_of(queue);
    prefetch(timer); /* its links may be on the cache line before its deadline */
    timer->deadline = deadline;
    if (UNLIKELY(queue->quiet_until)) /* a store would take one more place in the processor */
        queue_stir(queue);
    wheel->stage[wheel->staged++] = timer;
    return UNLIKELY(wheel->staged == WHEEL_STAGE) ? file_staged(wheel) : 0;
}

void lapse_wheel_file_at_once(struct wheel *wheel)
{
    wheel->queue.head.start = wheel->height == 0                      ? start_among_few
                              : wheel->queue.head.count > WHEEL_DENSE ? start_dense
                                                                      : start_sparse;
    wheel->queue.head.stop = nullptr;
    wheel->queue.deferring = nullptr;
}

/* The caller may free the timer at once, so the stage must not name it. */
static bool stop_while_staging(lapse_queue *queue, lapse_timer *timer)
{
    struct wheel *wheel = wheel_of(queue);
    if (wheel->staged < STAGE_AT_LEAST)
        lapse_wheel_file_at_once(wheel);
    file_staged(wheel);
    return lapse_stop_listed_(&queue->head, timer);
}

void lapse_wheel_choose_start(struct wheel *wheel)
{
    lapse_queue *queue = &wheel->queue;
    lapse_wheel_file_at_once(wheel);
    if (queue->head.count > WHEEL_MANY && wheel->height > 0 && queue_may_defer(queue)) {
        queue->head.start = start_staged;
        queue->head.stop = stop_while_staging;
        queue->deferring = queue;
    }
}

void lapse_wheel_settle(lapse_queue *queue)
{
    end_run(wheel_of(queue));
    file_staged(wheel_of(queue));
}
