/* SPDX-License-Identifier: MIT */
/*
 * Collecting any number of timers from the wheel, in order.
 *
 * The cursor jumps from one used slot to the next, whichever level has it, so idle time is free.
 */
#include "wheel.h"

/* Timers that one scouting walk loads: few enough to stay in the second-level cache. */
constexpr size_t SCOUT_AT_MOST = 4096;

/*
 * Walks the next slots of a group on level 0 in lock step, each from both ends, so that firing
 * finds its timers in cache. The longer the lists, the fewer it takes.
 */
[[gnu::noinline]] static void scout(struct wheel *wheel, lapse_tick tick)
{
    size_t position = wheel_position(0, tick);
    uint32_t *load = &wheel->load[position / WHEEL_LANES];
    size_t left = WHEEL_LANES - position % WHEEL_LANES, length = *load / left + 1;
    size_t lanes = fewer(left, SCOUT_AT_MOST / length + 1);
    *load -= (uint32_t)fewer(*load, lanes * length);
    wheel->scouted = tick + (lanes - 1);

    const lapse_link *head[WHEEL_LANES], *tail[WHEEL_LANES];
    for (size_t lane = 0; lane < lanes; lane++)
        head[lane] = tail[lane] = &wheel->slots[position + lane];
    uint64_t busy = wheel_lanes(wheel, position) & (((uint64_t)1 << lanes) - 1);
    for (size_t seen = 0; busy && seen < SCOUT_AT_MOST;) {
        for (uint64_t rest = busy; rest; rest &= rest - 1, seen += 2) {
            unsigned lane = lowest_bit(rest);
            const lapse_link *next = head[lane]->next, *prev = tail[lane]->prev;
            prefetch_timer(next);
            prefetch_timer(prev);
            busy ^= (uint64_t)((next == prev) | (next == tail[lane])) << lane;
            head[lane] = next;
            tail[lane] = prev;
        }
    }
}

/* Collects from level 0, up to `last`. Returns what is left of `budget`. */
static inline size_t collect_ticks(struct wheel *wheel, lapse_tick last, size_t budget)
{
    for (lapse_tick tick = wheel->first[0]; tick <= last; tick = wheel_close_first(wheel, 0)) {
        size_t position = wheel_position(0, tick);
        uint32_t *load = &wheel->load[position / WHEEL_LANES];
        if (UNLIKELY(budget == 0))
            return 0;
        if (tick > wheel->scouted) {
            if (*load <= WHEEL_LANES || wheel->queue.head.count <= WHEEL_MANY)
                *load = 0;
            else if (list_empty(&wheel->queue.due))
                scout(wheel, tick);
            else
                return 0; /* fire what was scouted last, while it is still in cache */
        }

        lapse_link *slot = &wheel->slots[position];
        if (!wheel->queue.has_postponed) {
            budget -= !list_empty(slot);
            list_move_all(&wheel->queue.due, slot);
            continue;
        }
        for (lapse_link *link = slot->next, *next; link != slot; link = next, budget--) {
            if (UNLIKELY(budget == 0)) {
                link_join(slot, link);
                return 0;
            }
            next = link->next;
            /* One that is refiled on a higher level is due after every tick of this one. */
            if (LIKELY(timer_of(link)->deadline == tick))
                list_append(&wheel->queue.due, link);
            else
                lapse_wheel_insert(wheel, timer_of(link), timer_of(link)->deadline);
        }
    }
    return budget;
}

/* Drains the first group of an upper level. Returns what is left of `budget`. */
static inline size_t drain_first(struct wheel *wheel, unsigned level, size_t budget)
{
    lapse_tick number = wheel->first[level] >> wheel_shift(level);
    uint64_t lanes = wheel_lanes(wheel, wheel_position(level, number));
    return budget - fewer(lapse_wheel_drain(wheel, level, number, lanes, budget), budget);
}

bool lapse_wheel_collect(struct wheel *wheel, lapse_tick limit, size_t *budget)
{
    for (;;) {
        /* The level whose slot starts first; on a tie the higher, which has the older timers. */
        lapse_tick first = wheel->first[0], second = LAPSE_NEVER;
        unsigned level = 0;
        for (unsigned upper = 1; upper < wheel->height; upper++) {
            second = earlier(second, later(first, wheel->first[upper]));
            level = wheel->first[upper] <= first ? upper : level;
            first = earlier(first, wheel->first[upper]);
        }
        if (first > limit)
            break;
        if (*budget == 0)
            return false;
        wheel->queue.cursor = first - 1;
        *budget = level == 0 ? collect_ticks(wheel, earlier(limit, second - 1), *budget)
                             : drain_first(wheel, level, *budget);
    }
    return true;
}
