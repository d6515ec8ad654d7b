/* SPDX-License-Identifier: MIT */
/* The sections of the real-time benchmark, and what they share. */
#ifndef BENCH_REAL_TIME_BENCH_H
#define BENCH_REAL_TIME_BENCH_H

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <lapse/service.h>

#include "measure.h"
#include "support/random.h"

constexpr uint64_t MICROSECOND = 1000;
constexpr uint64_t MILLISECOND = 1'000'000;
constexpr uint64_t SECOND = 1'000'000'000;

constexpr size_t MOST_ROUNDS = 3;

typedef struct {
    size_t rounds;    /* subjects take turns this many times */
    size_t crowd;     /* a million, in a full run */
    size_t clients;   /* of the example server */
    uint64_t span_ns; /* what the length of each real-time run is a multiple of */
} scale;

void bench_rivals(const scale *size);
void bench_sleepers(const scale *size);
void bench_chains(const scale *size);
void bench_lateness(const scale *size);
void bench_expiry(const scale *size);
void bench_idle(const scale *size);
void bench_libuv(const scale *size);
void bench_server(const scale *size);

static inline uint64_t now_ns(void)
{
    return measure_clock(CLOCK_MONOTONIC);
}

static inline struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / SECOND), (long)(ns % SECOND)};
}

static inline void sleep_ns(uint64_t ns)
{
    struct timespec time = timespec_of(ns);
    nanosleep(&time, nullptr);
}

static inline void spin_for(uint64_t time_ns)
{
    for (uint64_t until = now_ns() + time_ns; now_ns() < until;)
        continue;
}

static inline void require(bool condition, const char *what)
{
    if (!condition)
        measure_fail("%s", what);
}

static inline lapse_service *new_service(void)
{
    lapse_service *service = lapse_service_new(nullptr);
    require(service, "cannot start a service");
    return service;
}

static inline pthread_t spawn(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    require(pthread_create(&thread, nullptr, run, argument) == 0, "cannot start a thread");
    return thread;
}

/* Microseconds since `due_ns`, which must have passed. */
static inline double lateness_us(uint64_t due_ns)
{
    uint64_t now = now_ns();
    require(now >= due_ns, "a timer fired early");
    return (double)(now - due_ns) / 1e3;
}

/* Ends a row with the median, the 99th percentile and the greatest of `values`. */
static inline void print_percentiles(double *values, size_t count)
{
    require(count > 0, "nothing was measured");
    printf(" %9zu %9.1f %9.1f %9.1f\n", count, measure_percentile(values, count, 0.5),
           measure_percentile(values, count, 0.99), measure_percentile(values, count, 1));
}

/* Prints the median of `values` and their range, and returns the median. */
static inline double print_median(double *values, size_t count)
{
    double median = measure_percentile(values, count, 0.5);
    printf(" %7.0f (%5.0f-%5.0f)", median, values[0], values[count - 1]);
    return median;
}

#endif
