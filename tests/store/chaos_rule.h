/* SPDX-License-Identifier: MIT */
/*
 * The chaos test's record of every beat and fault, and both halves of the rule checked against it.
 * Times are milliseconds since 1970. A breach fails the test.
 */
#ifndef TESTS_STORE_CHAOS_RULE_H
#define TESTS_STORE_CHAOS_RULE_H

#include <stddef.h>
#include <stdint.h>

constexpr size_t KEYS = 600;
constexpr size_t WATCHERS = 3;
constexpr int64_t CLOCK_STEP_MS = 3'600'000;

/* Every fourth key has the longer timeout. */
static inline int64_t timeout_of(size_t key)
{
    return key % 4 == 3 ? 1500 : 1000;
}

typedef struct {
    bool sick[WATCHERS];     /* dead, stopped, or blocked on its output */
    bool has_left[WATCHERS]; /* it is sick, but told the store that it was going */
    bool store_sick;         /* away, or its data or its clock are being upset */
    bool loses_data, clock_is_set;
} conditions;

void rule_beat(size_t index, size_t watcher, int64_t now);

/* A new process has taken the watcher's place. */
void rule_restart(size_t watcher);

/* A line that a watcher printed. No key that the rule protects may be down. */
void rule_line(size_t index, size_t watcher, bool down, int64_t last_beat, int64_t now);

/* Time has moved on, under these conditions. No key may be overdue, down or up. */
void rule_step(const conditions *state, int64_t now);

typedef struct {
    size_t beats, downs, deaths_judged;
    int64_t slowest; /* of those deaths: its judged time, in thousandths of its timeout */
} rule_totals;

rule_totals rule_total(void);

#endif
