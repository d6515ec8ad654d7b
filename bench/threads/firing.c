/* SPDX-License-Identifier: MIT */
/*
 * An atomic timetable whose timers fire while callers race. Two callers push random ids to a
 * timeout from now, and set those again that were taken. The taker wakes once a millisecond. The
 * timeout is so short that some of the pushes come too late.
 */
#include <lapse/atomic_timetable.h>

#include "subject.h"

constexpr size_t CALLERS = 2;

static lapse_atomic_timetable *table;
static _Atomic uint64_t timeout;
static _Atomic uint64_t revived;

static void *push(void *argument)
{
    caller self = *(caller *)argument;
    uint64_t sets = 0;
    for (; calling; self.operations += TURN) {
        uint64_t deadline = now_ns() + timeout;
        for (size_t i = 0; i < TURN; i++) {
            size_t id = self.first + scaled(random_next(&self.seed), self.count);
            if (!lapse_atomic_timetable_extend(table, id, deadline)) {
                lapse_atomic_timetable_set(table, id, deadline);
                sets++;
            }
        }
    }
    revived += sets;
    ((caller *)argument)->operations = self.operations;
    return nullptr;
}

static size_t take_all(uint64_t now, double *lateness, size_t *samples)
{
    size_t taken = 0;
    lapse_due due[TURN];
    for (size_t count = TURN; count == TURN; taken += count) {
        count = lapse_atomic_timetable_take(table, now, due, TURN);
        if (count > 0 && lateness)
            lateness[(*samples)++] = lateness_us(due->deadline);
    }
    return taken;
}

void bench_firing(size_t timers, uint64_t time_ns)
{
    table = lapse_atomic_timetable_new(timers);
    require(table, "no memory");
    timeout = 40 * timers;
    revived = 0;
    calling = true;
    caller callers[CALLERS];
    pthread_t threads[CALLERS];
    for (size_t i = 0; i < CALLERS; i++) {
        callers[i] = (caller){.first = i * timers / CALLERS, .count = timers / CALLERS, .seed = i};
        threads[i] = spawn(push, &callers[i]);
    }
    double *lateness = measure_alloc(time_ns / 100 + timers, sizeof *lateness);
    size_t taken = 0, samples = 0;
    uint64_t began = now_ns(), cpu = measure_clock(CLOCK_THREAD_CPUTIME_ID), pushes = 0;
    for (; now_ns() < began + time_ns || taken == 0; sleep_ns(MILLISECOND))
        taken += take_all(now_ns(), lateness, &samples);
    cpu = measure_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
    calling = false;
    for (size_t i = 0; i < CALLERS; i++) {
        pthread_join(threads[i], nullptr);
        pushes += callers[i].operations;
    }
    printf("%8zu %9.1f %9.1f %9.0f", timers, (double)(now_ns() - began) / (double)pushes,
           100 * (double)taken / (double)pushes, (double)cpu / (double)taken);
    print_percentiles(lateness, samples);
    require(taken + take_all(LAPSE_NEVER, nullptr, nullptr) == revived, "a timer was lost");
    free(lateness);
    lapse_atomic_timetable_free(table);
}
