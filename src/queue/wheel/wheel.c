/* SPDX-License-Identifier: MIT */
/* The wheel as a back end. wheel.h is the first page. */
#include "wheel.h"

/* Timers that lapse_next reads in a slot to find the earliest, rather than waking to sort. */
constexpr unsigned PEEK_AT_MOST = 8;

/* Every operation begins here, so the rest of the wheel knows nothing of runs and the stage. */
static inline struct wheel *settled(lapse_queue *queue)
{
    struct wheel *wheel = wheel_of(queue);
    if (queue->head.run_deadline | wheel->staged)
        lapse_wheel_settle(queue);
    return wheel;
}

static bool wheel_collect(lapse_queue *queue, lapse_tick limit, size_t *budget)
{
    struct wheel *wheel = settled(queue);
    if (queue->deferring)
        lapse_wheel_file_at_once(wheel);
    if (wheel->height == 0) {
        lapse_wheel_scan(wheel, limit);
        return true;
    }
    return (queue->head.count <= WHEEL_DENSE && lapse_wheel_sweep(wheel, limit)) ||
           lapse_wheel_collect(wheel, limit, budget);
}

/* The earliest deadline in the slot that begins at `start`, or a time in it that is no later. */
static lapse_tick peek(lapse_link *slot, unsigned level, lapse_tick start)
{
    lapse_tick earliest = start | (((lapse_tick)1 << wheel_shift(level)) - 1);
    unsigned read = 0;
    for (lapse_link *link = slot->next; link != slot && earliest > start; link = link->next)
        earliest = read++ < PEEK_AT_MOST ? earlier(earliest, timer_of(link)->deadline) : start;
    return earliest;
}

static lapse_tick wheel_next(lapse_queue *queue)
{
    struct wheel *wheel = settled(queue);
    lapse_tick next = LAPSE_NEVER;
    for (lapse_link *link = wheel->few.next; link != &wheel->few; link = link->next)
        next = earlier(next, timer_of(link)->deadline);
    for (unsigned level = 0; level < wheel->height; level++) {
        for (lapse_tick start = wheel->first[level]; start != LAPSE_NEVER;
             start = wheel_close_first(wheel, level)) {
            lapse_link *slot = &wheel->slots[wheel_position(level, start >> wheel_shift(level))];
            if (list_empty(slot))
                continue;
            if (start < next)
                next = earlier(next, peek(slot, level, start));
            if (level > 0 && queue->head.count > WHEEL_CROWD)
                next = lapse_wheel_next_work(wheel, level, next);
            break;
        }
    }
    return next;
}

static void wheel_gather(lapse_queue *queue, lapse_link *list)
{
    struct wheel *wheel = settled(queue);
    lapse_wheel_file_at_once(wheel);
    list_move_all(list, &wheel->few);
    for (unsigned level = wheel->height; level-- > 0;) {
        for (lapse_tick start = wheel->first[level]; start != LAPSE_NEVER;
             start = wheel_close_first(wheel, level))
            list_move_all(list, &wheel->slots[wheel_position(level, start >> wheel_shift(level))]);
    }
}

/* Walks the `used` ones of a word's `slots` in lock step, so that their cache misses overlap. */
static bool visit_slots(lapse_link *slots, uint64_t used, lapse_visitor *visit, void *context)
{
    lapse_link *at[WHEEL_WORD];
    for (uint64_t rest = used; rest; rest &= rest - 1)
        prefetch_timer(at[lowest_bit(rest)] = slots[lowest_bit(rest)].next);
    while (used) {
        for (uint64_t rest = used; rest; rest &= rest - 1) {
            unsigned lane = lowest_bit(rest);
            lapse_link *link = at[lane];
            if (link == &slots[lane]) {
                used ^= (uint64_t)1 << lane;
                continue;
            }
            prefetch_timer(at[lane] = link->next);
            if (!visit(timer_of(link), context))
                return false;
        }
    }
    return true;
}

static bool wheel_visit(lapse_queue *queue, lapse_visitor *visit, void *context)
{
    struct wheel *wheel = settled(queue);
    for (size_t word = 0; word < wheel->height * (size_t)(WHEEL_SLOTS / WHEEL_WORD); word++)
        if (wheel->used[word] &&
            !visit_slots(&wheel->slots[word * WHEEL_WORD], wheel->used[word], visit, context))
            return false;
    return list_visit(&wheel->few, visit, context);
}

/* Once the stage does not name it, a timer is on a list like any other. */
static bool wheel_move(lapse_queue *queue, lapse_timer *, lapse_timer *)
{
    settled(queue);
    return false;
}

static bool wheel_reserve(lapse_queue *queue)
{
    lapse_wheel_file_at_once(settled(queue));
    return true;
}

static lapse_tick wheel_rest(lapse_queue *queue, size_t budget)
{
    struct wheel *wheel = settled(queue);
    if (wheel->height == 0)
        return wheel->few_from;
    if (UNLIKELY(queue->head.count <= WHEEL_FEW / 8)) {
        wheel_gather(queue, &wheel->few);
        wheel->height = 0;
        wheel->few_from = 0;
        lapse_wheel_choose_start(wheel);
        return 0;
    }

    lapse_tick quiet_until = LAPSE_NEVER;
    if (queue->head.count > WHEEL_CROWD)
        quiet_until = lapse_wheel_work_ahead(wheel, budget);
    lapse_wheel_choose_start(wheel);
    for (unsigned level = 0; level < wheel->height; level++)
        quiet_until = earlier(quiet_until, wheel->first[level]);
    return quiet_until;
}

static void wheel_init(lapse_queue *queue, size_t, resize_function *)
{
    struct wheel *wheel = wheel_of(queue);
    wheel->height = 0;
    wheel->staged = 0;
    wheel->scouted = wheel->few_from = 0;
    list_init(&wheel->few);
    lapse_wheel_choose_start(wheel);
    for (unsigned bit = 0; bit < sizeof wheel->level_of; bit++)
        wheel->level_of[bit] =
            (uint8_t)(bit < WHEEL_SLOT_BITS ? 0 : (bit - WHEEL_SLOT_BITS) / WHEEL_FAN_BITS + 1);
    for (unsigned level = 0; level < WHEEL_LEVELS; level++) {
        wheel->first[level] = LAPSE_NEVER;
        wheel->paced[level] = queue->head.now;
        wheel->used_words[level] = 0;
    }
    for (size_t i = 0; i < sizeof wheel->used / sizeof wheel->used[0]; i++)
        wheel->used[i] = 0;
    for (size_t i = 0; i < sizeof wheel->load / sizeof wheel->load[0]; i++)
        wheel->load[i] = 0;
}

const struct back_end lapse_wheel_back_end = {
    .size = sizeof(struct wheel),
    .postpones_lazily = true,
    .init = wheel_init,
    .collect = wheel_collect,
    .rest = wheel_rest,
    .next = wheel_next,
    .gather = wheel_gather,
    .visit = wheel_visit,
    .reserve = wheel_reserve,
    .move = wheel_move,
    .settle = lapse_wheel_settle,
};
