/* SPDX-License-Identifier: MIT */
/*
 * bench_monitor [--quick | --check] [KEYS [KEY_SIZE]]
 *
 * Each trial is a process of its own, in three phases. Growth adds every key, timing each call.
 * Then random keys beat, each about every 5 s, for more than a timeout, so that every timer comes
 * due at least once. At last all go silent together. Making the keys is not timed, and every
 * subject must find the same number of outages.
 */
#include "measure.h"
#include "subject.h"
#include "support/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr uint64_t PERIOD = 5000;
constexpr size_t START = 123'456'789;
constexpr size_t LEAST_BEATS = 256;
constexpr size_t LONGEST_KEY = 256;
constexpr size_t MOST_RUNS = 5;

static const subject *const subjects[] = {&glib_timer_again, &glib_lazy_timer, &lapse_single,
                                          &lapse_batched, &lapse_by_id};
constexpr size_t SUBJECTS = sizeof subjects / sizeof subjects[0];

typedef struct {
    size_t keys, key_size;
    uint64_t beats;
    size_t runs;
} workload;

enum : uint8_t { BEAT_NS, BYTES, GROWTH_TAIL_US, GROWTH_MAX_US, SILENCE_MS, DOWNS, FIGURES };

static char keys[MOST_BEATS * (LONGEST_KEY + 1)];
uint32_t key_numbers[MOST_BEATS];

static double nanoseconds(void)
{
    return (double)measure_clock(CLOCK_MONOTONIC_RAW);
}

/* Hexadecimal, like most ids. The first 16 digits differ from those of every other number. */
static void make_key(char *key, size_t size, uint64_t number)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++, bits >>= 4) {
        if (i % 16 == 0)
            bits = random_next(&number);
        key[i] = "0123456789abcdef"[bits & 15];
    }
    key[size] = '\0';
}

static uint64_t time_after(const workload *load, uint64_t beats)
{
    return START + beats * PERIOD / load->keys;
}

static void grow(const subject *tested, const workload *load, double *figures)
{
    double *times = measure_alloc(load->keys, sizeof *times);
    for (size_t i = 0; i < load->keys; i++)
        times[i] = nanoseconds(); /* to have it in memory */
    size_t before = measure_resident();
    tested->open(START);
    for (size_t i = 0; i < load->keys; i++) {
        make_key(keys, load->key_size, key_numbers[0] = (uint32_t)i);
        double start = nanoseconds();
        if (i % LEAST_BEATS == 0)
            tested->advance(time_after(load, i));
        tested->beat(keys, load->key_size, 1);
        times[i] = (nanoseconds() - start) / 1e3;
    }
    figures[BYTES] = (double)(measure_resident() - before) / (double)load->keys;
    figures[GROWTH_TAIL_US] = measure_percentile(times, load->keys, 0.9999);
    figures[GROWTH_MAX_US] = times[load->keys - 1];
    free(times);
}

static void trial(const subject *tested, const workload *load, double *figures)
{
    grow(tested, load, figures);

    size_t batch = load->keys / PERIOD, downs = 0;
    batch = batch < LEAST_BEATS ? LEAST_BEATS : batch > MOST_BEATS ? MOST_BEATS : batch;
    uint64_t seed = 1, done = 0;
    double spent = 0;
    for (; done < load->beats; done += batch) {
        for (size_t i = 0; i < batch; i++)
            make_key(keys + i * (load->key_size + 1), load->key_size,
                     key_numbers[i] = (uint32_t)random_below(&seed, load->keys));
        double start = nanoseconds();
        downs += tested->advance(time_after(load, load->keys + done));
        tested->beat(keys, load->key_size, batch);
        spent += nanoseconds() - start;
    }
    figures[BEAT_NS] = spent / (double)done;

    double start = nanoseconds();
    downs += tested->advance(time_after(load, load->keys + done) + TIMEOUT + 1);
    figures[SILENCE_MS] = (nanoseconds() - start) / 1e6;
    figures[DOWNS] = (double)downs;
}

static void trial_apart(const subject *tested, const workload *load, double *shared)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        trial(tested, load, shared);
        _exit(0);
    }
    int status;
    if (waitpid(child, &status, 0) < 0 || status != 0)
        measure_fail("%s failed", tested->name);
}

static void compare(workload load, double *shared)
{
    double figures[SUBJECTS][FIGURES][MOST_RUNS];
    for (size_t run = 0; run < load.runs; run++) {
        for (size_t i = 0; i < SUBJECTS; i++) {
            trial_apart(subjects[i], &load, shared);
            for (size_t figure = 0; figure < FIGURES; figure++)
                figures[i][figure][run] = shared[figure];
            if (shared[DOWNS] != figures[0][DOWNS][0] || shared[DOWNS] < (double)load.keys)
                measure_fail("%s found %.0f outages, and %s %.0f", subjects[i]->name, shared[DOWNS],
                             subjects[0]->name, figures[0][DOWNS][0]);
        }
    }

    printf("\n%zu keys of %zu bytes, medians of %zu\n", load.keys, load.key_size, load.runs);
    printf("%-22s %8s %15s %6s %10s %12s %12s %11s\n", "", "ns/beat", "range", "speed", "bytes/key",
           "growth: us", "and max, us", "silence, ms");
    double baseline = measure_percentile(figures[0][BEAT_NS], load.runs, 0.5);
    for (size_t i = 0; i < SUBJECTS; i++) {
        double median[FIGURES];
        for (size_t figure = 0; figure < FIGURES; figure++)
            median[figure] = measure_percentile(figures[i][figure], load.runs, 0.5);
        printf("%-22s %8.1f %6.1f to %5.1f %5.1fx %10.1f %12.1f %12.1f %11.2f\n", subjects[i]->name,
               median[BEAT_NS], figures[i][BEAT_NS][0], figures[i][BEAT_NS][load.runs - 1],
               baseline / median[BEAT_NS], median[BYTES], median[GROWTH_TAIL_US],
               figures[i][GROWTH_MAX_US][load.runs - 1], median[SILENCE_MS]);
    }
}

static workload workload_of(size_t key_count, size_t key_size, effort level)
{
    if (key_count == 0 || key_size < 16 || key_size > LONGEST_KEY)
        measure_fail("usage: bench_monitor [--quick | --check] [KEYS [KEY_SIZE, 16 to 256]]");
    uint64_t beats = (uint64_t)key_count * (TIMEOUT / PERIOD + 1);
    uint64_t least = level == EFFORT_CHECK ? 0 : 4000000;
    size_t runs = level != EFFORT_FULL || key_count > 2000000 ? 1 : MOST_RUNS;
    return (workload){key_count, key_size, beats > least ? beats : least, runs};
}

int main(int argc, char **argv)
{
    effort level = measure_effort(argc, argv);
    double *shared = mmap(nullptr, FIGURES * sizeof *shared, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        measure_fail("cannot map memory");
    puts("growth: the 99.99th percentile of a call while keys are added; max: of all runs");

    char **arguments = argv + 1 + (level != EFFORT_FULL);
    if (arguments[0]) {
        size_t key_size = arguments[1] ? strtoul(arguments[1], nullptr, 10) : 16;
        compare(workload_of(strtoul(arguments[0], nullptr, 10), key_size, level), shared);
        return 0;
    }
    compare(workload_of(1000, 16, level), shared);
    compare(workload_of(level == EFFORT_CHECK ? 20000 : 1000000, 16, level), shared);
    if (level == EFFORT_FULL) {
        compare(workload_of(1000000, 36, level), shared);
        compare(workload_of(10000000, 16, level), shared);
    }
    return 0;
}
