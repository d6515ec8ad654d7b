/* SPDX-License-Identifier: MIT */
/*
 * bench_watch [--quick | --check] [rate | lateness | bursts | store | floods | http]
 *
 * `lapse watch` beside the usual way to do its job: a Redis key with a time to live, and expiry
 * notifications. "rate" is how many beats of random keys each takes in a second. "lateness" is how
 * long after its deadline the sender hears of each of a few silent keys among many live ones.
 * overload.c has the other four.
 */
#include "detector.h"
#include "measure.h"
#include "overload.h"
#include "support/random.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr size_t CHUNK = 4096;
constexpr size_t RATE_RUNS = 5;
constexpr size_t SILENT_KEYS = 1000;

static char chunk[CHUNK * MAX_BEAT_SIZE];

static double milliseconds(void)
{
    return (double)measure_clock(CLOCK_MONOTONIC) / 1e6;
}

/* Sends beats number `first` to `end` - 1 of a sequence that goes round `keys` live keys. */
static void send_in_turn(const detector *tested, size_t first, size_t end, size_t keys)
{
    while (first < end) {
        char *out = chunk;
        for (size_t i = 0; i < CHUNK && first < end; i++, first++)
            out = detector_format(tested, out, 'L', (size_t)((uint64_t)first * 7919 % keys));
        detector_send(tested, chunk, (size_t)(out - chunk));
    }
}

/* The median of a few runs, in millions of beats a second. */
static double rate(detector_kind kind, size_t keys, size_t beats)
{
    detector tested = detector_start(kind, 3600000);
    send_in_turn(&tested, 0, keys, keys);
    detector_settle(&tested);

    char *bytes = measure_alloc(beats, MAX_BEAT_SIZE);
    double rates[RATE_RUNS];
    uint64_t seed = 1;
    for (size_t run = 0; run < RATE_RUNS; run++) {
        char *out = bytes;
        for (size_t i = 0; i < beats; i++)
            out = detector_format(&tested, out, 'L', (size_t)random_below(&seed, keys));
        double start = milliseconds();
        detector_send(&tested, bytes, (size_t)(out - bytes));
        if (detector_settle(&tested) != keys)
            measure_fail("%s has lost keys", detector_names[kind]);
        rates[run] = (double)beats / (milliseconds() - start) / 1e3;
    }
    free(bytes);
    detector_stop(&tested);
    return measure_percentile(rates, RATE_RUNS, 0.5);
}

static void compare_rates(size_t keys, size_t beats)
{
    double watch = rate(WATCH, keys, 4 * beats), redis = rate(REDIS, keys, beats);
    printf("%9zu keys: lapse watch %5.1f (%5.1f with 100 patterns), Redis %5.2f million beats a "
           "second: %.0fx\n",
           keys, watch, rate(WATCH_WITH_PATTERNS, keys, 4 * beats), redis, watch / redis);
}

typedef struct {
    size_t live_keys;
    unsigned period, timeout, patience; /* milliseconds */
} scenario;

typedef struct {
    double deadline[SILENT_KEYS], lateness[SILENT_KEYS];
    size_t heard, held;
    char unread[65536];
} hearing;

/* Waits a millisecond at most. No capital L or S is in a notice but the one that starts its key. */
static void hear_notices(const detector *tested, hearing *news)
{
    if (poll(&(struct pollfd){tested->notices, POLLIN, 0}, 1, 1) <= 0)
        return;
    ssize_t size =
        read(tested->notices, news->unread + news->held, sizeof news->unread - news->held);
    if (size <= 0)
        measure_fail("%s has gone", detector_names[tested->kind]);
    double now = milliseconds();
    char *line = news->unread, *end = line + news->held + size;
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        *newline = '\0';
        const char *key = strpbrk(line, "LS");
        size_t number = key ? strtoul(key + 1, nullptr, 10) : 0;
        if (key && (*key == 'L' || number >= SILENT_KEYS || isfinite(news->lateness[number])))
            measure_fail("%s wrongly reported %s", detector_names[tested->kind], key);
        if (key) {
            news->lateness[number] = now - news->deadline[number];
            news->heard++;
        }
    }
    news->held = (size_t)(end - line);
    memmove(news->unread, line, news->held);
}

/*
 * The silent keys beat once, spread over the live keys' second round; or if `growing`, over their
 * first, while the detector is still taking new memory.
 */
static void lateness(detector_kind kind, scenario plan, bool growing)
{
    hearing *news = measure_alloc(1, sizeof *news);
    for (size_t i = 0; i < SILENT_KEYS; i++)
        news->lateness[i] = INFINITY;
    detector tested = detector_start(kind, plan.timeout);
    size_t sent = 0, silent = 0, round = growing ? 0 : 1;
    double end_time = (double)(round + 1) * plan.period + plan.timeout + plan.patience;
    double start = milliseconds(), elapsed = 0;
    while (news->heard < SILENT_KEYS && elapsed < end_time) {
        size_t due = (size_t)(elapsed / plan.period * (double)plan.live_keys);
        send_in_turn(&tested, sent, due, plan.live_keys);
        sent = due;
        for (; silent < SILENT_KEYS &&
               round * SILENT_KEYS + silent < sent * SILENT_KEYS / plan.live_keys;
             silent++) {
            char *end = detector_format(&tested, chunk, 'S', silent);
            news->deadline[silent] = milliseconds() + plan.timeout;
            detector_send(&tested, chunk, (size_t)(end - chunk));
        }
        hear_notices(&tested, news);
        elapsed = milliseconds() - start;
    }
    detector_stop(&tested);

    double median = measure_percentile(news->lateness, SILENT_KEYS, 0.5);
    if (kind < REDIS && (news->heard < SILENT_KEYS || news->lateness[0] < -0.01))
        measure_fail("the watcher missed a key, or reported one early");
    printf("%-20s %-8s %8zu %10.2f %10.2f %10.2f\n", detector_names[kind], growing ? "growing" : "",
           news->heard, median, measure_percentile(news->lateness, SILENT_KEYS, 0.99),
           news->lateness[SILENT_KEYS - 1]);
    free(news);
}

static bool is_wanted(int argc, char **argv, const char *part)
{
    return argc == 1 || argv[argc - 1][0] == '-' || strcmp(argv[argc - 1], part) == 0;
}

int main(int argc, char **argv)
{
    effort level = measure_effort(argc, argv);
    setlinebuf(stdout);
    if (is_wanted(argc, argv, "rate")) {
        size_t beats = level == EFFORT_CHECK ? 10000 : 1000000;
        compare_rates(1000, beats);
        if (level != EFFORT_CHECK)
            compare_rates(1000000, beats);
        if (level == EFFORT_FULL)
            compare_rates(10000000, beats);
    }
    if (is_wanted(argc, argv, "lateness")) {
        static const scenario plans[] = {[EFFORT_CHECK] = {2000, 50, 1500, 2000},
                                         [EFFORT_QUICK] = {100000, 500, 1500, 1000},
                                         [EFFORT_FULL] = {1000000, 3000, 6000, 10000}};
        scenario plan = plans[level];
        printf("\n%zu silent keys among %zu that beat every %u ms; timeout %u ms, then %u ms to "
               "hear\n",
               SILENT_KEYS, plan.live_keys, plan.period, plan.timeout, plan.patience);
        printf("%-29s %8s %10s %10s %10s\n", "", "reported", "median, ms", "99%, ms", "max, ms");
        for (int kind = 0; kind < DETECTOR_KINDS; kind++)
            lateness((detector_kind)kind, plan, false);
        lateness(WATCH, plan, true);
        lateness(WATCH_WITH_PATTERNS, plan, true);
    }
    if (is_wanted(argc, argv, "bursts"))
        measure_bursts(level);
    if (is_wanted(argc, argv, "store"))
        measure_store_bursts(level);
    if (is_wanted(argc, argv, "floods"))
        measure_floods(level);
    if (is_wanted(argc, argv, "http"))
        measure_http(level);
    return 0;
}
