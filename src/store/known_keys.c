/* SPDX-License-Identifier: MIT */
/* The keys that a watcher knows: adding them, timing their renewals, and forgetting them. */
#include "outbox.h"

#include <stdlib.h>

bool lapse_keys_init(known_keys *keys)
{
    for (outbox *box = keys->outboxes; box < keys->outboxes + SHARDS; box++) {
        box->keys = keys;
        if (!(box->timers = lapse_queue_new(LAPSE_WHEEL, 0)))
            return false;
        lapse_queue_set_data(box->timers, box);
    }
    keys->retirements = malloc(RETIREMENTS * sizeof *keys->retirements);
    return keys->retirements && (keys->ids = lapse_interner_new(sizeof(known_key))) != nullptr;
}

void lapse_keys_free(known_keys *keys)
{
    for (outbox *box = keys->outboxes; box < keys->outboxes + SHARDS; box++) {
        lapse_bytes_take(&box->orders, box->orders.size);
        lapse_queue_free(box->timers);
    }
    free(keys->retirements);
    lapse_interner_free(keys->ids);
}

static void on_timer(lapse_queue *queue, lapse_timer *timer)
{
    outbox *box = lapse_queue_data(queue);
    known_key *key = lapse_container_of(timer, known_key, timer);
    if (key->unsent)
        box->batch[box->count++] = key->id;
    else
        lapse_keys_remove(box->keys, key);
    key->unsent = false;
}

static_assert(sizeof(known_key) == 64, "a beat touches one cache line");

known_key *lapse_keys_record(known_keys *keys, int id)
{
    known_key *key = id < 0 ? nullptr : key_by_id(keys, (lapse_key_id)id);
    if (key && !key->used) {
        interned_key name = lapse_interner_key(keys->ids, (lapse_key_id)id);
        *key = (known_key){.last = NO_BEAT_YET,
                           .sent = NO_BEAT_YET,
                           .id = (lapse_key_id)id,
                           .shard = shard_of(name.data, name.size) & 15,
                           .used = true,
                           .retired = true};
        lapse_timer_init(&key->timer, on_timer);
    }
    return key;
}

known_key *lapse_keys_admit(known_keys *keys, int id, bool own, int *error)
{
    known_key *key = lapse_keys_record(keys, id);
    *error = key ? 0 : id;
    if (!key || (!key->retired && (key->own || !own)))
        return key;
    size_t *count = own ? &keys->own_count : &keys->other_count;
    if (*count == keys->max_keys) {
        if (key->retired && !key->listed)
            lapse_keys_remove(keys, key);
        *error = LAPSE_EFULL;
        return nullptr;
    }
    if (key->retired) {
        key->retired = false;
        key->sent = NO_BEAT_YET;
        key->history = own && key->history != SEEN_GONE ? SEEN_NOTHING : key->history;
    } else {
        keys->other_count--;
    }
    key->own = own;
    ++*count;
    return key;
}

known_key *lapse_keys_find(const known_keys *keys, const void *key, size_t size)
{
    int id = lapse_interner_find(keys->ids, key, size);
    return id < 0 ? nullptr : key_by_id(keys, (lapse_key_id)id);
}

void lapse_keys_release(known_keys *keys, known_key *key)
{
    lapse_stop(keys->outboxes[key->shard].timers, &key->timer);
    key->unsent = false;
    *(key->own ? &keys->own_count : &keys->other_count) -= !key->retired;
    key->own = key->kept = false;
}

void lapse_keys_remove(known_keys *keys, known_key *key)
{
    lapse_keys_release(keys, key);
    lapse_interner_remove(keys->ids, key->id);
}

micros lapse_keys_timeout(const known_keys *keys, known_key *key)
{
    const shared_settings *settings = keys->settings;
    if (key->edition != settings->edition) {
        interned_key name = lapse_interner_key(keys->ids, key->id);
        key->class = class_of_key(settings, name.data, name.size);
        key->edition = settings->edition;
    }
    micros timeout = settings->timeouts[key->class];
    return timeout ? timeout : earlier(settings->shortest, MILLISECONDS(60000));
}

void lapse_keys_send(known_keys *keys, known_key *key, micros when)
{
    if (key->unsent && lapse_deadline(&key->timer) <= (lapse_tick)when)
        return;
    key->unsent = true;
    lapse_start_at(keys->outboxes[key->shard].timers, &key->timer, (lapse_tick)when);
}

void lapse_keys_await_forgetting(known_keys *keys, known_key *key, micros now)
{
    if (!keys->settings->forget_after || key->unsent || key->kept)
        return;
    micros verdict = key->history == SEEN_DOWN       ? 0
                     : key->history == SEEN_EXPECTED ? 2 * key->told
                                                     : 2 * lapse_keys_timeout(keys, key);
    lapse_start_at(keys->outboxes[key->shard].timers, &key->timer,
                   (lapse_tick)(now + verdict + keys->settings->forget_after));
}

/* Was the key retired and expected anew, and is this transition from its life before? */
static bool precedes_expectation(const known_key *key, micros beat, bool has_beat, micros now)
{
    return key->listed && !key->retired && key->history == SEEN_EXPECTED &&
           (has_beat ? beat < key->sent : now + CLOCKS_AGREE < key->sent + key->told);
}

bool lapse_keys_note(known_keys *keys, const lapse_store_event *event, micros beat, micros offset,
                     micros now)
{
    int error;
    known_key *key = lapse_keys_find(keys, event->key, event->size);
    /* A key stays retired through transitions that follow from its beats of before. */
    if (!key || (key->retired && (beat == 0 || beat > key->sent + offset + CLOCKS_AGREE))) {
        int id = lapse_interner_add(keys->ids, event->key, event->size);
        known_key *added = lapse_keys_admit(keys, id, false, &error);
        key = added ? added : key;
    }
    if (!key || precedes_expectation(key, beat - offset, beat > 0, now))
        return true;
    /* A key that was forgotten, and came back as new, goes down twice in a row. */
    key_history history = event->kind == LAPSE_STORE_UP ? SEEN_UP : SEEN_DOWN;
    if (history == SEEN_DOWN ? key->history == SEEN_UP && beat < key->told
                             : key->history == SEEN_DOWN && beat <= key->told)
        return false;
    key->losses = keys->outboxes[key->shard].losses;
    bool repeat = key->history == history &&
                  (history == SEEN_UP || beat <= key->told || !keys->settings->forget_after);
    key->told = key->history == history ? later(key->told, beat) : beat;
    key->history = history;
    lapse_keys_await_forgetting(keys, key, now);
    return !repeat;
}
