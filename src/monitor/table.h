/* SPDX-License-Identifier: MIT */
/*
 * The keys: an entry for each, found by key or by id. An entry is one cache line that holds all
 * that a beat touches, a short key included, and it never moves.
 *
 * A removed entry that a transition has named keeps its id and its key's bytes until the caller
 * says that the transition has been polled. Any other is free at once.
 */
#ifndef LAPSE_MONITOR_TABLE_H
#define LAPSE_MONITOR_TABLE_H

#include "../system/system.h"
#include "id_set.h"
#include "index.h"
#include "siphash_avx512.h"

#include <lapse/monitor.h>
#include <lapse/timetable.h>

#include <string.h>

/* An inline key has room for a UUID in text. */
constexpr size_t INLINE_KEY_SIZE = 40;
constexpr uint8_t KEY_REMOVED = LAPSE_KEY_DOWN + 1;

/*
 * SipHash-1-3, the variant for hash tables, whose output nobody sees. With 2-4, single beats at a
 * million keys take twice as long: the next one no longer fits in the processor's window.
 */
constexpr unsigned HASH_ROUNDS = 1;

typedef struct key_entry {
    alignas(CACHE_LINE_SIZE) union {
        struct {
            lapse_tick last_beat;
            lapse_tick due; /* when its timer fires; the timetable may have an earlier time */
        };
        struct {
            struct key_entry *next;
            uint64_t stamp;
        } removed;
    };
    lapse_key_id id;
    uint16_t size;
    uint8_t timeout_number; /* which of the monitor's shared timeouts is the key's own */
    uint8_t status : 2;     /* a lapse_key_status, or KEY_REMOVED */
    uint8_t interned : 1;   /* it has no deadline, not even LAPSE_NEVER */
    uint8_t detailed : 1;   /* see silence.h */
    uint8_t has_data : 1;   /* so that unused user pointers are never written or read */
    uint8_t named : 1;      /* by some transition */
    uint8_t kept : 1;       /* it is never forgotten */
    union {
        unsigned char inside[INLINE_KEY_SIZE]; /* padded with zeros */
        unsigned char *outside;
    } key;
} key_entry;

static_assert(sizeof(key_entry) == CACHE_LINE_SIZE, "a beat touches one line of its entry");

/* See silence.h. Unused ones are never written, so they take no memory. */
typedef struct {
    lapse_tick start;     /* it may lie before 0, and then has wrapped */
    lapse_tick carried;   /* how much of the silence an earlier monitor counted */
    lapse_tick grace_end; /* the length of silence that a grace allows; or 0 */
    lapse_tick timeout;   /* for this silence alone; or 0 */
    lapse_tick own_timeout;
    lapse_tick held_due; /* when its timer fired, if waiting beats hold the verdict; or 0 */
} silence_detail;

typedef struct {
    siphash_state seed;
    bool has_avx512;
    key_index index;
    lapse_timetable *timers; /* by id */
    stable_array entries, data, details;
    id_set present, down;
    id_set held;          /* every key that has a `held_due`, and some that had one */
    uint32_t entry_count; /* removed ones too */
    size_t outside_count; /* entries whose key is allocated */
    key_entry *free, *oldest_held, *newest_held;
} key_table;

/* Starts from all zeros. False: see errno. Either way, lapse_table_free ends it. */
bool lapse_table_init(key_table *table);
void lapse_table_free(key_table *table);

/* A removed entry that is free, or is held with a stamp of at most `polled`; or NULL. */
key_entry *lapse_table_spare(const key_table *table, uint64_t polled);

/*
 * Adds a key that is not there, in the entry that lapse_table_spare gave or else a new one. Leaves
 * `due`, `last_beat` and `status` to the caller. NULL: no memory.
 */
key_entry *lapse_table_add(key_table *table, const unsigned char *key, size_t size, uint64_t hash,
                           key_entry *spare);

/* Removes an entry whose timer is idle; the caller takes it out of the index. Stamps never
 * decrease. */
void lapse_table_remove(key_table *table, key_entry *entry, uint64_t stamp);

static ALWAYS_INLINE key_entry *table_entry(const key_table *table, lapse_key_id id)
{
    return array_item(&table->entries, id, sizeof(key_entry));
}

static ALWAYS_INLINE void **table_data(const key_table *table, lapse_key_id id)
{
    return array_item(&table->data, id, sizeof(void *));
}

static inline silence_detail *table_detail(const key_table *table, lapse_key_id id)
{
    return array_item(&table->details, id, sizeof(silence_detail));
}

static inline void *entry_data(const key_table *table, const key_entry *entry)
{
    return entry->has_data ? *table_data(table, entry->id) : nullptr;
}

/* An overlong key is in no table, so it is not worth the time to hash. */
static ALWAYS_INLINE uint64_t table_hash(const key_table *table, const void *key, size_t size)
{
    return size <= LAPSE_MAX_KEY_SIZE ? siphash(&table->seed, key, size, HASH_ROUNDS) : 0;
}

static ALWAYS_INLINE const unsigned char *entry_key(const key_entry *entry)
{
    return entry->size <= INLINE_KEY_SIZE ? entry->key.inside : entry->key.outside;
}

static ALWAYS_INLINE bool entry_has_key(const key_entry *entry, const unsigned char *key,
                                        size_t size)
{
    const unsigned char *own = entry->key.inside;
    if (entry->size != size)
        return false;
    if (size > INLINE_KEY_SIZE)
        return memcmp(entry->key.outside, key, size) == 0;
    if (size < 8)
        return little_endian_64(own) == little_endian_short(key, size);
    /* Comparisons of fixed sizes are inlined. They overlap, to cover any size in between. */
    if (size <= 16)
        return memcmp(own, key, 8) == 0 && memcmp(own + size - 8, key + size - 8, 8) == 0;
    return memcmp(own, key, 16) == 0 && memcmp(own + size - 16, key + size - 16, 16) == 0 &&
           (size <= 32 || memcmp(own + 16, key + 16, 8) == 0);
}

[[WITH_AVX512]] static inline uint64_t table_hash_avx512(const key_table *table, const void *key,
                                                         size_t size)
{
    return size <= LAPSE_MAX_KEY_SIZE ? siphash_avx512(&table->seed, key, size, HASH_ROUNDS) : 0;
}

/* The entry that most likely has the key, or NULL, without a look at any entry. */
static ALWAYS_INLINE key_entry *table_guess(const key_table *table, uint64_t hash)
{
    const index_bucket *home = index_home(&table->index, hash);
    uint64_t matches = bucket_matches(home, index_tag(hash));
    return matches ? table_entry(table, home->ids[first_match(matches)]) : nullptr;
}

static ALWAYS_INLINE key_entry *table_find(const key_table *table, const unsigned char *key,
                                           size_t size, uint64_t hash)
{
    index_search search = index_begin(&table->index, hash);
    for (uint32_t id; (id = index_next(&search)) != INDEX_NONE;) {
        key_entry *entry = table_entry(table, id);
        if (LIKELY(entry_has_key(entry, key, size)))
            return entry;
    }
    return nullptr;
}

static ALWAYS_INLINE key_entry *table_get(const key_table *table, lapse_key_id id)
{
    if (id >= table->entry_count)
        return nullptr;
    key_entry *entry = table_entry(table, id);
    return entry->status == KEY_REMOVED ? nullptr : entry;
}

#endif
