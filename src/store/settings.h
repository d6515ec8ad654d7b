/* SPDX-License-Identifier: MIT */
/*
 * What all the watchers of a monitor share, and the store keeps as text. Its first line is the time
 * to forget and then each class's timeout, in microseconds, with 0 for never. Class 0 is the
 * monitor's own timeout. Each further line is a class, a blank, and a pattern.
 */
#ifndef LAPSE_STORE_SETTINGS_H
#define LAPSE_STORE_SETTINGS_H

#include "../patterns/patterns.h"
#include "bytes.h"
#include "micros.h"

#include <lapse/store.h>

constexpr size_t MAX_CLASSES = 255;

/* All zeros is empty. */
typedef struct {
    byte_queue text; /* a NUL follows it */
    micros forget_after, timeouts[MAX_CLASSES], shortest;
    pattern_table patterns; /* whose values are classes */
    uint8_t edition;        /* it changes when they do */
} shared_settings;

/* Each returns NULL; or what is wrong, and then leaves `self` as it was. */
const char *lapse_settings_choose(shared_settings *self, const lapse_store_options *options);
const char *lapse_settings_read(shared_settings *self, const char *text, size_t size);

void lapse_settings_free(shared_settings *self);

static inline uint8_t class_of_key(const shared_settings *self, const void *key, size_t size)
{
    return (uint8_t)lapse_patterns_match(&self->patterns, key, size);
}

#endif
