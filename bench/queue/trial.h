/* SPDX-License-Identifier: MIT */
/* One run of one workload: its inputs, drawn before the clock starts and alike for all subjects. */
#ifndef BENCH_QUEUE_TRIAL_H
#define BENCH_QUEUE_TRIAL_H

#include <stddef.h>
#include <stdint.h>

enum spread : uint8_t { UNIFORM, ONE_DELAY, ONE_TICK, CLASSES, BURSTS };

struct shape {
    const char *name;
    const char *workloads; /* those that it changes */
    uint64_t ticks_per_ms;
    uint64_t longest_ms; /* of the delays */
    enum spread spread;
    bool in_address_order;
    size_t object_size; /* at least */
};

extern const struct shape shapes[];
extern const size_t shape_count;

struct trial {
    const struct shape *shape;
    size_t timers;
    size_t operations; /* to time, at least */
    size_t draws;      /* the length of the next three arrays: a multiple of `timers` */
    uint64_t *delays;
    uint32_t *start_order, *stop_order; /* each run of `timers` names every timer once */
    uint32_t *picks;                    /* random timers, for heartbeats */
    size_t pick_count;
    uint64_t longest, mean; /* delay, in ticks */
};

/* Times a timer is picked, on average, in the half of the longest delay that a heartbeat lasts. */
constexpr unsigned PICKS_PER_TIMEOUT = 6;

/* The exit status of a subject that cannot run a trial, as when its clock does not reach that far.
 */
constexpr int OUT_OF_RANGE = 3;

/* Reads SHAPE WORKLOAD TIMERS OPERATIONS SEED from the command line. Returns the workload. */
const char *trial_prepare(struct trial *trial, int argc, char **argv);

/* The ticks per advance for about 16 events, if each timer has one in `period`; at least 1 ms. */
uint64_t trial_step(const struct trial *trial, uint64_t period);

/* Where `elapsed` ticks of activity lie on the clock: for BURSTS, an hour passes every second. */
uint64_t trial_stretch(const struct trial *trial, uint64_t elapsed);

/* The real time in nanoseconds, even where the other clocks are virtual. */
uint64_t trial_clock(void);

#endif
