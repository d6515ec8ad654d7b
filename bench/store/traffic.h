/* SPDX-License-Identifier: MIT */
/*
 * Watchers in this process, fed in real time. Living keys beat a few times per timeout, in a
 * shuffled order. In each tenth of a timeout, 1,000 more keys beat once and are silent ever after.
 * A verdict that is early, repeated or about a living key ends the run.
 */
#ifndef BENCH_STORE_TRAFFIC_H
#define BENCH_STORE_TRAFFIC_H

#include "support/redis_server.h"

constexpr size_t MAX_WATCHERS = 16;

typedef struct {
    unsigned watchers;
    bool sticky;                /* a key keeps to one watcher; else each beat picks one at random */
    bool kills;                 /* one watcher is killed at the end */
    unsigned beats_per_timeout; /* of a living key */
    size_t keys;
    unsigned timeout_ms;
} traffic_plan;

typedef struct {
    double warm_cpu; /* the server's seconds, from the first beat until the fleet is steady */
    double server_per_beat; /* these are nanoseconds, while it is steady */
    double watcher_per_beat;
    double median_delay, p99_delay; /* from a deadline until the last watcher has the verdict */
    double longest_poll;            /* in CPU time, over the whole run */
    double delay_after_kill;        /* the longest */
    double bytes_per_key;           /* in the server */
} traffic_figures;

traffic_figures traffic_run(const traffic_plan *plan);

#endif
