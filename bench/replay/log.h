/* SPDX-License-Identifier: MIT */
/* Made-up logs. Each row is a beat of a random 16-byte key; a key beats every 5 s on average. */
#ifndef BENCH_REPLAY_LOG_H
#define BENCH_REPLAY_LOG_H

#include <stddef.h>
#include <stdint.h>

typedef enum : uint8_t {
    LOG_EPOCH,
    LOG_ISO,
    LOG_LOCAL,
    LOG_QUOTED,
    LOG_ACCESS,
    LOG_PAIRS,
    LOG_JSON
} log_format;
typedef enum : uint8_t { LOG_SORTED, LOG_REVERSED, LOG_SHUFFLED } log_order;

typedef struct {
    log_format format;
    log_order order;
    size_t keys, rows;
    unsigned timeout; /* seconds */
} log_shape;

void log_write(const log_shape *shape, const char *path);

/* How many downs and ups the log has, from each key's gaps. */
size_t log_transitions(const log_shape *shape);

#endif
