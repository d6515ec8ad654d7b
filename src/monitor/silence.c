/* SPDX-License-Identifier: MIT */
#include "silence.h"

static lapse_tick excess(lapse_tick value, lapse_tick bound)
{
    return value > bound ? value - bound : 0;
}

static lapse_tick own_timeout(const lapse_monitor *monitor, const key_entry *entry)
{
    return entry->timeout_number == UNSHARED_TIMEOUT
               ? table_detail(&monitor->table, entry->id)->own_timeout
               : monitor->timeouts[entry->timeout_number];
}

static lapse_tick timeout_of(const key_entry *entry, const silence_detail *silence)
{
    bool excused = entry->status == LAPSE_KEY_EXPECTED && silence->own_timeout == LAPSE_NEVER;
    return silence->timeout && !excused ? silence->timeout : silence->own_timeout;
}

/* Of the present silence, for a key that is awaited. */
static silence_detail silence_of(const lapse_monitor *monitor, const key_entry *entry)
{
    if (entry->detailed)
        return *table_detail(&monitor->table, entry->id);
    lapse_tick timeout = own_timeout(monitor, entry), due = entry->due;
    return (silence_detail){.start = due != LAPSE_NEVER ? due - 1 - timeout : monitor->awake,
                            .own_timeout = timeout};
}

/* The first tick on which the key could be down, as far as its timer knows. */
static lapse_tick first_due(const key_entry *entry, const silence_detail *silence)
{
    return silence->held_due ? silence->held_due : entry->due;
}

lapse_tick lapse_silence_bound(const lapse_monitor *monitor, const key_entry *entry)
{
    silence_detail silence = silence_of(monitor, entry);
    lapse_tick timeout = timeout_of(entry, &silence), earliest = first_due(entry, &silence) - 1;
    return saturating_sum(earliest,
                          excess(saturating_sum(timeout, timeout), earliest - silence.start));
}

lapse_tick lapse_silence_deadline(const lapse_monitor *monitor, const key_entry *entry)
{
    silence_detail silence = silence_of(monitor, entry);
    lapse_tick due = first_due(entry, &silence);
    lapse_tick row_end = saturating_sum(row_start(monitor), timeout_of(entry, &silence));
    if (due == LAPSE_NEVER)
        return due;
    return row_end < due ? due - 1 : earlier(row_end, lapse_silence_bound(monitor, entry));
}

void lapse_silence_await(lapse_monitor *monitor, key_entry *entry, silence_detail silence)
{
    silence.held_due = 0;
    *table_detail(&monitor->table, entry->id) = silence;
    entry->detailed = true;
    entry->interned = false;
    lapse_tick timeout = timeout_of(entry, &silence), length = monitor->awake - silence.start;
    lapse_tick wait = earlier(excess(timeout, length - earlier(length, silence.carried)),
                              excess(saturating_sum(timeout, timeout), length));
    wait = timeout == LAPSE_NEVER ? timeout : later(wait, excess(silence.grace_end, length));
    set_timer(monitor, entry, saturating_sum(monitor->awake, saturating_sum(wait, 1)));
}

static void set_fired_timer(lapse_monitor *monitor, key_entry *entry, lapse_tick deadline,
                            lapse_tick held_due)
{
    silence_detail silence = silence_of(monitor, entry);
    silence.held_due = held_due;
    *table_detail(&monitor->table, entry->id) = silence;
    entry->detailed = true;
    entry->due = LAPSE_NEVER; /* it has left the timetable */
    set_timer(monitor, entry, saturating_sum(deadline, 1));
}

void lapse_silence_put_off(lapse_monitor *monitor, key_entry *entry, lapse_tick deadline)
{
    set_fired_timer(monitor, entry, deadline, 0);
}

void lapse_silence_hold(lapse_monitor *monitor, key_entry *entry, lapse_tick bound)
{
    set_fired_timer(monitor, entry, bound, entry->due);
    lapse_id_set_put(&monitor->table.held, entry->id, true);
    monitor->next_held = 0;
}

void lapse_silence_release(lapse_monitor *monitor, size_t most)
{
    key_table *table = &monitor->table;
    lapse_key_id id = lapse_id_set_next(&table->held, monitor->next_held);
    for (; id != ID_SET_NONE && most > 0; most--, id = lapse_id_set_next(&table->held, id)) {
        lapse_id_set_put(&table->held, id, false);
        key_entry *entry = table_get(table, id);
        silence_detail *silence = table_detail(table, id);
        if (entry && is_awaited(entry) && entry->detailed && silence->held_due) {
            set_timer(monitor, entry, silence->held_due);
            silence->held_due = 0;
        }
    }
    monitor->next_held = id;
}

void lapse_silence_begin(lapse_monitor *monitor, key_entry *entry, lapse_tick timeout)
{
    if (timeout || entry->timeout_number == UNSHARED_TIMEOUT) {
        lapse_silence_await(monitor, entry,
                            (silence_detail){.start = monitor->awake,
                                             .timeout = timeout,
                                             .own_timeout = own_timeout(monitor, entry)});
    } else {
        entry->detailed = entry->interned = false;
        await_beat(monitor, entry);
    }
}

void lapse_silence_give_timeout(lapse_monitor *monitor, key_entry *entry, lapse_tick timeout)
{
    unsigned number = 0;
    while (timeout && number < UNSHARED_TIMEOUT && monitor->timeouts[number] &&
           monitor->timeouts[number] != timeout)
        number++;
    if (number == UNSHARED_TIMEOUT)
        table_detail(&monitor->table, entry->id)->own_timeout = timeout;
    else if (timeout)
        monitor->timeouts[number] = timeout;
    entry->timeout_number = (uint8_t)number;
}

bool lapse_monitor_set_timeout(lapse_monitor *monitor, lapse_key_id id, lapse_tick timeout)
{
    key_entry *entry = table_get(&monitor->table, id);
    if (!entry || own_timeout(monitor, entry) == (timeout ? timeout : monitor->options.timeout))
        return entry != nullptr;
    silence_detail silence = silence_of(monitor, entry);
    lapse_silence_give_timeout(monitor, entry, timeout);
    silence.own_timeout = own_timeout(monitor, entry);
    if (!is_awaited(entry))
        entry->detailed = false;
    else if (!entry->detailed && silence.start == monitor->awake)
        lapse_silence_begin(monitor, entry, 0); /* a new key needs no detail */
    else
        lapse_silence_await(monitor, entry, silence);
    return true;
}

bool lapse_monitor_get_silence(const lapse_monitor *monitor, lapse_key_id id,
                               lapse_silence *silence)
{
    const key_entry *entry = table_get(&monitor->table, id);
    if (!entry)
        return false;
    *silence = (lapse_silence){.timeout = own_timeout(monitor, entry)};
    if (is_awaited(entry)) {
        silence_detail detail = silence_of(monitor, entry);
        lapse_tick own = monitor->awake - detail.start - detail.carried;
        silence->length = detail.carried + excess(own, excess(monitor->awake, monitor->vouched));
        silence->grace_end = detail.grace_end;
    }
    return true;
}

void lapse_monitor_set_waiting(lapse_monitor *monitor, bool waiting)
{
    monitor->waiting = waiting;
}

void lapse_monitor_vouch(lapse_monitor *monitor, lapse_tick now)
{
    observe_time(monitor, now);
    monitor->vouched = monitor->awake;
}

/*
 * Sets `awake` back to the latest time that was vouched for, which no poll has looked past. A
 * silence that began after that time now begins at it.
 */
static void take_back_unvouched(lapse_monitor *monitor)
{
    lapse_tick was = monitor->awake, unvouched = was - monitor->vouched;
    monitor->awake = monitor->vouched;
    monitor->judged_at = monitor->judged_at == LAPSE_NEVER
                             ? LAPSE_NEVER
                             : earlier(monitor->judged_at, monitor->awake);
    monitor->counters.deaf += unvouched;
    for (lapse_key_id id = 0; id < monitor->table.entry_count; id++) {
        key_entry *entry = table_get(&monitor->table, id);
        if (!entry || !is_awaited(entry))
            continue;
        silence_detail silence = silence_of(monitor, entry);
        lapse_tick too_late = excess(unvouched, was - silence.start - silence.carried);
        silence.start -= too_late;
        if (entry->detailed && first_due(entry, &silence) > monitor->awake)
            lapse_silence_await(monitor, entry, silence);
        else if (too_late)
            await_beat(monitor, entry);
    }
}

void lapse_monitor_set_hearing(lapse_monitor *monitor, lapse_hearing hearing, lapse_tick now)
{
    observe_time(monitor, now);
    if (hearing == LAPSE_TIME_DEAF && monitor->vouched < monitor->awake)
        take_back_unvouched(monitor);
    monitor->clear_since = row_start(monitor);
    monitor->hearing = hearing;
    monitor->plain_gap = hearing == LAPSE_TIME_CLEAR ? monitor->max_gap : 0;
}

void lapse_monitor_set_stall(lapse_monitor *monitor, lapse_tick stall)
{
    monitor->options.stall = stall == 1 ? 2 : stall;
    monitor->max_gap = stall ? monitor->options.stall : LAPSE_NEVER;
    lapse_monitor_set_hearing(monitor, monitor->hearing, monitor->now);
}

lapse_tick lapse_monitor_counted_part(lapse_monitor *monitor, lapse_tick gap)
{
    lapse_monitor_counters *counters = &monitor->counters;
    if (monitor->hearing == LAPSE_TIME_DEAF) {
        counters->deaf += gap;
        return 0;
    }
    if (gap > monitor->max_gap && any_key_awaited(monitor)) {
        counters->stalls++;
        counters->stalled += gap - monitor->max_gap / 2;
        gap = monitor->max_gap / 2;
    }
    counters->doubtful += monitor->hearing == LAPSE_TIME_CLEAR ? 0 : gap;
    return gap;
}
