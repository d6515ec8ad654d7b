/* SPDX-License-Identifier: MIT */
/*
 * Collecting a handful of timers from the wheel. They are in cache, so what costs is mispredicted
 * branches. Rather than bring each down the levels in order, this takes them as they lie, and sorts
 * them by counting. Each loop has no branch but its own.
 */
#include "wheel.h"

/* Sorting by counting is quadratic: past 32 timers, going down the levels is quicker. */
constexpr unsigned HANDFUL_BITS = 5;
constexpr size_t HANDFUL = 1 << HANDFUL_BITS;
/* A sort key is a time and an index in an int32_t, so that a vector compares several. */
constexpr unsigned KEY_TIME_BITS = 31 - HANDFUL_BITS;

/* An insertion sort, for timers that are nearly in order. All after `limit` count as equal. */
[[gnu::noinline]] static void sort_exactly(lapse_link **links, size_t count, lapse_tick limit)
{
    for (size_t i = 1; i < count; i++) {
        lapse_link *link = links[i];
        lapse_tick deadline = timer_of(link)->deadline;
        size_t hole = i;
        for (; hole > 0 && deadline <= limit && timer_of(links[hole - 1])->deadline > deadline;
             hole--)
            links[hole] = links[hole - 1];
        links[hole] = link;
    }
}

/*
 * Puts the `count` timers of `links` in `sorted`: first those due by `limit`, in order, and then
 * the rest. Ties, and the rest, keep the order given. Returns how many are due. `width` is a
 * constant.
 */
static ALWAYS_INLINE size_t sort_handful(lapse_link **sorted, lapse_link *const *links,
                                         size_t count, lapse_tick cursor, lapse_tick limit,
                                         size_t width)
{
    if (count == 1) {
        sorted[0] = links[0];
        return timer_of(links[0])->deadline <= limit;
    }
    unsigned dropped = highest_bit((limit + 1 - cursor) >> (KEY_TIME_BITS - 1) | 1);
    int32_t keys[HANDFUL];
    for (size_t i = 0; i < width; i++)
        keys[i] = INT32_MAX;
    size_t due = 0;
    for (size_t i = 0; i < count; i++) {
        lapse_tick deadline = timer_of(links[i])->deadline;
        due += deadline <= limit;
        keys[i] = (int32_t)((earlier(deadline, limit + 1) - cursor) >> dropped << HANDFUL_BITS | i);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t rank = 0;
        for (size_t j = 0; j < width; j++)
            rank += keys[j] < keys[i];
        sorted[rank] = links[i];
    }
    if (dropped > 0)
        sort_exactly(sorted, count, limit);
    return due;
}

static inline void chain(lapse_link *before, lapse_link *const *links, size_t count,
                         lapse_link *after)
{
    for (size_t i = 0; i < count; before = links[i++])
        link_join(before, links[i]);
    link_join(before, after);
}

void lapse_wheel_scan(struct wheel *wheel, lapse_tick limit)
{
    if (limit < wheel->few_from)
        return;
    static_assert((int)WHEEL_FEW <= HANDFUL, "the few are sorted as a handful");
    lapse_link *links[WHEEL_FEW], *sorted[WHEEL_FEW], *few = &wheel->few;
    size_t count = 0, due = 0, sum_of_due = 0; /* of their indexes: with one due, its own */
    lapse_tick wait = LAPSE_NEVER - limit - 1; /* for one that is due, this wraps to more */
    for (lapse_link *link = few->next; link != few; link = link->next) {
        lapse_tick deadline = timer_of(link)->deadline;
        due += deadline <= limit;
        sum_of_due += count & -(size_t)(deadline <= limit);
        links[count++] = link;
        wait = earlier(wait, deadline - limit - 1);
    }
    wheel->few_from = limit + 1 + wait;
    if (due <= 1) {
        if (due == 1)
            list_move(&wheel->queue.due, links[sum_of_due]);
        return;
    }

    if (count <= HANDFUL / 2)
        sort_handful(sorted, links, count, wheel->queue.cursor, limit, HANDFUL / 2);
    else
        sort_handful(sorted, links, count, wheel->queue.cursor, limit, HANDFUL);
    chain(few, sorted, count, few);
    link_join(few, sorted[due - 1]->next);
    list_append_chain(&wheel->queue.due, sorted[0], sorted[due - 1]);
}

static inline bool is_slot(const struct wheel *wheel, const lapse_link *link)
{
    return (uintptr_t)link - (uintptr_t)wheel->slots < sizeof wheel->slots;
}

/*
 * Marks the slots of `level` up to `limit` unused, and adds their timers to the `count` in `links`,
 * each slot's in order. Returns the new count, and stops as soon as that is over HANDFUL.
 */
static inline size_t take_level(struct wheel *wheel, unsigned level, lapse_tick limit,
                                lapse_link **links, size_t count)
{
    size_t followed = count;
    while (wheel->first[level] <= limit && count <= HANDFUL) {
        lapse_tick number = wheel->first[level] >> wheel_shift(level);
        size_t position = wheel_position(level, number);
        lapse_tick more = earlier((limit >> wheel_shift(level)) - number, 63);
        uint64_t *used = &wheel->used[position / WHEEL_WORD];
        uint64_t taken = *used >> position % WHEEL_WORD & UINT64_MAX >> (63 - more);
        *used ^= taken << position % WHEEL_WORD;
        wheel->first[level] = wheel_seek(wheel, level, number);
        for (; taken; taken &= taken - 1) {
            lapse_link *slot = &wheel->slots[position + lowest_bit(taken)];
            wheel->load[(position + lowest_bit(taken)) / WHEEL_LANES] = 0;
            links[count] = slot->next;
            count += !list_empty(slot);
        }
    }
    /* Breadth first: one loop follows all the lists. */
    for (; followed < count && count <= HANDFUL; followed++) {
        links[count] = links[followed]->next;
        count += !is_slot(wheel, links[count]);
    }
    return count;
}

/* Undoes take_level, which has left the lists themselves as they were. */
[[gnu::noinline]] static void give_back(struct wheel *wheel, lapse_link *const *links, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only stored links are counted */
        if (!is_slot(wheel, links[i]->prev))
            continue;
        size_t position = (size_t)(links[i]->prev - wheel->slots);
        unsigned level = (unsigned)(position / WHEEL_SLOTS);
        lapse_tick nearest = (wheel->queue.cursor >> wheel_shift(level)) + 1;
        wheel_mark(wheel, level, nearest + (position - nearest) % WHEEL_SLOTS);
    }
}

/* Refiles the timers that were postponed past `reach`, and returns how many are left in `links`. */
static inline size_t refile_beyond(struct wheel *wheel, lapse_tick reach, lapse_link **links,
                                   size_t count)
{
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        lapse_timer *timer = timer_of(links[i]);
        if (timer->deadline > reach)
            wheel_insert(wheel, timer, timer->deadline);
        else
            links[left++] = links[i];
    }
    return left;
}

bool lapse_wheel_sweep(struct wheel *wheel, lapse_tick limit)
{
    lapse_link *links[HANDFUL + WHEEL_WORD], *sorted[HANDFUL];
    size_t count = 0;
    lapse_tick reach = limit; /* the end of the last slot taken, at most */
    for (unsigned level = wheel->height; level-- > 0;) {
        if (wheel->first[level] <= limit) {
            count = take_level(wheel, level, limit, links, count);
            reach |= ((lapse_tick)1 << wheel_shift(level)) - 1;
        }
    }
    if (count == 0)
        return true;
    if (UNLIKELY(count > HANDFUL)) {
        give_back(wheel, links, count);
        return false;
    }

    lapse_tick cursor = wheel->queue.cursor;
    wheel->queue.cursor = limit;
    if (wheel->queue.has_postponed)
        count = refile_beyond(wheel, reach, links, count);
    if (count == 0)
        return true;

    size_t due = sort_handful(sorted, links, count, cursor, limit, HANDFUL);
    chain(wheel->queue.due.prev, sorted, due, &wheel->queue.due);

    /*
     * The rest go to the highest level on which their slot is still to come, youngest first. That
     * takes none past a younger timer with the same deadline: any on the way is among them.
     */
    while (count > due) {
        lapse_link *link = sorted[--count];
        lapse_tick deadline = timer_of(link)->deadline;
        unsigned level = highest_bit(deadline ^ limit) / WHEEL_FAN_BITS;
        wheel_lower(wheel, level, timer_of(link));
    }
    return true;
}
