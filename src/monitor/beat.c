/* SPDX-License-Identifier: MIT */
/*
 * Beats. With many keys a beat costs two cache misses, one after the other: its bucket, then its
 * entry. A batch is a pipeline that asks for each well before it is needed.
 */
#include "silence.h"

static ALWAYS_INLINE bool timer_is_due(const lapse_monitor *monitor, const key_entry *entry)
{
    return entry->due <= monitor->awake;
}

static_assert(LAPSE_BEAT_ALIVE == 0, "as await_beat returns, so that a beat ends in a jump");

static ALWAYS_INLINE void record_beat(lapse_monitor *monitor, key_entry *entry)
{
    entry->last_beat = monitor->now;
    monitor->counters.beats++;
}

/* A beat that is not simply a usual one, in time, of a key that is alive. */
[[gnu::noinline]] static int change_status(lapse_monitor *monitor, key_entry *entry,
                                           lapse_tick timeout)
{
    bool overdue =
        !monitor->options.forgive_late && is_awaited(entry) && timer_is_due(monitor, entry);
    lapse_tick deadline = overdue ? lapse_silence_deadline(monitor, entry) : LAPSE_NEVER;
    bool late = deadline < monitor->awake;
    int result = entry->status == LAPSE_KEY_ALIVE ? LAPSE_BEAT_ALIVE : LAPSE_BEAT_NEW;
    if (late || entry->status == LAPSE_KEY_DOWN) {
        if (!lapse_backlog_reserve(&monitor->backlog))
            return LAPSE_ENOMEM;
        if (late)
            lapse_backlog_push(&monitor->backlog,
                               (backlog_item){entry, caller_time(monitor, deadline),
                                              entry->last_beat, LAPSE_WENT_DOWN});
        lapse_backlog_push(&monitor->backlog,
                           (backlog_item){entry, monitor->now, entry->last_beat, LAPSE_WENT_UP});
        entry->named = true;
        monitor->counters.downs += late;
        monitor->counters.ups++;
        result = LAPSE_BEAT_RECOVERED;
    }
    set_key_status(monitor, entry, LAPSE_KEY_ALIVE);
    record_beat(monitor, entry);
    lapse_silence_begin(monitor, entry, timeout);
    return result;
}

static ALWAYS_INLINE int beat_entry(lapse_monitor *monitor, key_entry *entry, lapse_tick timeout)
{
    if (UNLIKELY(entry->status != LAPSE_KEY_ALIVE || entry->detailed || timeout ||
                 timer_is_due(monitor, entry)))
        return change_status(monitor, entry, timeout);
    record_beat(monitor, entry);
    return await_beat(monitor, entry);
}

[[gnu::noinline]] static int beat_hashed(lapse_monitor *monitor, const void *key, size_t size,
                                         uint64_t hash, lapse_tick timeout)
{
    key_entry *entry;
    int error = find_or_add(monitor, key, size, hash, &entry);
    return error ? error : beat_entry(monitor, entry, timeout);
}

/*
 * The processor overlaps the misses of single calls only as far as its window of instructions
 * reaches. So the usual case, a short key that is the first match in its bucket, calls nothing that
 * returns here.
 */
static ALWAYS_INLINE int beat_single(lapse_monitor *monitor, const void *key, size_t size,
                                     uint64_t hash, lapse_tick timeout)
{
    key_entry *entry = size <= INLINE_KEY_SIZE ? table_guess(&monitor->table, hash) : nullptr;
    if (UNLIKELY(!entry || !entry_has_key(entry, key, size)))
        return beat_hashed(monitor, key, size, hash, timeout);
    return beat_entry(monitor, entry, timeout);
}

[[gnu::noinline]] static int beat_portable(lapse_monitor *monitor, const void *key, size_t size,
                                           lapse_tick timeout)
{
    return beat_single(monitor, key, size, table_hash(&monitor->table, key, size), timeout);
}

[[WITH_AVX512]] static int beat_avx512(lapse_monitor *monitor, const void *key, size_t size,
                                       lapse_tick timeout)
{
    return beat_single(monitor, key, size, table_hash_avx512(&monitor->table, key, size), timeout);
}

int lapse_monitor_beat(lapse_monitor *monitor, const void *key, size_t size, lapse_tick now,
                       lapse_tick timeout)
{
    observe_time(monitor, now);
    return monitor->table.has_avx512 ? beat_avx512(monitor, key, size, timeout)
                                     : beat_portable(monitor, key, size, timeout);
}

/* ---- Batches ---- */

/* The beats from one stage to the next: enough hashing to fill the time that a miss takes. */
constexpr size_t PIPELINE_GAP = 16;
constexpr size_t PIPELINE_LENGTH = 4 * PIPELINE_GAP;

typedef struct {
    uint64_t hash;
    const key_entry *guess; /* for prefetching only: earlier beats may yet change the table */
} beat_in_flight;

static ALWAYS_INLINE void fetch_bucket(const key_table *table, const lapse_beat *beat,
                                       beat_in_flight *flight, bool avx512)
{
    if (beat->key) {
        flight->hash = avx512 ? table_hash_avx512(table, beat->key, beat->size)
                              : table_hash(table, beat->key, beat->size);
        prefetch(index_home(&table->index, flight->hash));
    }
}

static ALWAYS_INLINE void fetch_entry(const key_table *table, const lapse_beat *beat,
                                      beat_in_flight *flight)
{
    lapse_key_id id;
    if (beat->key) {
        index_search search = index_begin(&table->index, flight->hash);
        id = index_next(&search);
        if (UNLIKELY(id == INDEX_NONE))
            prefetch(&search.segment->count); /* which adding the key will need */
    } else {
        id = beat->id;
    }
    flight->guess = id < table->entry_count ? table_entry(table, id) : nullptr;
    prefetch(flight->guess);
}

static ALWAYS_INLINE void fetch_long_key(const lapse_beat *beat, const beat_in_flight *flight)
{
    if (beat->key && beat->size > INLINE_KEY_SIZE && flight->guess) {
        const unsigned char *key = entry_key(flight->guess);
        prefetch(key);
        prefetch(key + flight->guess->size);
    }
}

/* An allocation that fails costs several system calls, so a batch does not repeat it. */
[[gnu::noinline]] static int refuse_key(lapse_monitor *monitor, size_t size, int error)
{
    if (error == LAPSE_ENOMEM)
        monitor->unaffordable = fewer(monitor->unaffordable, size > INLINE_KEY_SIZE ? size : 0);
    return error;
}

static ALWAYS_INLINE int finish_beat(lapse_monitor *monitor, lapse_beat *beat, uint64_t hash,
                                     bool apply)
{
    if (apply)
        observe_time(monitor, beat->time);
    key_entry *entry;
    if (beat->key) {
        int error = find_or_add(monitor, beat->key, beat->size, hash, &entry);
        if (error)
            return refuse_key(monitor, beat->size, error);
        beat->id = entry->id;
    } else if (!(entry = table_get(&monitor->table, beat->id))) {
        return LAPSE_EINVAL;
    }
    return apply ? beat_entry(monitor, entry, beat->timeout) : 0;
}

static ALWAYS_INLINE size_t run_pipeline(lapse_monitor *monitor, lapse_beat *beats, size_t count,
                                         bool apply, bool avx512)
{
    const key_table *table = &monitor->table;
    beat_in_flight flights[PIPELINE_LENGTH] = {};
    size_t failed = 0;
    /* Before a stage begins, its position has wrapped below 0 and so is beyond `count`. */
    for (size_t first = 0; first < count + (size_t)3 * PIPELINE_GAP; first++) {
        size_t i = first;
        if (i < count)
            fetch_bucket(table, &beats[i], &flights[i % PIPELINE_LENGTH], avx512);
        if ((i -= PIPELINE_GAP) < count)
            fetch_entry(table, &beats[i], &flights[i % PIPELINE_LENGTH]);
        if ((i -= PIPELINE_GAP) < count)
            fetch_long_key(&beats[i], &flights[i % PIPELINE_LENGTH]);
        if ((i -= PIPELINE_GAP) < count) {
            int result = finish_beat(monitor, &beats[i], flights[i % PIPELINE_LENGTH].hash, apply);
            beats[i].result = result;
            failed += result < 0;
        }
    }
    monitor->unaffordable = SIZE_MAX;
    return failed;
}

[[WITH_AVX512]] static size_t batch_avx512(lapse_monitor *monitor, lapse_beat *beats, size_t count,
                                           bool apply)
{
    return run_pipeline(monitor, beats, count, apply, true);
}

static size_t run_batch(lapse_monitor *monitor, lapse_beat *beats, size_t count, bool apply)
{
    return monitor->table.has_avx512 ? batch_avx512(monitor, beats, count, apply)
                                     : run_pipeline(monitor, beats, count, apply, false);
}

size_t lapse_monitor_beat_many(lapse_monitor *monitor, lapse_beat *beats, size_t count)
{
    return run_batch(monitor, beats, count, true);
}

size_t lapse_monitor_intern(lapse_monitor *monitor, lapse_beat *beats, size_t count)
{
    return run_batch(monitor, beats, count, false);
}
