/* SPDX-License-Identifier: MIT */
/*
 * Gives each key a small number, its id, and a record for the caller's own use. Ids count up from
 * 0, and that of a removed key is used again. A record starts as zeros and never moves. Keys may
 * come from strangers, so they are hashed with a secret.
 */
#ifndef LAPSE_INTERNER_H
#define LAPSE_INTERNER_H

#include <lapse/monitor.h>

typedef struct interner interner;

typedef struct {
    const char *data;
    size_t size;
} interned_key;

/* A record of 64 bytes lies in one cache line. NULL, with errno. */
interner *lapse_interner_new(size_t record_size);

/* NULL is fine. */
void lapse_interner_free(interner *self);

/* The key's id, or -1. */
int lapse_interner_find(const interner *self, const void *key, size_t size);

/* The key's id, which may be new; or LAPSE_EKEYSIZE, LAPSE_EFULL or LAPSE_ENOMEM. */
int lapse_interner_add(interner *self, const void *key, size_t size);

/* Sets the hash of each beat's key, and fetches what it leads to, so that cache misses overlap. */
void lapse_interner_hash_many(const interner *self, const lapse_beat *beats, size_t count,
                              uint64_t *hashes);

/* lapse_interner_add, with one of those hashes. */
int lapse_interner_add_hashed(interner *self, const void *key, size_t size, uint64_t hash);

/* Its record becomes zeros again. */
void lapse_interner_remove(interner *self, lapse_key_id id);

/* NULL if the id has never been given out. */
void *lapse_interner_record(const interner *self, lapse_key_id id);

/* Its `data` is NULL if no key has the id. */
interned_key lapse_interner_key(const interner *self, lapse_key_id id);

#endif
