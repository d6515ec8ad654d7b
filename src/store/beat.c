/* SPDX-License-Identifier: MIT */
/* What the caller says of keys. Nothing here does I/O. */
#include "watcher.h"

constexpr size_t SLICE = 16; /* beats whose cache misses overlap; more crowd the cache */

static int check_key(const lapse_store *store, size_t size)
{
    if (store->leaving)
        return LAPSE_ESHUTDOWN;
    return size == 0 ? LAPSE_EINVAL : size > LAPSE_MAX_KEY_SIZE ? LAPSE_EKEYSIZE : 0;
}

/* outbox.h has the rule. A watcher's first beat of a key, and one that revives it, go at once. */
static void hear(lapse_store *store, known_key *key, micros time)
{
    micros timeout = lapse_keys_timeout(&store->keys, key);
    if (key->last == NO_BEAT_YET)
        key->sent = NO_BEAT_YET;
    if (key->history == SEEN_EXPECTED)
        key->history = SEEN_NOTHING;
    key->last = later(key->last, time);
    micros hold = timeout / 4 - store->tick; /* a request may wait for a tick */
    bool holds = key->history != SEEN_DOWN && time - key->sent < hold;
    micros when = holds ? time + hold : store->now;
    lapse_keys_send(&store->keys, key, when);
    store->next = earlier(store->next, when);
    store->counters.beats++;
}

size_t lapse_store_beat_many(lapse_store *store, lapse_beat *beats, size_t count)
{
    uint64_t hashes[SLICE];
    size_t failed = 0;
    for (size_t i = 0; i < count; i++) {
        lapse_beat *beat = &beats[i];
        if (i % SLICE == 0)
            lapse_interner_hash_many(store->keys.ids, beat, count - i < SLICE ? count - i : SLICE,
                                     hashes);
        int id = check_key(store, beat->size);
        if (id == 0)
            id = lapse_interner_add_hashed(store->keys.ids, beat->key, beat->size,
                                           hashes[i % SLICE]);
        known_key *key = lapse_keys_admit(&store->keys, id, true, &beat->result);
        if (key)
            hear(store, key, watcher_time(store, beat->time));
        failed += !key;
    }
    return failed;
}

/* Finds or adds one key of this watcher's own. NULL, with `error`. */
static known_key *admit(lapse_store *store, const void *key, size_t size, int *error)
{
    if ((*error = check_key(store, size)))
        return nullptr;
    return lapse_keys_admit(&store->keys, lapse_interner_add(store->keys.ids, key, size), true,
                            error);
}

int lapse_store_beat(lapse_store *store, const void *key, size_t size, uint64_t now)
{
    int error;
    known_key *known = admit(store, key, size, &error);
    if (known)
        hear(store, known, watcher_time(store, now));
    return error;
}

int lapse_store_expect(lapse_store *store, const void *key, size_t size, uint64_t now,
                       uint64_t grace)
{
    int error;
    known_key *known = admit(store, key, size, &error);
    if (!known)
        return error;
    if (!known->kept && store->settings.forget_after) {
        lapse_keys_send(&store->keys, known, store->now);
        store->next = store->now;
    }
    known->kept = true;
    if ((known->history != SEEN_NOTHING && known->history != SEEN_GONE) ||
        known->last != NO_BEAT_YET)
        return 0;
    const micros century = MILLISECONDS(1000) * 86400 * 36500;
    lapse_keys_timeout(&store->keys, known);
    micros timeout = store->settings.timeouts[known->class];
    known->told = !timeout ? century : earlier(grace ? whole_micros(grace) : timeout, century);
    known->history = SEEN_EXPECTED;
    known->sent = watcher_time(store, now);
    lapse_keys_send(&store->keys, known, store->now);
    store->next = store->now;
    return 0;
}

int lapse_store_retire(lapse_store *store, const void *key, size_t size, uint64_t now)
{
    int error = check_key(store, size);
    if (error)
        return error;
    if (!lapse_retirements_order(&store->keys, key, size, watcher_time(store, now)))
        return LAPSE_ENOMEM;
    store->next = store->now;
    return 0;
}
