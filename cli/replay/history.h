/* SPDX-License-Identifier: MIT */
/*
 * Every beat of the input, at 12 bytes each. The monitor that will judge them keeps the keys, and
 * is given them in batches, so that the cache misses of their look-ups overlap.
 */
#ifndef REPLAY_HISTORY_H
#define REPLAY_HISTORY_H

#include <lapse/monitor.h>

#include "text.h"

constexpr size_t BATCH = 256;

/* What a beat's time still lacks when it is read. */
constexpr uint8_t MARK_NO_ZONE = 1;
constexpr uint8_t MARK_NO_YEAR = 2; /* it is in STAND_IN_YEAR, and may have one of the next two */
constexpr uint8_t MARK_LEAP_DAY = 4;
constexpr uint8_t MARK_AFTER_LEAP_DAY = 8;
constexpr uint8_t MARK_NUMBER = 16;

typedef struct [[gnu::packed, gnu::aligned(4)]] {
    int64_t time;
    unsigned key : 27, marks : 5;
} beat;

static_assert(LAPSE_MAX_KEYS <= 1 << 27, "a key's id fits in a beat");

/* As a beat's time: its row was found to be bad, and history_compact will remove it. */
constexpr int64_t DROPPED = INT64_MIN;

typedef struct {
    lapse_monitor *monitor;
    size_t max_keys;
    beat *beats;
    size_t count, capacity;
    unsigned marks;   /* of all the beats together */
    size_t idle_keys; /* those whose every beat was dropped */
    size_t waiting;   /* the last beats, whose keys are still in `batch` */
    lapse_beat batch[BATCH];
} history;

/* Each call that returns an int reports its failure, and returns a status. */

int history_open(history *past, uint64_t timeout, size_t max_keys);

/* Gives ids to the keys that wait, and makes room for another batch. */
int history_flush(history *past);

/* The key's bytes must last until the next flush. */
static inline int history_add(history *past, text key, int64_t time, unsigned marks)
{
    past->beats[past->count++] = (beat){time, 0, marks & 31};
    past->marks |= marks;
    past->batch[past->waiting].key = key.data;
    past->batch[past->waiting].size = key.size;
    return ++past->waiting == BATCH ? history_flush(past) : 0;
}

/* Keys that wait for a flush are not found. */
bool history_has(const history *past, text key);

int history_compact(history *past);

/* Ids are below this. */
size_t history_keys(const history *past);

/* Reports LAPSE_EFULL or LAPSE_ENOMEM, with how far the input got. */
int history_refuse(const history *past, int error);

void history_close(history *past);

#endif
