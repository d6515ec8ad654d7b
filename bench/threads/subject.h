/* SPDX-License-Identifier: MIT */
/* The workloads for many threads, and what a library gives to take part. Times are nanoseconds. */
#ifndef BENCH_THREADS_SUBJECT_H
#define BENCH_THREADS_SUBJECT_H

#include <stdatomic.h>

#include "../../src/compiler.h"
#include "real_time/bench.h"

/* Of each thread: its requests in flight, and its operations for each reading of the clock. */
constexpr size_t TURN = 64;

/* The last three are one call each, on timers that are pending or, for STOP, idle. */
typedef enum : uint8_t { HEARTBEAT, RESTART, REQUEST, SET, EXTEND, STOP } workload;

typedef struct {
    workload work;
    size_t first, count, stride; /* its timers */
    bool shares;                 /* them with other threads */
    uint64_t seed, operations;
} caller;

/* Each returns whether it did what it should. `now` is up to a turn old. */
typedef bool starter(size_t timer, uint64_t now, uint64_t delay);
typedef bool stopper(size_t timer);

typedef struct {
    const char *name;
    void (*open)(size_t timers);
    starter *start;
    void *(*call)(void *caller); /* call_nonstop, with the library's calls inlined */
    void (*close)(void);
} subject;

extern const subject bare_exchange, atomic_timetable, atomic_timetable_with_clock, locked_timetable,
    service, service_with_clock, libevent;

extern atomic_bool calling;

/* Timers that fire while callers race. */
void bench_firing(size_t timers, uint64_t time_ns);

/* random_below without its division, which would be much of what is measured. */
static inline uint64_t scaled(uint64_t bits, uint64_t bound)
{
    return (uint32_t)bits * bound >> 32;
}

static ALWAYS_INLINE void call_with(caller *self, workload work, starter *start, starter *push,
                                    stopper *stop)
{
    uint64_t seed = self->seed, turns = 0;
    size_t first = self->first, count = self->count, stride = self->stride;
    bool right = true, may_be_idle = work == STOP || self->shares;
    for (; atomic_load_explicit(&calling, memory_order_relaxed) || turns == 0; turns++) {
        uint64_t now = now_ns();
        for (size_t i = 0; i < TURN; i++) {
            seed = seed * 6364136223846793005U + 1442695040888963407U;
            size_t timer = first + stride * (work == REQUEST ? i : scaled(seed >> 32, count));
            if (work == RESTART || work == REQUEST || work == STOP)
                right &= stop(timer) || may_be_idle;
            if (work == RESTART)
                right &= start(timer, now, 100 * SECOND + scaled(seed >> 12, 60'000'000) * 1000);
            else if (work != STOP)
                right &=
                    (work == HEARTBEAT || work == EXTEND ? push : start)(timer, now, 120 * SECOND);
        }
    }
    require(right, "a call failed");
    self->operations = turns * TURN;
}

/* Each workload gets a loop of its own. */
static ALWAYS_INLINE void *call_nonstop(caller *self, starter *start, starter *push, stopper *stop)
{
#pragma GCC unroll 6
    for (workload work = HEARTBEAT; work <= STOP; work++)
        if (self->work == work)
            call_with(self, work, start, push, stop);
    return nullptr;
}

#endif
