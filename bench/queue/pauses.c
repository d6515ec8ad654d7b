/* SPDX-License-Identifier: MIT */
/*
 * The longest call of a timetable, after every deadline was set and then moved or stopped.
 * Usage: bench_timetable_pauses [--quick | --check]
 */
#include "measure.h"
#include "support/random.h"

#include <lapse/timetable.h>

#include <stdio.h>

constexpr size_t ROUNDS = 5;
constexpr lapse_tick START = 1000;
constexpr size_t BATCH = 64;

typedef enum : uint8_t { ONE_DEADLINE, SPREAD, STOPPED } deadlines;

static void set_all(lapse_timetable *table, size_t size, deadlines kind, lapse_tick base)
{
    uint64_t seed = base;
    for (size_t id = 0; id < size; id++)
        lapse_timetable_set(table, id,
                            kind == STOPPED  ? LAPSE_NEVER
                            : kind == SPREAD ? base + random_below(&seed, 60000)
                                             : base);
}

/* In microseconds. The first call meets every stale bound. */
static double longest_call(lapse_timetable *table, size_t size, deadlines first, deadlines then)
{
    set_all(table, size, first, START);
    set_all(table, size, then, 1000000);
    lapse_due due[BATCH];
    size_t taken = 0;
    uint64_t longest = 0;
    for (size_t count = BATCH; count == BATCH; taken += count) {
        uint64_t began = measure_clock(CLOCK_MONOTONIC);
        count = lapse_timetable_take(table, LAPSE_NEVER, due, BATCH);
        uint64_t spent = measure_clock(CLOCK_MONOTONIC) - began;
        longest = spent > longest ? spent : longest;
    }
    if (taken != (then == STOPPED ? 0 : size))
        measure_fail("%zu of %zu ids were due", taken, size);
    return (double)longest / 1e3;
}

int main(int argc, char **argv)
{
    static const size_t largest[] = {[EFFORT_CHECK] = 10000, [EFFORT_QUICK] = 1000000, 100000000};
    static const char *const names[] = {"one deadline", "spread", "stopped"};
    puts("The longest take of 64 ids, in microseconds: median of five runs.");
    for (size_t size = 10000; size <= largest[measure_effort(argc, argv)]; size *= 100) {
        lapse_timetable *table = lapse_timetable_new(size);
        if (!table)
            measure_fail("no memory for %zu ids", size);
        for (deadlines first = ONE_DEADLINE; first <= SPREAD; first++) {
            for (deadlines then = ONE_DEADLINE; then <= STOPPED; then++) {
                double times[ROUNDS];
                for (size_t round = 0; round < ROUNDS; round++)
                    times[round] = longest_call(table, size, first, then);
                printf("%9zu ids, %12s and then %-12s %8.0f\n", size, names[first], names[then],
                       measure_percentile(times, ROUNDS, 0.5));
            }
        }
        lapse_timetable_free(table);
    }
    return 0;
}
