/* SPDX-License-Identifier: MIT */
/*
 * The keys that this watcher knows, and what each shard has yet to be told of them.
 *
 * A key with a beat to pass on has a timer in its shard's outbox, so nothing grows but the keys. A
 * beat that comes within a quarter of a timeout of the last one sent is held for up to that long.
 * Any other goes at once: its timer is at the time of the latest poll, whatever the beat's own.
 *
 * The invariant: no timer is later than the first verdict that its beat could change, a timer only
 * ever moves earlier, and a request reports a time only when all timers up to it have fired.
 *
 * The watcher also remembers each key's latest transition, whoever heard the key. That lets it put
 * back what the store loses, and drop what the store then repeats.
 */
#ifndef LAPSE_STORE_OUTBOX_H
#define LAPSE_STORE_OUTBOX_H

#include "protocol.h"
#include "router.h"
#include "settings.h"

constexpr size_t BATCH_KEYS = 512;
constexpr size_t RETIREMENTS = 65536;

constexpr micros NO_BEAT_YET = LLONG_MIN / 2;
/* A watcher's clock and a shard's agree no better than this. */
constexpr micros CLOCKS_AGREE = MILLISECONDS(2);

typedef enum : uint8_t { SEEN_NOTHING, SEEN_EXPECTED, SEEN_UP, SEEN_DOWN, SEEN_GONE } key_history;

typedef struct {
    lapse_timer timer; /* to send it; or if it is not `unsent`, to forget it */
    micros last;       /* this watcher's latest beat, by its own clock */
    micros sent;       /* the latest passed on; with no `last`, when it was expected or retired */
    micros told;       /* the beat of the latest transition, by the shard's clock; or the grace */
    lapse_key_id id;
    uint8_t class;
    uint8_t edition; /* of the settings that gave `class`; 0 if none has */
    key_history history : 3;
    uint8_t unsent : 1;
    uint8_t used : 1;
    uint8_t own : 1;     /* this watcher heard or expected it, so it counts towards `max_keys` */
    uint8_t retired : 1; /* it is kept only for retirements.c, and counts towards nothing */
    uint8_t listed : 1;  /* a retirement of it is remembered */
    uint8_t kept : 1;    /* this watcher expects it, so it is never forgotten */
    uint8_t losses : 3;  /* its outbox's, when the stream last had its transition */
    uint8_t shard : 4;
} known_key;

typedef struct known_keys known_keys;

/* It fires the timers up to `end`. When it began, all beats before `vouched` had been given. */
typedef struct {
    micros end, vouched;
} outbox_pass;

typedef struct {
    known_keys *keys;
    byte_queue orders; /* of the kinds up to CHANGE_CLASS: an `order`, and then its key */

    /* The keys of the request that is under way, which go again if it fails. */
    lapse_key_id batch[BATCH_KEYS];
    size_t count;

    outbox_pass pass, done; /* the one under way, and the latest whose timers have all fired */
    bool behind;
    uint8_t losses : 3;  /* how often the shard has lost data */
    lapse_key_id cursor; /* the next key to look at, while it sends them all again */

    lapse_queue *timers;
} outbox;

typedef struct {
    list_kind kind;
    micros time; /* of a retirement, by the watcher's clock */
    size_t size;
} order;

/* Set `settings` and `max_keys`, and zero the rest. */
struct known_keys {
    const shared_settings *settings;
    size_t max_keys, own_count, other_count;
    interner *ids; /* whose records are known_key */
    outbox outboxes[SHARDS];
    struct retirement {
        micros time; /* by the watcher's clock */
        lapse_key_id id;
    } *retirements; /* a ring of the latest */
    uint64_t retirement_count;
};

/* The shard that has `key`. Part of the layout: all watchers must agree. */
static inline unsigned shard_of(const void *key, size_t size)
{
    uint32_t hash = 2166136261U; /* FNV-1a, then a multiplication to mix its last byte upward */
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)key)[i]) * 16777619U;
    return (hash * 2654435761U) >> 28;
}

/* NULL if no key has ever had the id; else it may be unused. */
static inline known_key *key_by_id(const known_keys *keys, lapse_key_id id)
{
    return lapse_interner_record(keys->ids, id);
}

/* Whether a batch of that shard has something to say of it. */
static inline bool is_in_shard(const known_key *key, unsigned shard)
{
    return key->used && !key->retired && key->shard == shard;
}

/* False, with errno. Either way, lapse_keys_free ends it. */
bool lapse_keys_init(known_keys *keys);
void lapse_keys_free(known_keys *keys);

/* Takes what the interner returned. A new key is `retired`, until admitted. NULL for an error. */
known_key *lapse_keys_record(known_keys *keys, int id);

/* The same, and counts the key. NULL if it is refused, with `error`. */
known_key *lapse_keys_admit(known_keys *keys, int id, bool own, int *error);

known_key *lapse_keys_find(const known_keys *keys, const void *key, size_t size);
void lapse_keys_release(known_keys *keys, known_key *key); /* from its timer and its count */
void lapse_keys_remove(known_keys *keys, known_key *key);

/* Brings the key's class up to date. Returns its timeout, or for `never` the shortest. */
micros lapse_keys_timeout(const known_keys *keys, known_key *key);

/* Has the key sent at `when`, unless it will be as soon anyway. */
void lapse_keys_send(known_keys *keys, known_key *key, micros when);

/* The store forgets a key a while after its verdict, and so does the watcher, unless `kept`. */
void lapse_keys_await_forgetting(known_keys *keys, known_key *key, micros now);

/*
 * Remembers an `up` or a `down` from the stream. Returns false if it repeats the one before. `beat`
 * is by the shard's clock, which is `offset` ahead of the watcher's.
 */
bool lapse_keys_note(known_keys *keys, const lapse_store_event *event, micros beat, micros offset,
                     micros now);

/* False: no memory. */
bool lapse_outbox_order(outbox *box, order what, const void *key);

/* Fills the batch up from the pass that is under way, and then from the `next`. */
void lapse_outbox_fill(outbox *box, outbox_pass next);

/* Fills the batch up with the shard's keys, from `cursor` on. */
void lapse_outbox_walk(outbox *box, unsigned shard);

/* The store has the batch, which is of a walk or not; and if `intact`, all that it had before. */
void lapse_outbox_settle(outbox *box, micros now, bool of_walk, bool intact);

/* The caller retires a key, at `time` by the watcher's clock. False: no memory. */
bool lapse_retirements_order(known_keys *keys, const void *key, size_t size, micros time);

/* As lapse_keys_note, for a retirement at `time`. Returns whether to tell the caller `gone`. */
bool lapse_retirements_note(known_keys *keys, const lapse_store_event *event, bool was_down,
                            micros time, micros offset, micros now);

void lapse_retirements_repeat(known_keys *keys, unsigned shard);

#endif
