/* SPDX-License-Identifier: MIT */
/* A set of keys, made when the first is added. NULL is the empty set. */
#ifndef CLI_KEY_SET_H
#define CLI_KEY_SET_H

#include "../src/interner/interner.h"
#include "text.h"

typedef interner key_set;

/* Returns the key's number, which counts the keys that were added before it, or an error. */
static inline int key_set_add(key_set **set, text key)
{
    if (!*set && !(*set = lapse_interner_new(0)))
        return LAPSE_ENOMEM;
    return lapse_interner_add(*set, key.data, key.size);
}

/* The key's number, or -1. */
static inline int key_set_find(const key_set *set, text key)
{
    return set ? lapse_interner_find(set, key.data, key.size) : -1;
}

/* Whether there is a key of that number; if so, sets `key`. */
static inline bool key_set_get(const key_set *set, size_t number, text *key)
{
    interned_key found = set ? lapse_interner_key(set, (lapse_key_id)number) : (interned_key){};
    *key = (text){found.data, found.size};
    return found.data != nullptr;
}

static inline void key_set_clear(key_set **set)
{
    lapse_interner_free(*set);
    *set = nullptr;
}

#endif
