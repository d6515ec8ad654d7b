/* SPDX-License-Identifier: MIT */
/*
 * A monitor's state, and the steps that beats, polls and the calls on keys share.
 *
 * There are two clocks. `now` is the caller's; the timers run on `awake`, which is `now` less
 * stalls and deaf time, so those move every deadline at no cost. A key's timer is due one tick
 * after the earliest that its deadline can be (silence.h); while the key is down, it is the time to
 * forget it.
 *
 * Transitions are handed out in the order in which they are counted: timers fire only into the
 * caller's array, and only when the backlog is empty. So one number tells which removed entries no
 * transition can name any more.
 */
#ifndef LAPSE_MONITOR_STATE_H
#define LAPSE_MONITOR_STATE_H

#include "../ticks.h"
#include "backlog.h"
#include "table.h"

/* As a timeout's number: the timeout is in the key's silence_detail. */
constexpr unsigned UNSHARED_TIMEOUT = 255;
/* Holds a usual poll's keys; with longer ones, a poll gives fewer. */
constexpr size_t POLLED_KEYS_SIZE = 65536;

struct lapse_monitor {
    lapse_tick now, awake;
    lapse_tick plain_gap; /* the longest step of time that is simply added to `awake` */
    lapse_tick max_gap;   /* options.stall, or LAPSE_NEVER */
    lapse_monitor_counters counters;
    lapse_monitor_options options;
    lapse_hearing hearing;
    lapse_tick clear_since; /* awake; see row_start */
    lapse_tick judged_at;   /* awake: no poll looks past it */
    lapse_tick vouched;     /* awake: nor past this; LAPSE_NEVER if the caller does not vouch */
    bool waiting;           /* beats are, so only twice the timeout puts a key down */
    lapse_key_id next_held; /* no held key has a lower id; ID_SET_NONE if there is none */
    size_t unaffordable;    /* during a batch, a size of key that found no memory; or SIZE_MAX */
    backlog_queue backlog;
    bool behind;              /* the latest poll did not catch up */
    uint64_t polled;          /* transitions handed out */
    uint64_t settled;         /* those handed out before the latest poll */
    lapse_transition *output; /* during a poll, where the next one goes */
    size_t longest_key, polled_keys_used;
    key_table table;
    lapse_tick timeouts[UNSHARED_TIMEOUT]; /* that keys share, the monitor's first; 0 is unused */
    unsigned char polled_keys[]; /* copies, so that a removed key's entry can be used again */
};

/* Adds `key` as expected, and interned. Returns 0 or an error. */
int lapse_monitor_add_entry(lapse_monitor *monitor, const void *key, size_t size, uint64_t hash,
                            key_entry **entry);

/* All but its place in the index. */
void lapse_monitor_remove_entry(lapse_monitor *monitor, key_entry *entry);

/* How much of a step of the caller's time is silence. It counts the rest. */
lapse_tick lapse_monitor_counted_part(lapse_monitor *monitor, lapse_tick gap);

static ALWAYS_INLINE int find_or_add(lapse_monitor *monitor, const void *key, size_t size,
                                     uint64_t hash, key_entry **entry)
{
    key_entry *added = nullptr;
    *entry = table_find(&monitor->table, key, size, hash);
    if (LIKELY(*entry != nullptr))
        return 0;
    int error = lapse_monitor_add_entry(monitor, key, size, hash, &added);
    *entry = added;
    return error;
}

static inline bool any_key_awaited(const lapse_monitor *monitor)
{
    return monitor->counters.expected + monitor->counters.alive > 0;
}

static inline bool is_awaited(const key_entry *entry)
{
    return entry->status != LAPSE_KEY_DOWN && !entry->interned;
}

/* When the present row of clear time began, or will begin at the soonest. */
static inline lapse_tick row_start(const lapse_monitor *monitor)
{
    return monitor->hearing == LAPSE_TIME_CLEAR ? monitor->clear_since : monitor->awake;
}

/* A later time is only noted in the entry. A poll finds it there, once the old time has come. */
static ALWAYS_INLINE int set_timer(lapse_monitor *monitor, key_entry *entry, lapse_tick due)
{
    lapse_tick was = entry->due;
    entry->due = due;
    return LIKELY(due >= was && due != LAPSE_NEVER)
               ? 0
               : lapse_timetable_set(monitor->table.timers, entry->id, due);
}

/* Takes the caller's time. It stops short of LAPSE_NEVER, which as a last beat means none. */
static ALWAYS_INLINE void observe_time(lapse_monitor *monitor, lapse_tick now)
{
    if (now <= monitor->now)
        return;
    now -= now == LAPSE_NEVER;
    lapse_tick gap = now - monitor->now;
    if (UNLIKELY(gap > monitor->plain_gap))
        gap = lapse_monitor_counted_part(monitor, gap);
    monitor->now = now;
    monitor->awake += gap;
}

/* For a key that needs no detail. Returns 0. */
static ALWAYS_INLINE int await_beat(lapse_monitor *monitor, key_entry *entry)
{
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): an unshared timeout needs detail */
    lapse_tick delay = saturating_sum(monitor->timeouts[entry->timeout_number], 1);
    return set_timer(monitor, entry, saturating_sum(monitor->awake, delay));
}

static inline size_t *keys_with_status(lapse_monitor *monitor, unsigned status)
{
    lapse_monitor_counters *counters = &monitor->counters;
    return status == LAPSE_KEY_ALIVE  ? &counters->alive
           : status == LAPSE_KEY_DOWN ? &counters->down
                                      : &counters->expected;
}

static inline void set_key_status(lapse_monitor *monitor, key_entry *entry, lapse_key_status status)
{
    --*keys_with_status(monitor, entry->status);
    ++*keys_with_status(monitor, status);
    if (status == LAPSE_KEY_DOWN || entry->status == LAPSE_KEY_DOWN)
        lapse_id_set_put(&monitor->table.down, entry->id, status == LAPSE_KEY_DOWN);
    entry->status = status & 3;
}

/* For a key whose timer is idle. */
static inline void set_key_down(lapse_monitor *monitor, key_entry *entry)
{
    set_key_status(monitor, entry, LAPSE_KEY_DOWN);
    if (monitor->options.forget_after && !entry->kept)
        set_timer(monitor, entry, saturating_sum(monitor->awake, monitor->options.forget_after));
}

#endif
