/* SPDX-License-Identifier: MIT */
/* A set of keys: the table of a monitor that never sees a beat. NULL is the empty set. */
#ifndef CLI_KEY_SET_H
#define CLI_KEY_SET_H

#include <lapse/monitor.h>

#include "text.h"

typedef lapse_monitor key_set;

/* Returns the key's number, which counts the keys that were added before it, or an error. */
static inline int key_set_add(key_set **set, text key)
{
    lapse_monitor_options options = {.size = sizeof options, .timeout = LAPSE_NEVER};
    if (!*set && !(*set = lapse_monitor_new(&options, 0)))
        return LAPSE_ENOMEM;
    lapse_beat item = {.key = key.data, .size = key.size};
    return lapse_monitor_intern(*set, &item, 1) ? item.result : (int)item.id;
}

/* The key's number, or -1. */
static inline int key_set_find(const key_set *set, text key)
{
    lapse_key_info info;
    return set && lapse_monitor_find(set, key.data, key.size, &info) ? (int)info.id : -1;
}

/* Whether there is a key of that number; if so, sets `key`. */
static inline bool key_set_get(const key_set *set, size_t number, text *key)
{
    lapse_key_info info;
    if (!set || !lapse_monitor_get(set, (lapse_key_id)number, &info))
        return false;
    *key = (text){info.key, info.size};
    return true;
}

static inline void key_set_clear(key_set **set)
{
    lapse_monitor_free(*set);
    *set = nullptr;
}

#endif
