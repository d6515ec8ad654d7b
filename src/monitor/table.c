/* SPDX-License-Identifier: MIT */
#include "table.h"

#include <errno.h>
#include <stdlib.h>

bool lapse_table_init(key_table *table)
{
    unsigned char secret[SIPHASH_SECRET_SIZE] = {}; /* MemorySanitizer does not see it filled */
    if (!lapse_system_random(secret, sizeof secret))
        return false;
    table->seed = siphash_seed(secret);
    table->has_avx512 = cpu_has_avx512();
    if (lapse_index_init(&table->index) && (table->timers = lapse_timetable_new(0)))
        return true;
    errno = ENOMEM;
    return false;
}

static void release_key(key_table *table, key_entry *entry)
{
    if (entry->size > INLINE_KEY_SIZE) {
        free(entry->key.outside);
        table->outside_count--;
    }
}

void lapse_table_free(key_table *table)
{
    for (lapse_key_id id = 0; table->outside_count > 0; id++)
        release_key(table, table_entry(table, id));
    lapse_array_free(&table->entries);
    lapse_array_free(&table->data);
    lapse_array_free(&table->details);
    lapse_id_set_free(&table->present);
    lapse_id_set_free(&table->down);
    lapse_id_set_free(&table->held);
    lapse_timetable_free(table->timers);
    lapse_index_free(&table->index);
}

key_entry *lapse_table_spare(const key_table *table, uint64_t polled)
{
    key_entry *held = table->oldest_held;
    return held && held->removed.stamp <= polled ? held : table->free;
}

static bool reserve_id(key_table *table, lapse_key_id id)
{
    return lapse_array_reserve(&table->entries, id, sizeof(key_entry)) &&
           lapse_array_reserve(&table->data, id, sizeof(void *)) &&
           lapse_array_reserve(&table->details, id, sizeof(silence_detail)) &&
           lapse_id_set_reserve(&table->present, id) && lapse_id_set_reserve(&table->down, id) &&
           lapse_id_set_reserve(&table->held, id) &&
           lapse_timetable_resize(table->timers, (size_t)id + 1) == 0;
}

key_entry *lapse_table_add(key_table *table, const unsigned char *key, size_t size, uint64_t hash,
                           key_entry *spare)
{
    key_entry *entry = spare;
    lapse_key_id id = spare ? spare->id : table->entry_count;

    unsigned char *outside = nullptr;
    if (size > INLINE_KEY_SIZE && !(outside = malloc(size)))
        return nullptr;
    if ((!spare && !reserve_id(table, id)) || !lapse_index_insert(&table->index, hash, id)) {
        free(outside);
        return nullptr;
    }

    /* The key is copied before the old one is released, in case it is a part of that. */
    key_entry fresh = {.id = id, .size = (uint16_t)size};
    if (outside)
        fresh.key.outside = outside;
    if (size > 0)
        memcpy(outside ? outside : fresh.key.inside, key, size);
    table->outside_count += outside != nullptr;
    if (spare) {
        *(spare == table->free ? &table->free : &table->oldest_held) = spare->removed.next;
        release_key(table, entry);
    } else {
        entry = table_entry(table, table->entry_count++);
    }
    *entry = fresh;
    lapse_id_set_put(&table->present, id, true);
    return entry;
}

void lapse_table_remove(key_table *table, key_entry *entry, uint64_t stamp)
{
    entry->status = KEY_REMOVED;
    entry->has_data = false;
    lapse_id_set_put(&table->present, entry->id, false);
    entry->removed.stamp = stamp;
    entry->removed.next = entry->named ? nullptr : table->free;
    if (!entry->named) {
        table->free = entry;
        return;
    }
    *(table->oldest_held ? &table->newest_held->removed.next : &table->oldest_held) = entry;
    table->newest_held = entry;
}
