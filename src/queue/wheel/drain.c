/* SPDX-License-Identifier: MIT */
/*
 * Moving the wheel's timers down a level: how, in lock step, and when, ahead of need.
 *
 * A crowded group drains evenly while the cursor crosses the group before it, so a caller that
 * ticks never meets a whole cascade. Progress is counted in steps: slots of the level below.
 */
#include "wheel.h"

constexpr lapse_tick STEPS_PER_GROUP = WHEEL_LANES << WHEEL_FAN_BITS;
/* A share smaller than a few rounds of the lanes spends its time in starting up. */
constexpr uint32_t SHARE_AT_LEAST = (WHEEL_CROWD + 1) / 2;
/* A share that is worth waking a sleeping caller for: some tens of microseconds of work. */
constexpr uint32_t SHARE_TO_WAKE = 8 * WHEEL_CROWD;

/* Those of `lanes` that hold a timer. */
static uint64_t occupied(const lapse_link *slots, uint64_t lanes)
{
    for (uint64_t rest = lanes; rest; rest &= rest - 1) {
        unsigned lane = lowest_bit(rest);
        lanes ^= (uint64_t)list_empty(&slots[lane]) << lane;
    }
    return lanes;
}

size_t lapse_wheel_drain(struct wheel *wheel, unsigned level, lapse_tick number, uint64_t lanes,
                         size_t budget)
{
    size_t position = wheel_position(level, number), moved = 0;
    lapse_link *slots = &wheel->slots[position];

    /* Each round takes one timer from every lane, and prefetches the one that it will take next. */
    uint64_t busy = occupied(slots, lanes);
    while (busy && moved < budget) {
        for (uint64_t rest = busy; rest; rest &= rest - 1, moved++) {
            unsigned lane = lowest_bit(rest);
            lapse_link *slot = &slots[lane], *link = slot->prev;
            slot->prev = link->prev;
            prefetch_timer(link->prev);
            busy ^= (uint64_t)(link->prev == slot) << lane;

            lapse_tick deadline = timer_of(link)->deadline;
            if (deadline >> wheel_shift(level) == number + lane)
                wheel_lower(wheel, level - 1, timer_of(link));
            else
                wheel_insert_dense(wheel, timer_of(link), deadline);
        }
    }
    /* Closing a list on every round would have waited for the timer just prefetched. */
    for (uint64_t rest = busy; rest; rest &= rest - 1)
        slots[lowest_bit(rest)].prev->next = &slots[lowest_bit(rest)];

    wheel->used[position / WHEEL_WORD] ^= (lanes ^ busy) << position % WHEEL_WORD;
    uint32_t *load = &wheel->load[position / WHEEL_LANES];
    *load = wheel_lanes(wheel, position) ? *load - (uint32_t)fewer(*load, moved) : 0;
    wheel->first[level] = wheel_seek(wheel, level, wheel->first[level] >> wheel_shift(level));
    return moved;
}

/* The timers in the group that starts at slot `number`, at most. */
static uint32_t group_load(const struct wheel *wheel, unsigned level, lapse_tick number)
{
    uint32_t load = wheel->load[wheel_position(level, number) / WHEEL_LANES];
    return (uint32_t)fewer(load, wheel->queue.head.count);
}

/* The number of the first slot of the group after the one that holds `time`. */
static lapse_tick group_after(unsigned level, lapse_tick time)
{
    return (time >> wheel_shift(level) | (WHEEL_LANES - 1)) + 1;
}

/* The steps from `time`, or from when it may first drain, to the group at slot `number`. */
static uint32_t steps_left(unsigned level, lapse_tick number, lapse_tick time)
{
    lapse_tick steps = (number << WHEEL_FAN_BITS) - (time >> wheel_shift(level - 1));
    return (uint32_t)earlier(steps, STEPS_PER_GROUP);
}

/* When `share` of the `load` timers in the group at slot `number` will be owed. */
static lapse_tick time_owed(const struct wheel *wheel, unsigned level, lapse_tick number,
                            uint32_t load, uint32_t share)
{
    uint32_t steps = steps_left(level, number, wheel->paced[level]);
    steps -= (uint32_t)fewer(steps, steps * share / load + 1);
    return ((number << WHEEL_FAN_BITS) - steps) << wheel_shift(level - 1);
}

/* Drains the share that the group at slot `number` owes, if any. Returns when to look again. */
static lapse_tick pace(struct wheel *wheel, unsigned level, lapse_tick number, size_t *budget)
{
    uint32_t load = group_load(wheel, level, number);
    uint64_t lanes = wheel_lanes(wheel, wheel_position(level, number));
    if (load <= WHEEL_CROWD || !lanes)
        return number << wheel_shift(level);
    lapse_tick owed_at = time_owed(wheel, level, number, load, SHARE_AT_LEAST);
    if (owed_at > wheel->queue.cursor || *budget == 0)
        return owed_at;

    uint32_t before = steps_left(level, number, wheel->paced[level]);
    uint64_t owed =
        (uint64_t)load * (before - steps_left(level, number, wheel->queue.cursor)) / before;
    wheel->paced[level] = wheel->queue.cursor;
    *budget -= fewer(*budget,
                     lapse_wheel_drain(wheel, level, number, lanes, fewer((size_t)owed, *budget)));
    return 0;
}

lapse_tick lapse_wheel_work_ahead(struct wheel *wheel, size_t budget)
{
    lapse_tick quiet_until = LAPSE_NEVER;
    for (unsigned level = 1; level < wheel->height; level++)
        quiet_until = earlier(quiet_until,
                              pace(wheel, level, group_after(level, wheel->queue.cursor), &budget));
    return quiet_until;
}

/* Whether a group holds a timer for each lane. Its load may be all timers that have stopped. */
static bool fills_a_round(const struct wheel *wheel, size_t position)
{
    size_t seen = 0;
    for (uint64_t rest = wheel_lanes(wheel, position); rest; rest &= rest - 1) {
        const lapse_link *slot = &wheel->slots[position + lowest_bit(rest)];
        for (const lapse_link *link = slot->next; link != slot; link = link->next) {
            if (++seen > WHEEL_LANES)
                return true;
        }
    }
    return false;
}

lapse_tick lapse_wheel_next_work(const struct wheel *wheel, unsigned level, lapse_tick next)
{
    /* The first slot causes a wake-up before any group past its own and the next may drain. */
    lapse_tick cursor = wheel->queue.cursor, second = group_after(level, wheel->first[level]);
    for (lapse_tick number = second - WHEEL_LANES; number <= second; number += WHEEL_LANES) {
        uint32_t load = group_load(wheel, level, number);
        if (load <= SHARE_TO_WAKE || number - (cursor >> wheel_shift(level)) - 1 >= WHEEL_SLOTS)
            continue;
        lapse_tick owed_at =
            later(time_owed(wheel, level, number, load, SHARE_TO_WAKE), cursor + 1);
        if (owed_at < next && fills_a_round(wheel, wheel_position(level, number)))
            next = owed_at;
    }
    return next;
}
