/* SPDX-License-Identifier: MIT */
/*
 * What callers do to one another. The yardstick is the same with a plain mutex around each call.
 *
 * sleepers: many threads each start a timeout of 50 ms, wait 4 to 6 ms and stop it, so a timeout
 * that fires is false. rivals: one thread calls every 20 us, beside one that calls nonstop or in
 * bursts of 1,000 starts and stops.
 */
#include <stdatomic.h>

#include "bench.h"

constexpr size_t MOST_SLEEPERS = 1000;

typedef struct {
    alignas(128) lapse_task timeout;
    pthread_t thread;
    uint64_t seed, requests;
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

static void begin_run(bool with_plain)
{
    service = new_service();
    uses_plain = with_plain;
    requesting = true;
    false_timeouts = 0;
}

static void *make_requests(void *argument)
{
    sleeper *self = argument;
    for (; requesting; self->requests++) {
        call(self, true, 50 * MILLISECOND);
        sleep_ns(4 * MILLISECOND + random_below(&self->seed, 2 * MILLISECOND));
        call(self, false, 0);
    }
    return nullptr;
}

static void run_sleepers(size_t threads, bool with_plain, uint64_t time_ns)
{
    static sleeper sleepers[MOST_SLEEPERS];
    static uint64_t seed;
    begin_run(with_plain);
    for (sleeper *each = sleepers; each < sleepers + threads; each++) {
        *each = (sleeper){.seed = random_next(&seed)};
        lapse_task_init(&each->timeout, time_out);
        each->thread = spawn(make_requests, each);
    }
    sleep_ns(time_ns);
    requesting = false;
    uint64_t requests = 0;
    for (sleeper *each = sleepers; each < sleepers + threads; each++) {
        pthread_join(each->thread, nullptr);
        requests += each->requests;
    }
    lapse_service_free(service);
    printf(" %9.0f %9u", (double)requests, false_timeouts);
}

void bench_sleepers(const scale *size)
{
    size_t threads = size->clients < MOST_SLEEPERS ? size->clients : MOST_SLEEPERS;
    printf("sleepers: %zu threads\n %9s %9s %19s\n", threads, "requests", "false", "with a mutex");
    for (size_t run = 0; run < (size->rounds > 1 ? 10 : 2); run++) {
        run_sleepers(threads, false, 3 * size->span_ns);
        run_sleepers(threads, true, 3 * size->span_ns);
        putchar('\n');
    }
}

static void *call_in_bursts(void *pause_ns)
{
    sleeper self;
    lapse_task_init(&self.timeout, time_out);
    for (; requesting; spin_for(*(uint64_t *)pause_ns))
        for (int i = 0; i < 2000; i++)
            call(&self, i % 2 == 0, 100 * SECOND);
    return nullptr;
}

void bench_rivals(const scale *size)
{
    printf("rivals: microseconds for a call\n%-22s %9s %9s %9s %9s\n", "beside", "median", "99%",
           "99.99%", "most");
    size_t count = 2 * (size_t)(size->span_ns / (20 * MICROSECOND));
    double *times = measure_alloc(count, sizeof *times);
    for (int run = 0; run < 4; run++) {
        begin_run(run % 2);
        uint64_t pause_ns = run < 2 ? 0 : 200 * MICROSECOND;
        pthread_t rival = spawn(call_in_bursts, &pause_ns);
        sleeper self;
        lapse_task_init(&self.timeout, time_out);
        for (size_t i = 0; i < count; i++, spin_for(20 * MICROSECOND)) {
            uint64_t began = now_ns();
            call(&self, i % 2 == 0, 100 * SECOND);
            times[i] = lateness_us(began);
        }
        requesting = false;
        pthread_join(rival, nullptr);
        lapse_service_free(service);
        printf("%-7s %-14s", pause_ns ? "bursts" : "nonstop", uses_plain ? "with a mutex" : "");
        static const double fractions[] = {0.5, 0.99, 0.9999, 1};
        for (size_t i = 0; i < 4; i++)
            printf(" %9.2f", measure_percentile(times, count, fractions[i]));
        putchar('\n');
    }
    free(times);
}
