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

lapse_tick lapse_silence_deadline(const lapse_monitor *monitor, const key_entry *entry)
{
    lapse_tick due = entry->due;
    if (due == LAPSE_NEVER)
        return due;
    silence_detail silence = silence_of(monitor, entry);
    lapse_tick timeout = timeout_of(entry, &silence), earliest = due - 1;
    lapse_tick left_in_all = excess(saturating_sum(timeout, timeout), earliest - silence.start);
    return later(earliest, earlier(saturating_sum(row_start(monitor), timeout),
                                   saturating_sum(earliest, left_in_all)));
}

void lapse_silence_await(lapse_monitor *monitor, key_entry *entry, silence_detail silence)
{
    *table_detail(&monitor->table, entry->id) = silence;
    entry->detailed = true;
    entry->interned = false;
    lapse_tick timeout = timeout_of(entry, &silence), length = monitor->awake - silence.start;
    lapse_tick wait = earlier(excess(timeout, length - earlier(length, silence.carried)),
                              excess(saturating_sum(timeout, timeout), length));
    wait = timeout == LAPSE_NEVER ? timeout : later(wait, excess(silence.grace_end, length));
    set_timer(monitor, entry, saturating_sum(monitor->awake, saturating_sum(wait, 1)));
}

void lapse_silence_put_off(lapse_monitor *monitor, key_entry *entry, lapse_tick deadline)
{
    *table_detail(&monitor->table, entry->id) = silence_of(monitor, entry);
    entry->detailed = true;
    entry->due = LAPSE_NEVER; /* it has left the timetable */
    set_timer(monitor, entry, saturating_sum(deadline, 1));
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
        silence->length = monitor->awake - detail.start;
        silence->grace_end = detail.grace_end;
    }
    return true;
}

void lapse_monitor_set_hearing(lapse_monitor *monitor, lapse_hearing hearing, lapse_tick now)
{
    observe_time(monitor, now);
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
