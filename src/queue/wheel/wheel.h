/* SPDX-License-Identifier: MIT */
/*
 * The hierarchical timing wheel: its paths, its layout, and filing a timer.
 *
 * With many timers the cost is memory latency, so the wheel is built to overlap its cache misses
 * and to spread them over time. A level is a ring of lists, its slots; 32 neighbours are a group.
 * Each level reaches two groups into the next, so a whole group can move down before it is due:
 *
 *            cursor
 *               v
 *     level 0   |||||||||||||||||||||||||||                  4,096 slots of 1 tick
 *                    ^ ^ ^ ^ ^ ^ ^ ^                         32 lanes drain in lock step
 *     level 1        [ next group  ][    group    ][ ...     4,096 slots of 64 ticks
 *     level 2                                 [ ...          4,096 slots of 4,096 ticks
 *
 * What costs most depends on the number of timers, and so does the path that is taken:
 *
 *     timers        what costs      a start (start.c)                 finding what is due
 *     up to FEW     instructions    appends to the list `few`         scans that list (sweep.c)
 *     up to DENSE   mispredictions  files it without a branch         sorts a handful (sweep.c)
 *     up to MANY    instructions    files it, expecting a used slot   goes down the levels
 *     more          cache misses    stages it                         the same, prefetching
 *
 * Going down the levels is in collect.c, and drain.c does it ahead of need. wheel.c joins them all
 * to the front. A staged start only stores the deadline and notes the timer. The stage is filed in
 * one go, with its misses overlapped, when it is full or before anything else looks at the wheel.
 * At any size but the first, many starts in a row with one deadline begin a run: the callers'
 * inline code then appends such timers to their slot, with no call at all.
 *
 * Invariants, once the stage is filed:
 *
 *  - Every used slot starts after the cursor, and at most one turn of its ring after it.
 *  - A start appends to the lowest level that reaches its deadline. The cursor only moves on, so of
 *    two timers with one deadline, the one started later is never on a higher level.
 *  - A drain takes from the tail of a slot and prepends one level down. So equal deadlines are
 *    always in starting order, read from the top level down, however little of a slot has moved;
 *    and no start joins a slot that is draining.
 *  - A postponed timer's deadline may lie beyond its slot. It is refiled when it is next met.
 *  - A slot's list is valid only while its bit in `used` is set. A stop leaves the bit, so a used
 *    slot may be empty.
 */
#ifndef LAPSE_QUEUE_WHEEL_H
#define LAPSE_QUEUE_WHEEL_H

#include "../back_end.h"

/*
 * Timers that take a few microseconds to move: any more in a group are moved ahead of need. Tests
 * lower it, to reach with a hundred timers what otherwise takes tens of thousands.
 */
#ifndef WHEEL_CROWD
#define WHEEL_CROWD 256
#endif

#ifdef LAPSE_SMALL_WHEEL
/* For firmware, which has little memory and no cache misses to overlap. */
constexpr unsigned WHEEL_FAN_BITS = 3;
constexpr unsigned WHEEL_LANE_BITS = 0;
#else
/* A slot is 64 times as wide as those below: 128 and 256, with fewer lanes, were slower. */
constexpr unsigned WHEEL_FAN_BITS = 6;
/* 32 slots to a group: about as many misses as a core keeps in flight. */
constexpr unsigned WHEEL_LANE_BITS = 5;
#endif
constexpr unsigned WHEEL_LANES = 1 << WHEEL_LANE_BITS;
constexpr unsigned WHEEL_SLOT_BITS = 1 + WHEEL_LANE_BITS + WHEEL_FAN_BITS;
constexpr unsigned WHEEL_SLOTS = 1 << WHEEL_SLOT_BITS;
constexpr unsigned WHEEL_LEVELS = (63 - WHEEL_SLOT_BITS) / WHEEL_FAN_BITS + 2;
/* Slots to a word of `used`. A group never straddles two. */
constexpr unsigned WHEEL_WORD = WHEEL_SLOTS < 64 ? WHEEL_SLOTS : 64;
/* Up to this many timers are quicker to scan than to file. */
constexpr size_t WHEEL_FEW = 32;
/* With more timers than this, most slots that they fall in are in use already. */
constexpr size_t WHEEL_DENSE = 16 * WHEEL_CROWD;
/* More timers than this are unlikely to be in the second-level cache. */
constexpr size_t WHEEL_MANY = 64 * WHEEL_CROWD;
/* Starts that are carried out together: enough to hide the first and last cache miss. */
constexpr size_t WHEEL_STAGE = (size_t)8 * WHEEL_LANES;

/*
 * A slot's `number` is a time divided by its level's width. Its `position` is its index in `slots`;
 * `used` and `load` are indexed by that too.
 */
struct wheel {
    lapse_queue queue;
    size_t staged;
    lapse_tick scouted;             /* level 0 has been prefetched up to here */
    lapse_link few;                 /* all the timers, in starting order, while `height` is 0 */
    lapse_tick few_from;            /* no deadline on `few` is earlier */
    unsigned height;                /* the levels from here up are empty */
    uint8_t level_of[64];           /* by the highest bit of the ticks after the cursor's next */
    lapse_tick first[WHEEL_LEVELS]; /* when each level's first used slot starts, or LAPSE_NEVER */
    lapse_tick paced[WHEEL_LEVELS]; /* the cursor when each level last drained ahead */
    uint64_t used_words[WHEEL_LEVELS]; /* a bit for each word of `used` that may not be 0 */
    uint64_t used[WHEEL_LEVELS * WHEEL_SLOTS / WHEEL_WORD];
    /* Timers filed in each group and not yet drained. Stops are not subtracted: it is a guide. */
    uint32_t load[WHEEL_LEVELS * WHEEL_SLOTS / WHEEL_LANES];
    lapse_timer *stage[WHEEL_STAGE];
    alignas(2 * sizeof(void *)) lapse_link slots[WHEEL_LEVELS * WHEEL_SLOTS];
};

static inline struct wheel *wheel_of(lapse_queue *queue)
{
    return lapse_container_of(queue, struct wheel, queue);
}

/* A slot of `level` is 2 to this power ticks wide. */
static inline unsigned wheel_shift(unsigned level)
{
    return level * WHEEL_FAN_BITS;
}

static inline size_t wheel_position(unsigned level, lapse_tick number)
{
    return (size_t)level * WHEEL_SLOTS + (size_t)(number % WHEEL_SLOTS);
}

static inline uint64_t wheel_bit(size_t position)
{
    return (uint64_t)1 << position % WHEEL_WORD;
}

static inline bool wheel_is_used(const struct wheel *wheel, size_t position)
{
    return wheel->used[position / WHEEL_WORD] >> position % WHEEL_WORD & 1;
}

/* Marks slot `number` of `level` used. */
static ALWAYS_INLINE void wheel_mark(struct wheel *wheel, unsigned level, lapse_tick number)
{
    size_t position = wheel_position(level, number);
    wheel->used[position / WHEEL_WORD] |= wheel_bit(position);
    wheel->used_words[level] |= (uint64_t)1 << position / WHEEL_WORD % (WHEEL_SLOTS / WHEEL_WORD);
    wheel->first[level] = earlier(wheel->first[level], number << wheel_shift(level));
}

/*
 * Puts a timer at the head or the tail of its slot on `level`. It does not branch on whether the
 * slot was in use: except among many timers, that is a toss-up.
 */
static ALWAYS_INLINE size_t wheel_file(struct wheel *wheel, unsigned level, lapse_timer *timer,
                                       lapse_tick deadline, bool at_head)
{
    lapse_tick number = deadline >> wheel_shift(level);
    size_t position = wheel_position(level, number);
    lapse_link *slot = &wheel->slots[position];
    lapse_link *end =
        choose(wheel_is_used(wheel, position), at_head ? slot->next : slot->prev, slot);
    link_join(at_head ? slot : end, link_of(timer));
    link_join(link_of(timer), at_head ? end : slot);
    wheel->load[position / WHEEL_LANES]++;
    wheel_mark(wheel, level, number);
    return position;
}

/* Files a timer that comes down from a higher level: ahead of those that started after it. */
static ALWAYS_INLINE void wheel_lower(struct wheel *wheel, unsigned level, lapse_timer *timer)
{
    wheel_file(wheel, level, timer, timer->deadline, true);
}

/* The lowest level that reaches `deadline`, which is after the cursor. */
static inline unsigned wheel_level(const struct wheel *wheel, lapse_tick deadline)
{
    return wheel->level_of[highest_bit((deadline - wheel->queue.cursor - 1) | 1)];
}

/* Files a timer that starts, or whose postponement has come to light. Returns its position. */
static ALWAYS_INLINE size_t wheel_insert(struct wheel *wheel, lapse_timer *timer,
                                         lapse_tick deadline)
{
    unsigned level = wheel_level(wheel, deadline);
    if (UNLIKELY(level >= wheel->height))
        wheel->height = level + 1;
    return wheel_file(wheel, level, timer, deadline, false);
}

/* wheel_insert out of line, for where it is rare. Returns 0, for a start to return. */
int lapse_wheel_insert(struct wheel *wheel, lapse_timer *timer, lapse_tick deadline);

static ALWAYS_INLINE size_t wheel_position_for(const struct wheel *wheel, lapse_tick deadline)
{
    unsigned level = wheel_level(wheel, deadline);
    return wheel_position(level, deadline >> wheel_shift(level));
}

/* For a slot that is in use. */
static ALWAYS_INLINE void wheel_append(struct wheel *wheel, size_t position, lapse_timer *timer)
{
    list_append(&wheel->slots[position], link_of(timer));
    wheel->load[position / WHEEL_LANES]++;
}

/* wheel_insert, in half the instructions when the slot is in use, as among many timers it is. */
static ALWAYS_INLINE void wheel_insert_dense(struct wheel *wheel, lapse_timer *timer,
                                             lapse_tick deadline)
{
    size_t position = wheel_position_for(wheel, deadline);
    if (LIKELY(wheel_is_used(wheel, position)))
        wheel_append(wheel, position, timer);
    else
        lapse_wheel_insert(wheel, timer, deadline);
}

/* The used slots from `position` to the end of its group: bit i stands for position + i. */
static inline uint64_t wheel_lanes(const struct wheel *wheel, size_t position)
{
    uint64_t in_group = ((uint64_t)1 << (WHEEL_LANES - position % WHEEL_LANES)) - 1;
    return wheel->used[position / WHEEL_WORD] >> position % WHEEL_WORD & in_group;
}

/* When the first used slot of `level` starts, given that none comes before slot `number`. */
static inline lapse_tick wheel_seek(struct wheel *wheel, unsigned level, lapse_tick number)
{
    const uint64_t *used = &wheel->used[wheel_position(level, 0) / WHEEL_WORD];
    unsigned index = (unsigned)(number % WHEEL_SLOTS), word = index / WHEEL_WORD;
    uint64_t rest = used[word] >> index % WHEEL_WORD;
    if (rest)
        return (number + lowest_bit(rest)) << wheel_shift(level);

    for (;;) {
        uint64_t words = wheel->used_words[level] &= ~((uint64_t)!used[word] << word);
        if (!words)
            return LAPSE_NEVER;
        uint64_t words_after = words >> word >> 1 << word << 1;
        word = lowest_bit(words_after ? words_after : words);
        if (used[word]) {
            unsigned distance = (word * WHEEL_WORD + lowest_bit(used[word]) - index) % WHEEL_SLOTS;
            return (number + distance) << wheel_shift(level);
        }
    }
}

/* Marks the first used slot of `level` unused. Returns when the next starts. */
static inline lapse_tick wheel_close_first(struct wheel *wheel, unsigned level)
{
    lapse_tick number = wheel->first[level] >> wheel_shift(level);
    size_t position = wheel_position(level, number);
    wheel->used[position / WHEEL_WORD] &= ~wheel_bit(position);
    return wheel->first[level] = wheel_seek(wheel, level, number);
}

/* Chooses how timers start from now on, by their number. Nothing is staged. */
void lapse_wheel_choose_start(struct wheel *wheel);

/* The same, but not by staging. */
void lapse_wheel_file_at_once(struct wheel *wheel);

/* Ends a run, and files what is staged. */
void lapse_wheel_settle(lapse_queue *queue);

/* The back end's `collect` while the timers are on `few`. */
void lapse_wheel_scan(struct wheel *wheel, lapse_tick limit);

/* The back end's `collect` if the slots up to `limit` hold a handful. Else it returns false. */
bool lapse_wheel_sweep(struct wheel *wheel, lapse_tick limit);

/* The back end's `collect` for any number of timers. */
bool lapse_wheel_collect(struct wheel *wheel, lapse_tick limit, size_t *budget);

/*
 * Moves about `budget` timers one level down from `lanes`, counted from slot `number`, which that
 * level must reach. Returns how many.
 */
size_t lapse_wheel_drain(struct wheel *wheel, unsigned level, lapse_tick number, uint64_t lanes,
                         size_t budget);

/*
 * Drains this advance's share of the crowded groups that come next, up to about `budget` timers.
 * Returns a time before which it has no more to do.
 */
lapse_tick lapse_wheel_work_ahead(struct wheel *wheel, size_t budget);

/* When `level` next owes a share that is worth waking for, or `next` if that is sooner. */
lapse_tick lapse_wheel_next_work(const struct wheel *wheel, unsigned level, lapse_tick next);

#endif
