/* SPDX-License-Identifier: MIT */
/* Making a shard's next batch, and settling it once the store has it. */
#include "outbox.h"

constexpr size_t WALK_KEYS = 64 * BATCH_KEYS; /* that a batch looks at, to find its shard's */

bool lapse_outbox_order(outbox *box, order what, const void *key)
{
    char *room = lapse_bytes_add(&box->orders, sizeof what + what.size);
    if (room)
        memcpy(mempcpy(room, &what, sizeof what), key, what.size);
    return room != nullptr;
}

void lapse_outbox_walk(outbox *box, unsigned shard)
{
    const known_key *key;
    for (size_t left = WALK_KEYS;
         left > 0 && box->count < BATCH_KEYS && (key = key_by_id(box->keys, box->cursor));
         left--, box->cursor++)
        if (is_in_shard(key, shard))
            box->batch[box->count++] = key->id;
}

/* Returns whether the pass is done. */
static bool advance(outbox *box, outbox_pass pass)
{
    box->pass = pass;
    box->behind = box->count == BATCH_KEYS ||
                  !lapse_advance_some(box->timers, (lapse_tick)pass.end, BATCH_KEYS - box->count);
    if (!box->behind)
        box->done = pass;
    return !box->behind;
}

void lapse_outbox_fill(outbox *box, outbox_pass next)
{
    /* A pass has a fixed end, so that it gets done however fast beats come. */
    if (!box->behind || advance(box, box->pass))
        advance(box, next);
}

void lapse_outbox_settle(outbox *box, micros now, bool of_walk, bool intact)
{
    while (box->count > 0) {
        known_key *key = key_by_id(box->keys, box->batch[--box->count]);
        if (!key->used || key->retired)
            continue;
        /* The store was told only that it went down, and not of a beat that came since. */
        if (of_walk && key->history == SEEN_DOWN && key->last != NO_BEAT_YET)
            lapse_keys_send(box->keys, key, now);
        /* If the store had forgotten it, no `up` will come to say that it is alive. */
        else if (intact && key->history == SEEN_DOWN && box->keys->settings->forget_after &&
                 now - key->last < lapse_keys_timeout(box->keys, key) / 2)
            key->history = SEEN_NOTHING;
        lapse_keys_await_forgetting(box->keys, key, now);
    }
}
