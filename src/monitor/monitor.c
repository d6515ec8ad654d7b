/* SPDX-License-Identifier: MIT */
/*
 * A monitor's life, and its polls. One allocation holds the monitor, its queue, and the keys of
 * the latest poll. The word just before the queue points back to the monitor, which is how a timer
 * finds it.
 */
#include "silence.h"

#include <errno.h>
#include <stdlib.h>

static lapse_monitor **queue_owner(lapse_queue *queue)
{
    return (lapse_monitor **)(void *)queue - 1;
}

lapse_monitor *lapse_monitor_new(const lapse_monitor_options *options, lapse_tick now)
{
    if (!options || options->size != sizeof *options || options->timeout == 0 ||
        options->stall == 1 || options->max_keys > LAPSE_MAX_KEYS) {
        errno = EINVAL;
        return NULL;
    }
    size_t head_size = sizeof(lapse_monitor) + sizeof(lapse_monitor *);
    size_t queue_size = lapse_queue_size(LAPSE_WHEEL, 0);
    lapse_monitor *monitor = malloc(head_size + queue_size + POLLED_KEYS_SIZE);
    if (!monitor) {
        errno = ENOMEM;
        return NULL;
    }
    *monitor = (lapse_monitor){.options = *options,
                               .judged_at = LAPSE_NEVER,
                               .longest_key = 1,
                               .polled_keys = (unsigned char *)monitor + head_size + queue_size,
                               .timeouts = {options->timeout}};
    if (!options->max_keys)
        monitor->options.max_keys = LAPSE_MAX_KEYS;
    lapse_monitor_set_stall(monitor, options->stall);
    observe_time(monitor, now);
    monitor->queue_now = monitor->now;
    monitor->queue =
        lapse_queue_init((char *)monitor + head_size, queue_size, LAPSE_WHEEL, monitor->now);
    *queue_owner(monitor->queue) = monitor;

    if (lapse_table_init(&monitor->table))
        return monitor;
    int cause = errno;
    lapse_monitor_free(monitor);
    errno = cause;
    return NULL;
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

void lapse_monitor_on_timer(lapse_queue *queue, lapse_timer *timer)
{
    lapse_monitor *monitor = *queue_owner(queue);
    key_entry *entry = lapse_container_of(timer, key_entry, timer);
    bool down = entry->status == LAPSE_KEY_DOWN;
    lapse_tick deadline = down ? lapse_deadline(timer) : lapse_silence_deadline(monitor, entry);
    if (!down && deadline >= monitor->queue_now) {
        lapse_silence_put_off(monitor, entry, deadline);
        return;
    }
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
            monitor->queue_now = earlier(monitor->awake, monitor->judged_at);
            caught_up = lapse_advance_some(monitor->queue, monitor->queue_now, share);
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
    /* Asked in the middle of a pass, the queue would finish its moving with no budget. */
    if (monitor->behind || !lapse_backlog_empty(&monitor->backlog))
        return monitor->now;
    lapse_tick due = lapse_next(monitor->queue);
    if (monitor->hearing == LAPSE_TIME_DEAF && due > monitor->awake)
        return LAPSE_NEVER;
    lapse_tick next = caller_time(monitor, due);
    if (monitor->options.stall && any_key_awaited(monitor))
        next = earlier(next, saturating_sum(monitor->now, monitor->options.stall / 2));
    return later(next, monitor->now);
}
