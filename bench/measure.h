/* SPDX-License-Identifier: MIT */
/* What every benchmark needs: clocks, percentiles, and a way to give up. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* How long a benchmark may take: --check, --quick, or neither. */
typedef enum : uint8_t { EFFORT_CHECK, EFFORT_QUICK, EFFORT_FULL } effort;

effort measure_effort(int argc, char **argv);

/* A clock's reading in nanoseconds. */
uint64_t measure_clock(clockid_t clock);

/* The value that `fraction` of `values` do not exceed: 0.5 is the median. Sorts them. */
double measure_percentile(double *values, size_t count, double fraction);

/* The bytes of this process that are in memory. */
size_t measure_resident(void);

/* Zeroed memory, or the end of the run. */
void *measure_alloc(size_t count, size_t size);

/* Prints "bench: <message>" and ends the run with status 1. */
[[noreturn, gnu::format(printf, 1, 2)]] void measure_fail(const char *format, ...);

#endif
