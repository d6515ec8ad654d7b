/* SPDX-License-Identifier: MIT */
/*
 * What a shared monitor costs its server, beside pipelined SET PX, and how soon it reports.
 * Usage: bench_store [--quick | --check] [FLEET...]. LAPSE_TEST_SERVER chooses the server.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <lapse/store.h>

#include "measure.h"
#include "support/random.h"
#include "traffic.h"
#include "watch/detector.h"

static const struct {
    const char *name;
    traffic_plan plan;
    size_t share; /* it has this many times fewer keys */
} fleets[] = {
    {"one", {1, true, false, 10, 0, 0}, 1},       {"one-slow", {1, true, false, 2, 0, 0}, 1},
    {"sticky-3", {3, true, true, 10, 0, 0}, 1},   {"random-3", {3, false, false, 10, 0, 0}, 2},
    {"random-8", {8, false, false, 10, 0, 0}, 4},
};

/* The server's nanoseconds for a SET PX of a key that it has: the median of three passes. */
static double measure_set(size_t keys, double *bytes_per_key)
{
    detector redis = detector_start(REDIS, 600000);
    uint32_t *order = measure_alloc(keys, sizeof *order);
    char *commands = measure_alloc(keys, MAX_BEAT_SIZE), *end = commands;
    random_order(&(uint64_t){1}, order, keys);
    for (size_t i = 0; i < keys; i++)
        end = detector_format(&redis, end, 'k', order[i]);
    double costs[4], memory = redis_server_info(&redis.server, "used_memory");
    for (size_t pass = 0; pass < 4; pass++) {
        double before = redis_server_cpu(&redis.server);
        detector_send(&redis, commands, (size_t)(end - commands));
        if (detector_settle(&redis) != keys)
            measure_fail("the server lost keys");
        costs[pass] = (redis_server_cpu(&redis.server) - before) * 1e9 / (double)keys;
    }
    *bytes_per_key = (redis_server_info(&redis.server, "used_memory") - memory) / (double)keys;
    detector_stop(&redis);
    free(commands);
    free(order);
    return measure_percentile(costs + 1, 3, 0.5);
}

/* The bytes a second that eight watchers with no keys add to the append-only file. */
static double measure_idle(double seconds)
{
    redis_server server = redis_server_start(ARGUMENTS("--appendonly", "yes"));
    lapse_store_options options = {sizeof options, server.url, .timeout = 2000000000};
    lapse_store *stores[8];
    uint64_t start = measure_clock(CLOCK_MONOTONIC);
    for (size_t i = 0; i < 8; i++)
        if (!(stores[i] = lapse_store_new(&options, start, nullptr)))
            measure_fail("cannot make a watcher");
    double before = 0;
    for (double elapsed = 0; elapsed < 1 + seconds; usleep(1000)) {
        lapse_store_event events[8];
        for (size_t i = 0; i < 8; i++)
            lapse_store_poll(stores[i], measure_clock(CLOCK_MONOTONIC), events, 8, &(size_t){});
        elapsed = (double)(measure_clock(CLOCK_MONOTONIC) - start) / 1e9;
        if (elapsed >= 1 && before == 0)
            before = redis_server_info(&server, "aof_current_size");
    }
    double written = redis_server_info(&server, "aof_current_size") - before;
    for (size_t i = 0; i < 8; i++)
        lapse_store_free(stores[i]);
    redis_server_stop(&server);
    return written / seconds;
}

static bool is_chosen(const char *name, int argc, char **argv)
{
    bool any = false, chosen = false;
    for (int i = 1; i < argc; i++) {
        any |= argv[i][0] != '-';
        chosen |= strcmp(argv[i], name) == 0;
    }
    return chosen || !any;
}

int main(int argc, char **argv)
{
    static const size_t sizes[] = {[EFFORT_CHECK] = 2000, [EFFORT_QUICK] = 25000, 250000};
    static const unsigned timeouts[] = {[EFFORT_CHECK] = 1000, [EFFORT_QUICK] = 2000, 10000};
    effort level = measure_effort(argc, argv);

    printf("timeout %u ms          server: start  ns/beat  of SET  B/key   watcher: ns/beat  "
           "poll ms   delay ms: p50    p99  killed\n",
           timeouts[level]);
    for (size_t i = 0; i < sizeof fleets / sizeof fleets[0]; i++) {
        if (!is_chosen(fleets[i].name, argc, argv) || (level == EFFORT_CHECK && i != 3))
            continue;
        traffic_plan plan = fleets[i].plan;
        plan.keys = sizes[level] / fleets[i].share;
        plan.timeout_ms = timeouts[level];
        double set_bytes, set_cost = measure_set(plan.keys, &set_bytes);
        printf("SET PX    %8zu keys %24.0f %14.0f\n", plan.keys, set_cost, set_bytes);
        traffic_figures got = traffic_run(&plan);
        printf("%-9s %8zu keys %14.1fs %8.0f %7.3f %6.0f %18.0f %8.1f %15.1f %6.1f", fleets[i].name,
               plan.keys, got.warm_cpu, got.server_per_beat, got.server_per_beat / set_cost,
               got.bytes_per_key, got.watcher_per_beat, got.longest_poll / 1e6,
               got.median_delay / 1e6, got.p99_delay / 1e6);
        printf(plan.kills ? " %7.0f\n" : "\n", got.delay_after_kill / 1e6);
        fflush(stdout);
    }
    if (is_chosen("idle", argc, argv))
        printf("\nidle, 8 watchers, timeout 2 s: %.1f kB a second of append-only file\n",
               measure_idle(level == EFFORT_CHECK ? 0.5 : 30) / 1e3);
    return 0;
}
