/* SPDX-License-Identifier: MIT */
/*
 * A seeded run with no fault. Keys beat at exact fractions of the timeout and just under it,
 * in step or not, to one of the watchers or to any, and then fall silent. The sender's own clock
 * judges the verdicts, so a busy machine that delays a beat fails no run.
 */
#ifndef TESTS_WATCH_ORDINARY_RUN_H
#define TESTS_WATCH_ORDINARY_RUN_H

#include "client.h"

constexpr size_t MOST_WATCHERS = 3;
constexpr int MOST_TRIES = 5; /* of a run that a busy machine may have spoiled */

typedef struct {
    uint64_t seed;
    int64_t timeout, length; /* in nanoseconds; the keys beat for `length` */
    bool bursty; /* the writer collects beats, and sends them in writes that fill the pipe */
    size_t watchers;
    const char *const *arguments; /* more for `lapse watch`; or NULL */
    const char *ready;            /* a part of the message that each watcher starts with; or NULL */
} run_plan;

typedef struct {
    size_t wrong; /* `down` lines that came early, or with no silence of a timeout behind them */
    double doubtful_seconds;
    bool late; /* the median verdict, by over half a timeout; a busy machine can cause that */
} run_result;

/* Fails the test if a key's lines do not alternate, or a watcher misses its last silence. */
run_result ordinary_run(run_plan plan);

#endif
