/* SPDX-License-Identifier: MIT */
/*
 * Runs the subjects in turn. Writes CSV to standard output, and each cell's medians and ratios
 * to standard error as it goes.
 *
 *     bench_queue [--quick | --check | --all] [--shape NAME] [--workload NAME] [--timers COUNT]
 *                 [--subject NAME] [--seed NUMBER] [PROGRAM...]
 *
 * It runs the timetable, the wheel and the peers on the standard shape, with up to a million
 * timers; or with --all, every subject, shape and size. The options that pick override that, and
 * may be repeated. Each PROGRAM is one more peer, built on workloads.h.
 */
#include "measure.h"
#include "support/process.h"
#include "trial.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t SUBJECTS_AT_MOST = 24;
constexpr size_t ROUNDS_AT_MOST = 5;
constexpr int TIMED_OUT = 124;

constexpr int EFFORT_ALL = EFFORT_FULL + 1;

static const struct plan {
    size_t most_timers, most_timers_in_other_shapes, most_timers_in_a_list;
    const char *operations;
    size_t rounds;
    double seconds;      /* a subject that has spent this long on a cell sits out further rounds */
    const char *give_up; /* seconds for one run */
} plans[] = {
    [EFFORT_CHECK] = {1000, 100, 1000, "2000", 1, 0, "0.5"},
    [EFFORT_QUICK] = {1000000, 0, 0, "100000", 3, 0.05, "1"},
    [EFFORT_FULL] = {1000000, 0, 0, "500000", ROUNDS_AT_MOST, 1.5, "30"},
    [EFFORT_ALL] = {10000000, 10000000, 10000, "500000", ROUNDS_AT_MOST, 1.5, "150"},
};

struct subject {
    const char *name, *program;
    enum : uint8_t { HEADLINE, OURS, OUR_LIST, PEER } role;
};

struct result {
    double times[ROUNDS_AT_MOST];
    size_t runs;
    double seconds;
};

struct cell {
    const struct shape *shape;
    const char *workload;
    size_t timers;
};

#define SUBJECT(name, role) {name, BIN_DIR "/bench_subject_" name, role}
static struct subject subjects[SUBJECTS_AT_MOST] = {
    SUBJECT("timetable", HEADLINE),
    SUBJECT("wheel", HEADLINE),
    SUBJECT("timetable-shared", OURS),
    SUBJECT("timetable-single", OURS),
    SUBJECT("timetable-avx2", OURS),
    SUBJECT("timetable-plain", OURS),
    SUBJECT("atomic-timetable", OURS),
    SUBJECT("wheel-shared", OURS),
    SUBJECT("wheel-cpp", OURS),
    SUBJECT("wheel-cpp-queue", OURS),
    SUBJECT("heap", OURS),
    SUBJECT("sorted-list", OUR_LIST),
    SUBJECT("list", OUR_LIST),
    SUBJECT("libuv", PEER),
    SUBJECT("libev", PEER),
    SUBJECT("libevent", PEER),
};
static const struct plan *plan;
static unsigned long seed = 1;

/* What the command line picked, as lists of words. An empty list picks all. */
static char picked_shapes[256], picked_workloads[256], picked_timers[256], picked_subjects[256];

static bool has_word(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list; (at = strstr(at, word)); at++) {
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    }
    return false;
}

static bool is_picked(const char *list, const char *word)
{
    return !*list || has_word(list, word);
}

/* This shape sets our structures side by side, at more sizes and with no peer. */
static bool compares_structures(const struct shape *shape)
{
    return strcmp(shape->name, "operations") == 0;
}

static bool takes_part(const struct subject *subject, const struct cell *cell)
{
    if (subject->role == PEER && compares_structures(cell->shape))
        return false;
    if (!*picked_subjects && plan->most_timers_in_other_shapes == 0)
        return subject->role == HEADLINE || subject->role == PEER;
    bool starts_in_order = cell->shape->spread == ONE_DELAY || cell->shape->spread == ONE_TICK;
    if (subject->role == OUR_LIST && !*picked_subjects &&
        cell->timers > plan->most_timers_in_a_list &&
        !(starts_in_order && strcmp(subject->name, "sorted-list") == 0))
        return false;
    return is_picked(picked_subjects, subject->name);
}

static void run_once(const struct subject *subject, const struct cell *cell, struct result *result)
{
    char timers[24], round_seed[24];
    snprintf(timers, sizeof timers, "%zu", cell->timers);
    snprintf(round_seed, sizeof round_seed, "%lu", seed + result->runs);
    const char *const command[] = {"timeout",         plan->give_up,  subject->program,
                                   cell->shape->name, cell->workload, timers,
                                   plan->operations,  round_seed,     nullptr};
    uint64_t began = trial_clock();
    process_result ran = process_run(command, nullptr);
    result->seconds += (double)(trial_clock() - began) / 1e9;
    if (ran.status == 0)
        result->times[result->runs++] = strtod(ran.output, nullptr);
    else if (ran.status != TIMED_OUT && ran.status != OUT_OF_RANGE)
        measure_fail("%s failed on %s %s with %s timers: %s", subject->name, cell->shape->name,
                     cell->workload, timers, ran.errors);
    process_result_free(&ran);
}

static void report(const struct cell *cell, struct result *results)
{
    double medians[SUBJECTS_AT_MOST] = {}, best_peer = 0;
    fprintf(stderr, "%-13s %-9s %8zu ", cell->shape->name, cell->workload, cell->timers);
    for (size_t i = 0; subjects[i].name; i++) {
        struct result *result = &results[i];
        if (result->runs == 0) {
            if (takes_part(&subjects[i], cell))
                fprintf(stderr, " %s -", subjects[i].name);
            continue;
        }
        double median = measure_percentile(result->times, result->runs, 0.5);
        printf("%s,%s,%zu,%s,%.2f,%.2f,%.2f,%zu\n", cell->shape->name, cell->workload, cell->timers,
               subjects[i].name, median, result->times[0], result->times[result->runs - 1],
               result->runs);
        fprintf(stderr, " %s %.*f", subjects[i].name, median < 100, median);
        medians[i] = median;
        if (subjects[i].role == PEER && (best_peer == 0 || median < best_peer))
            best_peer = median;
    }
    /* An idle tick is there to show what an event loop pays for its poll, not to be compared. */
    for (size_t i = 0; subjects[i].role == HEADLINE; i++) {
        if (medians[i] > 0 && best_peer > 0 && strcmp(cell->workload, "idle") != 0)
            fprintf(stderr, "  %s = %.2fx", subjects[i].name, best_peer / medians[i]);
    }
    fputc('\n', stderr);
    fflush(stdout);
}

static void run_cell(const struct cell *cell)
{
    struct result results[SUBJECTS_AT_MOST] = {};
    for (size_t round = 0; round < plan->rounds; round++) {
        for (size_t i = 0; subjects[i].name; i++) {
            /* These are in every ratio, so they always run a few times. */
            bool has_time =
                results[i].seconds <= plan->seconds || (subjects[i].role == HEADLINE && round < 3);
            if (takes_part(&subjects[i], cell) && results[i].runs == round && has_time)
                run_once(&subjects[i], cell, &results[i]);
        }
    }
    report(cell, results);
}

static void run_shape(const struct shape *shape)
{
    const char *sizes = compares_structures(shape)
                            ? "1 2 3 5 10 20 50 100 300 1000 10000 100000 1000000"
                            : "10 100 1000 10000 100000 1000000 10000000";
    size_t most = shape == &shapes[0] || *picked_shapes ? plan->most_timers
                  : compares_structures(shape)          ? plan->most_timers_in_a_list * 100
                                                        : plan->most_timers_in_other_shapes;
    sizes = *picked_timers ? picked_timers : sizes;
    for (size_t timers; (timers = strtoul(sizes, (char **)&sizes, 10)) > 0;) {
        char workload[16];
        int length = 0;
        for (const char *rest = shape->workloads; sscanf(rest, "%15s%n", workload, &length) == 1;
             rest += length) {
            if ((timers <= most || *picked_timers) && is_picked(picked_workloads, workload))
                run_cell(&(struct cell){shape, workload, timers});
        }
    }
}

static void read_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"shape", 1, nullptr, 0},   {"workload", 1, nullptr, 1}, {"timers", 1, nullptr, 2},
        {"subject", 1, nullptr, 3}, {"seed", 1, nullptr, 's'},   {"quick", 0, nullptr, 'e'},
        {"check", 0, nullptr, 'e'}, {"all", 0, nullptr, 'a'},    {0},
    };
    char *const lists[] = {picked_shapes, picked_workloads, picked_timers, picked_subjects};
    plan = &plans[measure_effort(argc, argv)];
    for (int option; (option = getopt_long(argc, argv, "", options, nullptr)) != -1;) {
        if (option == 's') {
            seed = strtoul(optarg, nullptr, 10);
        } else if (option == 'a') {
            plan = &plans[EFFORT_ALL];
        } else if (option <= 3) {
            size_t used = strlen(lists[option]);
            snprintf(lists[option] + used, sizeof picked_shapes - used, " %s", optarg);
        } else if (option != 'e') {
            exit(2);
        }
    }

    size_t count = 0;
    while (subjects[count].name)
        count++;
    for (; optind < argc; optind++) {
        if (count == SUBJECTS_AT_MOST - 1)
            measure_fail("too many subjects");
        subjects[count++] = (struct subject){basename(argv[optind]), argv[optind], PEER};
    }
}

int main(int argc, char **argv)
{
    read_options(argc, argv);
    puts("shape,workload,timers,subject,median_ns,least_ns,most_ns,runs");
    fputs("Median nanoseconds per operation; = is the fastest peer over that subject.\n"
          "- is a run that took too long, or that the subject cannot do.\n",
          stderr);
    for (size_t i = 0; i < shape_count; i++) {
        if (is_picked(picked_shapes, shapes[i].name))
            run_shape(&shapes[i]);
    }
    return 0;
}
