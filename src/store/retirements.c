/* SPDX-License-Identifier: MIT */
/*
 * A watcher remembers the latest retirements that it made or read of, and repeats them all when the
 * store has lost data. That is safe because a retirement has a time, and undoes nothing later: the
 * script keeps a key with a later beat, and a watcher puts back what it knows to be later.
 */
#include "outbox.h"

/*
 * The oldest retirement makes way. An id may have gone to another key meanwhile, but an entry
 * counts only if that key has been retired too, and later: so the entry adds nothing.
 */
static void list_retirement(known_keys *keys, known_key *key, micros time)
{
    struct retirement *place = &keys->retirements[keys->retirement_count % RETIREMENTS];
    known_key *oldest = keys->retirement_count++ >= RETIREMENTS ? key_by_id(keys, place->id) : key;
    if (oldest != key && oldest->used && oldest->retired && oldest->sent <= place->time)
        lapse_keys_remove(keys, oldest);
    *place = (struct retirement){time, key->id};
    key->listed = true;
}

static void set_aside(known_keys *keys, known_key *key, micros time)
{
    if (key->retired && time <= key->sent + CLOCKS_AGREE)
        return;
    lapse_keys_release(keys, key);
    key->retired = true;
    key->last = NO_BEAT_YET;
    key->sent = time;
    list_retirement(keys, key, time);
}

bool lapse_retirements_order(known_keys *keys, const void *key, size_t size, micros time)
{
    if (!lapse_outbox_order(&keys->outboxes[shard_of(key, size)],
                            (order){CHANGE_RETIRE, time, size}, key))
        return false;
    known_key *known = lapse_keys_record(keys, lapse_interner_add(keys->ids, key, size));
    if (known && known->last <= time)
        set_aside(keys, known, time);
    return true;
}

bool lapse_retirements_note(known_keys *keys, const lapse_store_event *event, bool was_down,
                            micros time, micros offset, micros now)
{
    known_key *key =
        lapse_keys_record(keys, lapse_interner_add(keys->ids, event->key, event->size));
    if (!key)
        return was_down;
    /* What this watcher knows to be later: a beat of its own, an expectation, or a transition. */
    micros own = key->retired ? NO_BEAT_YET : later(key->last, key->sent);
    bool is_own_later = own + offset + CLOCKS_AGREE > time;
    bool is_expected = is_own_later && key->last == NO_BEAT_YET;
    bool has_transition = key->history == SEEN_UP || key->history == SEEN_DOWN;
    bool is_old_news =
        has_transition && !key->retired && (is_expected || key->told > time + CLOCKS_AGREE);
    bool tells =
        !is_old_news && key->history != SEEN_GONE && (was_down || key->history == SEEN_DOWN);

    if (!is_old_news && !is_expected)
        key->history = tells || key->history == SEEN_GONE ? SEEN_GONE : SEEN_NOTHING;
    if (is_old_news || is_own_later)
        lapse_keys_send(keys, key, now);
    else
        set_aside(keys, key, time - offset);
    return tells;
}

void lapse_retirements_repeat(known_keys *keys, unsigned shard)
{
    for (size_t i = 0; i < RETIREMENTS && i < keys->retirement_count; i++) {
        const known_key *key = key_by_id(keys, keys->retirements[i].id);
        interned_key name = lapse_interner_key(keys->ids, key->id);
        if (key->listed && key->shard == shard)
            lapse_outbox_order(&keys->outboxes[shard],
                               (order){key->history == SEEN_GONE ? CHANGE_GONE : CHANGE_RETIRE,
                                       keys->retirements[i].time, name.size},
                               name.data);
    }
}
