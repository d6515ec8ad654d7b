/* SPDX-License-Identifier: MIT */
/* A monitor's life, and its polls. */
#include "../options.h"
#include "silence.h"

#include <errno.h>
#include <stdlib.h>

/* Keys whose cache misses overlap in a poll. */
constexpr size_t POLL_BATCH = 64;

lapse_monitor *lapse_monitor_new(const lapse_monitor_options *options, lapse_tick now)
{
    lapse_monitor_options chosen;
    if (!options || !options_read(&chosen, sizeof chosen, options, options->size) ||
        chosen.timeout == 0 || chosen.stall == 1 || chosen.max_keys > LAPSE_MAX_KEYS) {
        errno = EINVAL;
        return nullptr;
    }
    lapse_monitor *monitor = malloc(sizeof *monitor + POLLED_KEYS_SIZE);
    if (!monitor) {
        errno = ENOMEM;
        return nullptr;
    }
    *monitor = (lapse_monitor){.judged_at = LAPSE_NEVER,
                               .vouched = LAPSE_NEVER,
                               .next_held = ID_SET_NONE,
                               .unaffordable = SIZE_MAX,
                               .longest_key = 1};
    monitor->options = chosen;
    monitor->timeouts[0] = chosen.timeout;
    if (!chosen.max_keys)
        monitor->options.max_keys = LAPSE_MAX_KEYS;
    lapse_monitor_set_stall(monitor, chosen.stall);
    observe_time(monitor, now);

    /* With room in the backlog, a monitor that is polled can always take one key back up. */
    if (!lapse_backlog_reserve(&monitor->backlog))
        errno = ENOMEM;
    else if (lapse_table_init(&monitor->table))
        return monitor;
    int cause = errno;
    lapse_monitor_free(monitor);
    errno = cause;
    return nullptr;
}

void lapse_monitor_free(lapse_monitor *monitor)
{
    if (!monitor)
        return;
    lapse_backlog_free(&monitor->backlog);
    lapse_table_free(&monitor->table);
    free(monitor);
}

const lapse_monitor_counters *lapse_monitor_count(const lapse_monitor *monitor)
{
    return &monitor->counters;
}

static void hand_out(lapse_monitor *monitor, backlog_item item)
{
    unsigned char *key = monitor->polled_keys + monitor->polled_keys_used;
    monitor->polled_keys_used += item.entry->size;
    *monitor->output++ = (lapse_transition){
        .change = item.change,
        .id = item.entry->id,
        .key = memcpy(key, entry_key(item.entry), item.entry->size),
        .size = item.entry->size,
        .data = entry_data(&monitor->table, item.entry),
        .when = item.when,
        .last_beat = item.last_beat,
    };
}

static void on_timer(lapse_monitor *monitor, key_entry *entry, lapse_tick judged)
{
    bool down = entry->status == LAPSE_KEY_DOWN;
    lapse_tick deadline = down ? entry->due : lapse_silence_deadline(monitor, entry);
    if (!down && deadline >= judged) {
        lapse_silence_put_off(monitor, entry, deadline);
        return;
    }
    if (!down && monitor->waiting) {
        deadline = lapse_silence_bound(monitor, entry);
        if (deadline >= judged) {
            lapse_silence_hold(monitor, entry, deadline);
            return;
        }
    }
    entry->due = LAPSE_NEVER;
    entry->named = true;
    hand_out(monitor, (backlog_item){entry, caller_time(monitor, deadline), entry->last_beat,
                                     down ? LAPSE_FORGOTTEN : LAPSE_WENT_DOWN});
    if (down) {
        monitor->counters.forgotten++;
        lapse_monitor_remove_entry(monitor, entry);
    } else {
        monitor->counters.downs++;
        set_key_down(monitor, entry);
    }
}

static bool has_keys_to_release(const lapse_monitor *monitor)
{
    return !monitor->waiting && monitor->next_held != ID_SET_NONE;
}

/* Looks at up to `most` timers that may be due. Returns whether that was all. */
static bool fire_timers(lapse_monitor *monitor, size_t most)
{
    if (has_keys_to_release(monitor)) { /* all of them first, so that they fire in order */
        lapse_silence_release(monitor, most);
        return false;
    }
    lapse_tick judged = earlier(monitor->awake, earlier(monitor->judged_at, monitor->vouched));
    lapse_due due[POLL_BATCH];
    size_t count = lapse_timetable_take(monitor->table.timers, judged, due, most);
    for (size_t i = 0; i < count; i++)
        prefetch(table_entry(&monitor->table, (lapse_key_id)due[i].id));
    /* One that was moved later goes back, and may then be due before others of the batch. */
    lapse_tick in_order = LAPSE_NEVER;
    for (size_t i = 0; i < count; i++) {
        key_entry *entry = table_entry(&monitor->table, (lapse_key_id)due[i].id);
        if (entry->due == due[i].deadline && entry->due <= in_order) {
            on_timer(monitor, entry, judged);
        } else {
            lapse_timetable_set(monitor->table.timers, entry->id, entry->due);
            in_order = earlier(in_order, entry->due);
        }
    }
    return in_order > judged &&
           (count < most || lapse_timetable_next(monitor->table.timers) > judged);
}

void lapse_monitor_judge_at(lapse_monitor *monitor, lapse_tick now)
{
    observe_time(monitor, now);
    monitor->judged_at = monitor->awake;
}

/* How many more transitions are sure to have room for their keys. */
static size_t keys_that_fit(const lapse_monitor *monitor)
{
    return (POLLED_KEYS_SIZE - monitor->polled_keys_used) / monitor->longest_key;
}

/* Each takes two cache misses in a row, which overlap when they go through in groups. */
static void unindex_forgotten(lapse_monitor *monitor, const lapse_transition *polled)
{
    uint32_t ids[32];
    while (polled < monitor->output) {
        size_t count = 0;
        for (; polled < monitor->output && count < sizeof ids / sizeof *ids; polled++)
            if (polled->change == LAPSE_FORGOTTEN)
                ids[count++] = polled->id;
        lapse_index_remove_many(&monitor->table.index, ids, count);
    }
}

bool lapse_monitor_poll(lapse_monitor *monitor, lapse_tick now, lapse_transition *transitions,
                        size_t capacity, size_t *count)
{
    observe_time(monitor, now);
    monitor->settled = monitor->polled;
    monitor->output = transitions;
    monitor->polled_keys_used = 0;

    bool caught_up = false;
    for (size_t room = capacity, share;
         !caught_up && (share = fewer(room, keys_that_fit(monitor)));) {
        if (lapse_backlog_empty(&monitor->backlog)) {
            share = fewer(share, POLL_BATCH);
            caught_up = fire_timers(monitor, share);
            room -= share;
        }
        for (; share > 0 && !lapse_backlog_empty(&monitor->backlog); share--, room--)
            hand_out(monitor, lapse_backlog_pop(&monitor->backlog));
    }

    if (monitor->options.forget_after)
        unindex_forgotten(monitor, transitions);
    *count = (size_t)(monitor->output - transitions);
    monitor->polled += *count;
    monitor->behind = !caught_up;
    return caught_up;
}

lapse_tick lapse_monitor_next(lapse_monitor *monitor)
{
    if (monitor->behind || has_keys_to_release(monitor) || !lapse_backlog_empty(&monitor->backlog))
        return monitor->now;
    lapse_tick due = lapse_timetable_next(monitor->table.timers);
    if (monitor->hearing == LAPSE_TIME_DEAF && due > monitor->awake)
        return LAPSE_NEVER;
    lapse_tick next = due > monitor->vouched ? LAPSE_NEVER : caller_time(monitor, due);
    if (monitor->options.stall && any_key_awaited(monitor))
        next = earlier(next, saturating_sum(monitor->now, monitor->options.stall / 2));
    return later(next, monitor->now);
}
