/* SPDX-License-Identifier: MIT */
/*
 * A watcher remembers the latest retirements that it made or read of, and repeats them all when the
 * store has lost data. That is safe because a retirement has a time, and undoes nothing later: the
 * script keeps a key with a later beat, and a watcher puts back what it knows to be later.
 */
#ifndef LAPSE_STORE_RETIREMENTS_H
#define LAPSE_STORE_RETIREMENTS_H

#include "outbox.h"

/* The caller retires a key, at `time` by the watcher's clock. False: no memory. */
bool lapse_retirements_order(known_keys *keys, const void *key, size_t size, micros time);

/* As lapse_keys_note, for a retirement at `time`. Returns whether to tell the caller `gone`. */
bool lapse_retirements_note(known_keys *keys, const lapse_store_event *event, bool was_down,
                            micros time, micros offset, micros now);

void lapse_retirements_repeat(known_keys *keys, unsigned shard);

#endif
