/* SPDX-License-Identifier: MIT */
/* Adding, finding, walking and removing keys: all that needs no beat. */
#include "silence.h"

static size_t key_count(const lapse_monitor *monitor)
{
    return monitor->counters.expected + monitor->counters.alive + monitor->counters.down;
}

int lapse_monitor_add_entry(lapse_monitor *monitor, const void *key, size_t size, uint64_t hash,
                            key_entry **entry)
{
    if (size > LAPSE_MAX_KEY_SIZE)
        return LAPSE_EKEYSIZE;
    /* An id that the latest poll named is kept from new keys, for as long as there are others. */
    key_entry *spare = lapse_table_spare(&monitor->table, monitor->settled);
    if (!spare && monitor->table.entry_count == monitor->options.max_keys &&
        !(spare = lapse_table_spare(&monitor->table, monitor->polled)))
        return LAPSE_EFULL;
    if (size >= monitor->unaffordable)
        return LAPSE_ENOMEM;
    key_entry *added = lapse_table_add(&monitor->table, key, size, hash, spare);
    if (!added)
        return LAPSE_ENOMEM;
    added->last_beat = added->due = LAPSE_NEVER;
    added->interned = true;
    added->status = LAPSE_KEY_EXPECTED;
    monitor->counters.expected++;
    monitor->longest_key = size > monitor->longest_key ? size : monitor->longest_key;
    *entry = added;
    return 0;
}

void lapse_monitor_remove_entry(lapse_monitor *monitor, key_entry *entry)
{
    const lapse_monitor_counters *counters = &monitor->counters;
    lapse_timetable_stop(monitor->table.timers, entry->id);
    set_key_status(monitor, entry, LAPSE_KEY_EXPECTED);
    monitor->counters.expected--;
    lapse_table_remove(&monitor->table, entry,
                       counters->downs + counters->ups + counters->forgotten);
}

/* An expected key has its grace as its timeout. For another, one grace may lengthen a silence. */
static void resume_silence(lapse_monitor *monitor, key_entry *entry, const lapse_silence *saved,
                           lapse_tick grace)
{
    bool expected = entry->status == LAPSE_KEY_EXPECTED;
    silence_detail silence = {.start = monitor->awake - saved->length,
                              .carried = saved->length,
                              .grace_end = saved->grace_end,
                              .timeout = expected ? grace : 0,
                              .own_timeout =
                                  saved->timeout ? saved->timeout : monitor->options.timeout};
    if (grace && !expected && !silence.grace_end)
        silence.grace_end = saturating_sum(saved->length, grace);
    if (silence.carried || silence.grace_end)
        lapse_silence_await(monitor, entry, silence);
    else
        lapse_silence_begin(monitor, entry, silence.timeout);
}

int lapse_monitor_resume(lapse_monitor *monitor, const lapse_key_info *info,
                         const lapse_silence *silence, lapse_tick now, lapse_tick grace)
{
    if ((unsigned)info->status > LAPSE_KEY_DOWN)
        return LAPSE_EINVAL;
    observe_time(monitor, now);
    size_t before = key_count(monitor);
    key_entry *entry;
    int error = find_or_add(monitor, info->key, info->size,
                            table_hash(&monitor->table, info->key, info->size), &entry);
    if (error || key_count(monitor) == before)
        return error;

    if (info->data)
        lapse_monitor_set_data(monitor, entry->id, info->data);
    if (info->status != LAPSE_KEY_EXPECTED)
        entry->last_beat = info->last_beat;
    lapse_silence_give_timeout(monitor, entry, silence->timeout);
    if (info->status == LAPSE_KEY_DOWN) {
        set_key_down(monitor, entry);
    } else {
        set_key_status(monitor, entry, info->status);
        resume_silence(monitor, entry, silence, grace);
    }
    return 0;
}

int lapse_monitor_restore(lapse_monitor *monitor, const lapse_key_info *info, lapse_tick now,
                          lapse_tick grace)
{
    return lapse_monitor_resume(monitor, info, &(lapse_silence){}, now, grace);
}

int lapse_monitor_expect(lapse_monitor *monitor, const void *key, size_t size, lapse_tick now,
                         lapse_tick grace)
{
    lapse_key_info info = {.status = LAPSE_KEY_EXPECTED, .key = key, .size = size};
    return lapse_monitor_restore(monitor, &info, now, grace);
}

static bool describe_key(const lapse_monitor *monitor, const key_entry *entry, lapse_key_info *info)
{
    if (!entry)
        return false;

    *info = (lapse_key_info){
        .status = (lapse_key_status)entry->status,
        .id = entry->id,
        .key = entry_key(entry),
        .size = entry->size,
        .data = entry_data(&monitor->table, entry),
        .last_beat = entry->last_beat,
        .deadline = is_awaited(entry) ? caller_time(monitor, lapse_silence_deadline(monitor, entry))
                                      : LAPSE_NEVER,
    };
    return true;
}

bool lapse_monitor_find(const lapse_monitor *monitor, const void *key, size_t size,
                        lapse_key_info *info)
{
    const key_table *table = &monitor->table;
    return describe_key(monitor, table_find(table, key, size, table_hash(table, key, size)), info);
}

bool lapse_monitor_get(const lapse_monitor *monitor, lapse_key_id id, lapse_key_info *info)
{
    return describe_key(monitor, table_get(&monitor->table, id), info);
}

static bool walk_ids(const lapse_monitor *monitor, const id_set *ids, lapse_key_id *cursor,
                     lapse_key_info *info)
{
    lapse_key_id id = lapse_id_set_next(ids, *cursor);
    if (id != ID_SET_NONE)
        *cursor = id + 1;
    return lapse_monitor_get(monitor, id, info);
}

bool lapse_monitor_each(const lapse_monitor *monitor, lapse_key_id *cursor, lapse_key_info *info)
{
    return walk_ids(monitor, &monitor->table.present, cursor, info);
}

bool lapse_monitor_each_down(const lapse_monitor *monitor, lapse_key_id *cursor,
                             lapse_key_info *info)
{
    return walk_ids(monitor, &monitor->table.down, cursor, info);
}

bool lapse_monitor_set_data(lapse_monitor *monitor, lapse_key_id id, void *data)
{
    key_entry *entry = table_get(&monitor->table, id);
    if (entry) {
        *table_data(&monitor->table, id) = data;
        entry->has_data = true;
    }
    return entry != nullptr;
}

bool lapse_monitor_keep(lapse_monitor *monitor, lapse_key_id id)
{
    key_entry *entry = table_get(&monitor->table, id);
    if (!entry)
        return false;
    entry->kept = true;
    if (entry->status == LAPSE_KEY_DOWN)
        set_timer(monitor, entry, LAPSE_NEVER);
    return true;
}

bool lapse_monitor_remove(lapse_monitor *monitor, lapse_key_id id)
{
    key_entry *entry = table_get(&monitor->table, id);
    if (entry) {
        lapse_index_remove(&monitor->table.index, id);
        lapse_monitor_remove_entry(monitor, entry);
    }
    return entry != nullptr;
}
