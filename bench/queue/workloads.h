/* SPDX-License-Identifier: MIT */
/*
 * The workloads, and the main function of a subject: a program that runs one trial on one timer
 * library and prints the result. They are compiled with each subject, so that no indirect call
 * stands between them and the library. A subject defines the type `subject_timer`, includes this
 * file, and defines the functions declared below; its timers call `on_fire`, or `on_due`
 * if the library hands back numbers.
 */
#ifndef BENCH_QUEUE_WORKLOADS_H
#define BENCH_QUEUE_WORKLOADS_H

#include "../../src/compiler.h"

#ifdef __cplusplus
extern "C" {
#endif
#include "measure.h"
#include "trial.h"
#ifdef __cplusplus
}
#endif

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A timer, as libraries know it: by its address, or by its object's number. */
typedef struct {
    subject_timer *timer;
    size_t id;
} handle;

/* `repeats`: there are only a few different delays, which some libraries can be told. */
static inline void subject_open(uint64_t now, bool repeats);
static inline void subject_init(subject_timer *timer);
/* Starts or restarts. */
static inline void subject_start(handle it, uint64_t now, uint64_t delay);
/* The library's own call to push a heartbeat's timer back. */
static inline void subject_push(handle it, uint64_t now, uint64_t delay);
static inline void subject_stop(handle it);
static inline void subject_advance(uint64_t now);
/* When the library asks to be advanced next. 0 if it cannot be asked. */
static inline uint64_t subject_next(uint64_t now);

/* Objects that requests use in turn, beside the trial's timers; and those in use at once. */
constexpr size_t REQUESTS = 128;
constexpr size_t IN_FLIGHT = 64;

/* With more objects than this, a subject that gets numbers back prefetches their objects. */
constexpr size_t OBJECTS_IN_CACHE = 16384;

struct object {
    subject_timer timer;
    uint64_t deadline; /* 0: idle */
};

struct objects {
    char *first;
    size_t stride;
};

static struct trial trial;
static struct {
    struct objects objects;
    uint64_t before, now;     /* the times of the last two advances */
    size_t round, next_delay; /* places in the trial's inputs */
    size_t object_count, fired;
    double wake_ups; /* for each firing */
    bool holding;    /* timers restart when they fire */
} run;

/* Timed loops work on a copy of `objects`: reloading it after every call would slow them all. */
static inline handle handle_in(struct objects objects, size_t id)
{
    handle it = {(subject_timer *)(void *)(objects.first + id * objects.stride), id};
    return it;
}

static inline handle handle_at(size_t id)
{
    return handle_in(run.objects, id);
}

static inline struct object *object_of(handle it)
{
    return (struct object *)(void *)it.timer;
}

static inline uint64_t next_delay(void)
{
    if (++run.next_delay == trial.draws)
        run.next_delay = 0;
    return trial.delays[run.next_delay];
}

static inline void start(handle it, uint64_t now, uint64_t delay)
{
    object_of(it)->deadline = now + delay;
    subject_start(it, now, delay);
}

static inline void push(handle it, uint64_t now, uint64_t delay)
{
    object_of(it)->deadline = now + delay;
    subject_push(it, now, delay);
}

static inline void stop(handle it)
{
    object_of(it)->deadline = 0;
    subject_stop(it);
}

static inline void on_due(handle it)
{
    struct object *object = object_of(it);
    if (object->deadline <= run.before || object->deadline > run.now)
        measure_fail("a timer fired early, late, or while idle");
    object->deadline = 0;
    run.fired++;
    if (run.holding)
        start(it, run.now, next_delay());
}

static inline void on_fire(subject_timer *timer)
{
    handle it = {timer, 0};
    on_due(it);
}

static inline void advance_to(uint64_t now)
{
    run.before = run.now;
    run.now = now;
    subject_advance(now);
}

[[gnu::noinline]] static void start_each(const uint32_t *order, const uint64_t *delays,
                                         size_t count)
{
    struct objects objects = run.objects;
    uint64_t now = run.now;
    for (const uint32_t *end = order + count; order < end; order++)
        start(handle_in(objects, *order), now, *delays++);
}

[[gnu::noinline]] static void push_each(const uint32_t *order, uint64_t delay, size_t count)
{
    struct objects objects = run.objects;
    uint64_t now = run.now;
    for (const uint32_t *end = order + count; order < end; order++)
        push(handle_in(objects, *order), now, delay);
}

[[gnu::noinline]] static void stop_each(const uint32_t *order, size_t count)
{
    struct objects objects = run.objects;
    for (const uint32_t *end = order + count; order < end; order++)
        stop(handle_in(objects, *order));
}

static void start_all(void)
{
    run.round = run.round + trial.timers < trial.draws ? run.round + trial.timers : 0;
    start_each(trial.start_order + run.round, trial.delays + run.round, trial.timers);
}

static void stop_all(void)
{
    stop_each(trial.stop_order + run.round, trial.timers);
}

/* Starts every timer as a long-running program would have them: not all at the same moment. */
static void fill(void)
{
    if (trial.shape->spread != ONE_DELAY) {
        start_all();
        return;
    }
    for (size_t i = 0; i < trial.timers; i++) {
        uint64_t step =
            (i + 1) * (trial.longest - 1) / trial.timers - i * (trial.longest - 1) / trial.timers;
        start(handle_at(trial.start_order[i]), run.now, trial.longest);
        if (step > 0)
            advance_to(run.now + step);
    }
}

static double per_operation(uint64_t began, size_t operations)
{
    return (double)(trial_clock() - began) / (double)operations;
}

static double expire(void)
{
    uint64_t step = trial_step(&trial, trial.longest), began = trial_clock();
    size_t started = 0;
    while (started < trial.operations) {
        start_all();
        started += trial.timers;
        uint64_t origin = run.now, elapsed = 0;
        while (elapsed < trial.longest)
            advance_to(origin + trial_stretch(&trial, elapsed += step));
    }
    if (run.fired != started)
        measure_fail("%zu of %zu timers fired", run.fired, started);
    return per_operation(began, started);
}

static double hold(void)
{
    fill();
    run.holding = true;
    uint64_t step = trial_step(&trial, trial.mean), began = trial_clock();
    while (run.fired < trial.operations || run.fired < 2 * trial.timers)
        advance_to(run.now + step);
    return per_operation(began, run.fired);
}

static inline double keep_alive(bool heartbeat)
{
    uint64_t timeout = trial.longest / 2, period = timeout / PICKS_PER_TIMEOUT;
    uint64_t step = trial_step(&trial, period);
    size_t done = 0, next = 0, per_step = (size_t)((step * trial.timers + period / 2) / period);
    if (heartbeat) {
        /* A lazy library is left with its share of refiling to do, as in the long run. */
        for (size_t i = 0; i < trial.timers; i++)
            start(handle_at(trial.start_order[i]), run.now, 1 + i * (timeout - 1) / trial.timers);
        push_each(trial.stop_order, timeout, trial.timers);
    } else {
        fill();
    }

    uint64_t began = trial_clock();
    for (; done < trial.operations || done < trial.pick_count; done += per_step) {
        next = next + 2 * per_step <= trial.pick_count ? next + per_step : 0;
        run.round = run.round + 2 * per_step <= trial.draws ? run.round + per_step : 0;
        if (heartbeat)
            push_each(trial.picks + next, timeout, per_step);
        else
            start_each(trial.picks + next, trial.delays + run.round, per_step);
        advance_to(run.now + step);
    }
    return per_operation(began, done);
}

static double heartbeat(void)
{
    return keep_alive(true);
}

static double restart(void)
{
    return keep_alive(false);
}

static double cancel(void)
{
    uint64_t began = trial_clock();
    size_t started = 0;
    for (; started < trial.operations; started += trial.timers) {
        start_all();
        stop_all();
    }
    double result = per_operation(began, started);
    /* A stopped timer that fired now would end the run. */
    advance_to(run.now + 60000);
    return result;
}

[[gnu::noinline]] static void serve_each(const uint32_t *order, size_t count, uint64_t delay)
{
    struct objects objects = run.objects;
    uint64_t now = run.now;
    for (size_t i = 0; i < count; i++) {
        stop(handle_in(objects, order[i]));
        start(handle_in(objects, order[i + IN_FLIGHT]), now, delay);
    }
}

/* The requests' objects are a pool, after those of the idle timers, which fire as time runs. */
static double request(void)
{
    constexpr size_t PER_TICK = 1024;
    static uint32_t order[PER_TICK + IN_FLIGHT];
    for (size_t i = 0; i < PER_TICK + IN_FLIGHT; i++)
        order[i] = (uint32_t)(trial.timers + i * 37 % REQUESTS);
    fill();

    size_t done = 0;
    uint64_t began = trial_clock();
    for (; done < 8 * trial.operations; done += PER_TICK) {
        serve_each(order, PER_TICK, trial.longest / 12);
        advance_to(run.now + trial.shape->ticks_per_ms);
    }
    return per_operation(began, done);
}

/* As an event loop: it sleeps for as long as the library says. */
static double sleeper(void)
{
    fill();
    run.holding = true;
    size_t wake_ups = 0;
    uint64_t began = trial_clock();
    for (; run.fired < trial.operations || run.fired < 2 * trial.timers; wake_ups++) {
        uint64_t next = subject_next(run.now);
        if (next == 0)
            exit(OUT_OF_RANGE);
        advance_to(next > run.now ? next : run.now + 1);
    }
    run.wake_ups = (double)wake_ups / (double)run.fired;
    return per_operation(began, run.fired);
}

static double wake_ups(void)
{
    sleeper();
    return 1000 * run.wake_ups;
}

/* The third-longest advance, in nanoseconds. */
static double stall(void)
{
    constexpr size_t ADVANCES = 140000;
    static double times[ADVANCES];
    fill();
    run.holding = true;
    for (size_t i = 0; i < ADVANCES; i++) {
        uint64_t began = trial_clock();
        advance_to(run.now + 1);
        times[i] = per_operation(began, 1);
    }
    return measure_percentile(times, ADVANCES, 1 - 2.5 / (double)ADVANCES);
}

/* A tick with nothing due. For a library with an event loop, that is the cost of its poll. */
static double idle(void)
{
    for (size_t i = 0; i < trial.timers; i++)
        start(handle_at(trial.start_order[i]), run.now, 1000000000 + i);
    size_t ticks = 0;
    uint64_t began = trial_clock();
    for (size_t round = 1; trial_clock() - began < 10 * trial.operations; ticks += round++) {
        for (size_t i = 0; i < round; i++)
            advance_to(run.now + 1);
    }
    return per_operation(began, ticks + (ticks == 0));
}

/* One half of `cancel`, less the cost of reading the clock around it. */
static double half_of_cancel(bool starts)
{
    double total = 0;
    size_t started = 0;
    for (; started < trial.operations; started += trial.timers) {
        uint64_t spare = trial_clock(), first = trial_clock();
        start_all();
        uint64_t second = trial_clock();
        stop_all();
        total +=
            (double)(starts ? second - first : trial_clock() - second) - (double)(first - spare);
    }
    return total / (double)started;
}

static double starts(void)
{
    return half_of_cancel(true);
}

static double stops(void)
{
    return half_of_cancel(false);
}

static void make_objects(size_t count)
{
    run.object_count = count;
    size_t size = trial.shape->object_size;
    run.objects.stride = sizeof(struct object) > size ? sizeof(struct object) : size;
    run.objects.first = (char *)measure_alloc(run.object_count + 1, run.objects.stride);
    run.objects.first += -(uintptr_t)run.objects.first % 64;
    run.now = 1234567891;
    subject_open(run.now, trial.shape->spread != UNIFORM && trial.shape->spread != BURSTS);
    for (size_t i = 0; i < run.object_count; i++)
        subject_init(handle_at(i).timer);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        double (*nanoseconds)(void);
    } workloads[] = {
        {"expire", expire}, {"hold", hold},       {"heartbeat", heartbeat}, {"restart", restart},
        {"cancel", cancel}, {"stall", stall},     {"idle", idle},           {"start", starts},
        {"stop", stops},    {"request", request}, {"sleeper", sleeper},     {"wake-ups", wake_ups},
    };
    const char *name = trial_prepare(&trial, argc, argv);
    for (size_t i = 0; i < sizeof workloads / sizeof workloads[0]; i++) {
        if (strcmp(workloads[i].name, name) != 0)
            continue;
        make_objects(trial.timers + (workloads[i].nanoseconds == request ? REQUESTS : 0));
        double result = workloads[i].nanoseconds();
        for (size_t timer = 0; timer < run.object_count; timer++) {
            uint64_t deadline = object_of(handle_at(timer))->deadline;
            if (deadline != 0 && deadline <= run.now)
                measure_fail("a timer did not fire");
        }
        printf("%.2f\n", result);
        return 0;
    }
    measure_fail("no workload %s", name);
}

#endif
