/* SPDX-License-Identifier: MIT */
/*
 * Many threads that mostly sleep. Each starts a timeout of 50 ms, waits 5 ms and stops it, so a
 * timeout that fires is false. The yardstick is the same with a plain mutex around each call.
 * Each case is run again beside a thread that calls nonstop.
 */
#include <stdatomic.h>

#include "bench.h"

constexpr size_t MOST_SLEEPERS = 1000;

typedef struct {
    lapse_task timeout;
    pthread_t thread;
    uint64_t requests, longest_ns;
} sleeper;

static lapse_service *service;
static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
static bool uses_plain;
static atomic_bool requesting;
static atomic_uint false_timeouts;

static void time_out(lapse_service *, lapse_task *)
{
    false_timeouts++;
}

static void call(sleeper *self, bool starts, uint64_t delay_ns)
{
    if (uses_plain)
        pthread_mutex_lock(&plain);
    if (starts)
        require(lapse_service_start(service, &self->timeout, delay_ns) == 0, "no start");
    else
        lapse_service_stop(service, &self->timeout);
    if (uses_plain)
        pthread_mutex_unlock(&plain);
}

static void timed_call(sleeper *self, bool starts)
{
    uint64_t began = now_ns();
    call(self, starts, 50 * MILLISECOND);
    uint64_t spent = now_ns() - began;
    self->longest_ns = spent > self->longest_ns ? spent : self->longest_ns;
}

static void *make_requests(void *argument)
{
    sleeper *self = argument;
    for (; requesting; self->requests++) {
        timed_call(self, true);
        sleep_ns(5 * MILLISECOND);
        timed_call(self, false);
    }
    return nullptr;
}

static void *call_nonstop(void *argument)
{
    for (bool starts = true; requesting; starts = !starts)
        call(argument, starts, 100 * SECOND);
    return nullptr;
}

static void run_sleepers(size_t threads, bool has_rival, uint64_t time_ns)
{
    static sleeper sleepers[MOST_SLEEPERS], rival;
    service = new_service();
    requesting = true;
    false_timeouts = 0;
    for (sleeper *each = sleepers; each < sleepers + threads; each++) {
        *each = (sleeper){};
        lapse_task_init(&each->timeout, time_out);
        each->thread = spawn(make_requests, each);
    }
    lapse_task_init(&rival.timeout, time_out);
    if (has_rival)
        rival.thread = spawn(call_nonstop, &rival);
    sleep_ns(time_ns);
    requesting = false;
    if (has_rival)
        pthread_join(rival.thread, nullptr);
    uint64_t requests = 0, longest_ns = 0;
    for (sleeper *each = sleepers; each < sleepers + threads; each++) {
        pthread_join(each->thread, nullptr);
        requests += each->requests;
        longest_ns = each->longest_ns > longest_ns ? each->longest_ns : longest_ns;
    }
    lapse_service_free(service);
    printf("%7zu %7d %-12s %9.0f %15u %17.2f\n", threads, has_rival,
           uses_plain ? "plain mutex" : "lapse", (double)requests, false_timeouts,
           (double)longest_ns / 1e6);
}

void bench_sleepers(const scale *size)
{
    printf("sleepers\n%7s %7s %-12s %9s %15s %17s\n", "threads", "nonstop", "", "requests",
           "false timeouts", "longest call, ms");
    for (size_t threads = 100; threads <= MOST_SLEEPERS && threads <= size->clients;
         threads *= 10) {
        for (size_t turn = 0; turn < 4 * size->rounds; turn++) {
            uses_plain = turn % 2;
            run_sleepers(threads, turn >= 2 * size->rounds, 2 * size->span_ns);
        }
    }
}
