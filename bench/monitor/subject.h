/* SPDX-License-Identifier: MIT */
/* A way to detect silence, on a virtual clock of milliseconds. One lives in each process. */
#ifndef BENCH_MONITOR_SUBJECT_H
#define BENCH_MONITOR_SUBJECT_H

#include <stddef.h>
#include <stdint.h>

constexpr uint64_t TIMEOUT = 30000;
constexpr size_t MOST_BEATS = 2048;

typedef struct {
    const char *name;
    void (*open)(uint64_t now);

    /* Beats at the present. `keys` holds up to MOST_BEATS strings, each of `size` and a NUL. */
    void (*beat)(const char *keys, size_t size, size_t count);

    /* Moves time. Returns how many keys went down. */
    size_t (*advance)(uint64_t now);
} subject;

/* For each key of a call to `beat`: how many keys were added before it. */
extern uint32_t key_numbers[MOST_BEATS];

extern const subject glib_timer_again, glib_lazy_timer, lapse_single, lapse_batched, lapse_by_id;

#endif
