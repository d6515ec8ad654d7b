/* SPDX-License-Identifier: MIT */
/*
 * The keys that this watcher knows, and what each shard has yet to be told of them.
 *
 * A key's latest beat is passed on at once if the one before it, as the store has it, is 5/8 of a
 * timeout old; and otherwise just before that one is a timeout old. So the store never lacks a
 * beat when it comes to judge, and a watcher that is killed costs a key less than one timeout. A
 * key with a beat to pass on has a timer in its shard's outbox, so nothing grows but the keys.
 *
 * The watcher also remembers each key's latest transition, whoever heard the key. That lets it put
 * back what the store loses, and drop what the store then repeats.
 */
#ifndef LAPSE_STORE_OUTBOX_H
#define LAPSE_STORE_OUTBOX_H

#include "router.h"
#include "settings.h"

/* What a request can say of a key, with a number. In the order of apply_changes in script/keys.lua.
 */
typedef enum {
    CHANGE_RETIRE,  /* at this time */
    CHANGE_CLASS,   /* it is of this class */
    CHANGE_EXPECT,  /* with this grace */
    CHANGE_DOWN,    /* a score; it went down after that beat */
    CHANGE_UP,      /* a score; and the key is up after that beat, however old it is */
    CHANGE_NEW,     /* a score; as CHANGE_RENEWAL, but kept apart as the slower kind */
    CHANGE_RENEWAL, /* a score */
    CHANGE_KINDS
} change_kind;

enum { BATCH_KEYS = 512, CHUNK_KEYS = 4096 };

#define NO_BEAT_YET (LLONG_MIN / 2)

typedef enum { SEEN_NOTHING, SEEN_EXPECTED, SEEN_UP, SEEN_DOWN } key_history;
typedef enum { SEND_NOTHING, SEND_LATER, SEND_NOW } key_urgency;

typedef struct {
    lapse_timer timer; /* to send it; or with SEND_NOTHING, to forget it */
    micros last;       /* this watcher's latest beat, by its own clock */
    micros sent; /* the latest that it passed on; with SEEN_EXPECTED, when it expected the key */
    micros told; /* the beat of the latest transition, by the shard's clock; or the grace */
    lapse_key_id id;
    uint8_t shard, class;
    uint8_t edition;     /* of the settings that gave `class`; 0 if none has */
    uint8_t history : 2; /* a key_history */
    uint8_t urgency : 2; /* a key_urgency */
    uint8_t used : 1;
    uint8_t own : 1; /* this watcher heard or expected it, so it counts towards `max_keys` */
} known_key;

typedef struct known_keys known_keys;

typedef struct {
    known_keys *keys;
    byte_queue orders;  /* of CHANGE_RETIRE and CHANGE_CLASS: an `order`, and then its key */
    byte_queue retired; /* this watcher's latest orders to retire, for after a loss of data */

    /* The keys of the request that is under way, which go again if it fails. */
    lapse_key_id batch[BATCH_KEYS];
    size_t count;

    micros through;  /* batches so far hold all that was due before this */
    micros pass_end; /* and will, when the pass that is under way has caught up */
    bool behind;
    bool resending; /* it is going through all its keys, from `cursor` on */
    lapse_key_id cursor;

    lapse_queue *timers;
    max_align_t timer_memory[];
} outbox;

typedef struct {
    change_kind kind;
    micros time; /* of a CHANGE_RETIRE, by the watcher's clock */
    size_t size;
} order;

/* Reads the order that is `at` bytes into `orders`, and returns its key. */
static inline const char *order_at(const byte_queue *orders, size_t at, order *found)
{
    const char *start = orders->memory + orders->start + at;
    memcpy(found, start, sizeof *found);
    return start + sizeof *found;
}

/* Set `settings` and `max_keys`, and zero the rest. */
struct known_keys {
    const shared_settings *settings;
    size_t max_keys, own_count, other_count;
    lapse_monitor *ids; /* only its table is used */
    known_key **chunks;
    size_t chunk_count;
    outbox *outboxes[SHARDS];
};

/* The shard that has `key`. Part of the layout: all watchers must agree. */
static inline unsigned shard_of(const void *key, size_t size)
{
    uint32_t hash = 2166136261U; /* FNV-1a, then a multiplication to mix its last byte upward */
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)key)[i]) * 16777619U;
    return (hash * 2654435761U) >> 28;
}

static inline micros renewal_age(micros timeout)
{
    return timeout / 8 * 5;
}

/* NULL if there is no room for it yet; else it may be unused. */
static inline known_key *key_by_id(const known_keys *keys, lapse_key_id id)
{
    return id / CHUNK_KEYS < keys->chunk_count ? &keys->chunks[id / CHUNK_KEYS][id % CHUNK_KEYS]
                                               : NULL;
}

/* False, with errno. Either way, lapse_keys_free ends it. */
bool lapse_keys_init(known_keys *keys);
void lapse_keys_free(known_keys *keys);

/* For a key that `item` has just interned. NULL if it is refused, with its `result` set. */
known_key *lapse_keys_admit(known_keys *keys, lapse_beat *item, bool own);

known_key *lapse_keys_find(const known_keys *keys, const void *key, size_t size);
void lapse_keys_remove(known_keys *keys, known_key *key);

/* Brings the key's class up to date. Returns its timeout, or for `never` the shortest. */
micros lapse_keys_timeout(const known_keys *keys, known_key *key);

/* Has the key sent, unless it will be as soon anyway. */
void lapse_keys_send(known_keys *keys, known_key *key, key_urgency urgency, micros when);

/* The store forgets a key a while after its verdict, and so does the watcher. */
void lapse_keys_await_forgetting(known_keys *keys, known_key *key, micros now);

/* Remembers a transition from the stream. Returns false if it repeats the one before. */
bool lapse_keys_note(known_keys *keys, const lapse_store_event *event, micros beat, micros now);

/* False: no memory. */
bool lapse_outbox_order(outbox *box, order what, const void *key);

/* An order to retire, which is also remembered. False: no memory. */
bool lapse_outbox_retire(outbox *box, micros time, const void *key, size_t size);

/* The store has lost data: orders the retirements again, but not of keys that have come back. */
void lapse_outbox_retire_again(outbox *box);

/* Fills the batch up with what is due by `now`; or, if `all`, with every beat that is unsent. */
void lapse_outbox_fill(outbox *box, unsigned shard, micros now, bool all);

/* The store has the batch; and if `intact`, all that it had before. */
void lapse_outbox_settle(outbox *box, micros now, bool intact);

/* Starts to send every key again. */
void lapse_outbox_resend(outbox *box);

#endif
