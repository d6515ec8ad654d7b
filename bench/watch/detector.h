/* SPDX-License-Identifier: MIT */
/*
 * `lapse watch` and Redis behind one face: beats go down one descriptor, notices come up
 * another.
 */
#ifndef BENCH_WATCH_DETECTOR_H
#define BENCH_WATCH_DETECTOR_H

#include "support/redis_server.h"

typedef enum : uint8_t {
    WATCH,
    WATCH_WITH_STATE,
    WATCH_WITH_PATTERNS,
    REDIS,
    REDIS_TUNED,
    DETECTOR_KINDS
} detector_kind;

extern const char *const detector_names[DETECTOR_KINDS];

constexpr size_t KEY_SIZE = 16;
constexpr size_t MAX_BEAT_SIZE = 80;

typedef struct {
    detector_kind kind;
    int beats, notices; /* the notice of a silence has the key within a line */
    char before_key[32], after_key[40];
    process watcher;
    char folder[32];
    redis_server server;
    redisContext *sender, *listener;
} detector;

detector detector_start(detector_kind kind, unsigned timeout_ms);

/* Writes the beat of the key that is `initial` and then `number` in 15 digits. Returns its end. */
char *detector_format(const detector *self, char *out, char initial, size_t number);

void detector_send(const detector *self, const char *bytes, size_t size);

/* Waits until it has applied every beat that was sent. Returns how many keys it holds. */
size_t detector_settle(const detector *self);

void detector_stop(detector *self);

#endif
