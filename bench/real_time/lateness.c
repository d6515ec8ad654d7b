/* SPDX-License-Identifier: MIT */
/* How late the service runs its tasks, beside a bare timerfd; how it shares its lock; its rest. */
#include <poll.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <lapse/driver.h>

#include "bench.h"

constexpr size_t MOST_SAMPLES = 1 << 22;
constexpr size_t RIVALS = 8;

typedef struct {
    double *values;
    size_t count;
} samples;

typedef struct {
    lapse_task task;
    uint64_t due_ns, spare;
} object;

static uint64_t seed; /* of whichever thread fires */
static samples *taking;
static atomic_bool busy;

static void record(samples *into, double value)
{
    if (!into->values)
        into->values = measure_alloc(MOST_SAMPLES, sizeof *into->values);
    if (into->count < MOST_SAMPLES)
        into->values[into->count++] = value;
}

static void report(const char *name, samples *taken)
{
    printf("%-44s", name);
    print_percentiles(taken->values, taken->count);
    free(taken->values);
}

static void print_heading(const char *title)
{
    printf("%-44s %9s %9s %9s %9s\n", title, "samples", "median", "99%", "most");
}

/* The probe is one timer, restarted with this each time that it fires. */
static uint64_t probe_delay(void)
{
    return MILLISECOND / 2 + random_below(&seed, MILLISECOND);
}

static void on_timerfd(const scale *size)
{
    int fd = timerfd_create(CLOCK_MONOTONIC, 0);
    for (uint64_t due = 0, end = now_ns() + 2 * size->span_ns; due < end;) {
        due = now_ns() + probe_delay();
        struct itimerspec setting = {.it_value = timespec_of(due)};
        require(timerfd_settime(fd, TFD_TIMER_ABSTIME, &setting, nullptr) == 0 &&
                    read(fd, &(uint64_t){}, sizeof(uint64_t)) > 0,
                "the timerfd failed");
        record(taking, lateness_us(due));
    }
    close(fd);
}

static uint64_t timer_due_ns;

static void timer_fired(lapse_queue *, lapse_timer *)
{
    record(taking, lateness_us(timer_due_ns));
}

static void on_descriptor(const scale *size)
{
    lapse_driver *driver = lapse_driver_new(nullptr);
    require(driver, "cannot make a driver");
    struct pollfd alarm = {.fd = lapse_driver_fd(driver), .events = POLLIN};
    lapse_timer timer;
    lapse_timer_init(&timer, timer_fired);
    for (uint64_t end = now_ns() + 2 * size->span_ns; timer_due_ns < end;) {
        uint64_t delay = probe_delay();
        timer_due_ns = now_ns() + delay;
        lapse_driver_start(driver, &timer, delay);
        while (lapse_pending(&timer))
            require(poll(&alarm, 1, -1) == 1 && lapse_driver_run(driver) == 0, "a run failed");
    }
    lapse_driver_free(driver);
}

static void start(lapse_service *service, object *self, uint64_t delay_ns)
{
    self->due_ns = now_ns() + delay_ns;
    int error = lapse_service_start(service, &self->task, delay_ns);
    require(error == 0 || error == LAPSE_ESHUTDOWN, "a start failed");
}

static object *object_of(lapse_task *task)
{
    return lapse_container_of(task, object, task);
}

static void probe_fired(lapse_service *service, lapse_task *task)
{
    record(taking, lateness_us(object_of(task)->due_ns));
    start(service, object_of(task), probe_delay());
}

/* Runs the probe for a while, and shuts the service down. */
static void probe(lapse_service *service, uint64_t time_ns)
{
    object task;
    lapse_task_init(&task.task, probe_fired);
    start(service, &task, MILLISECOND);
    sleep_ns(time_ns);
    lapse_service_shutdown(service);
    lapse_service_stop_wait(service, &task.task);
}

static void on_service(const scale *size)
{
    lapse_service *service = new_service();
    probe(service, 2 * size->span_ns);
    lapse_service_free(service);
}

/* Starts a crowd in random order, with delays from `least_ns` to `least_ns + range_ns`. */
static object *start_crowd(lapse_service *service, size_t count, lapse_task_callback *callback,
                           uint64_t least_ns, uint64_t range_ns)
{
    uint64_t own_seed = 1;
    object *crowd = measure_alloc(count, sizeof *crowd);
    uint32_t *order = measure_alloc(count, sizeof *order);
    random_order(&own_seed, order, count);
    for (size_t i = 0; i < count; i++)
        lapse_task_init(&crowd[i].task, callback);
    for (size_t i = 0; i < count; i++)
        start(service, &crowd[order[i]], least_ns + random_below(&own_seed, range_ns + 1));
    free(order);
    return crowd;
}

static void held_fired(lapse_service *service, lapse_task *task)
{
    record(taking, lateness_us(object_of(task)->due_ns));
    start(service, object_of(task), MILLISECOND + random_below(&seed, 60 * SECOND));
}

static void among_a_firing_crowd(const scale *size)
{
    lapse_service *service = new_service();
    object *crowd = start_crowd(service, size->crowd, held_fired, MILLISECOND, 60 * SECOND);
    probe(service, 4 * size->span_ns);
    lapse_service_free(service);
    free(crowd);
}

typedef struct {
    lapse_service *service;
    object *crowd;
    size_t count;
    uint64_t timeout_ns;
} rival;

static void ignore(lapse_service *, lapse_task *)
{
}

/* Postpones as fast as it can, going through its tasks in a scattered order. */
static void *postpone_all(void *argument)
{
    const rival *self = argument;
    const size_t prime = 7919;
    for (size_t i = 0; busy; i = (i + prime) % self->count)
        lapse_service_postpone(self->service, &self->crowd[i].task, self->timeout_ns);
    return nullptr;
}

static void among_rivals(const scale *size, size_t threads)
{
    lapse_service *service = new_service();
    const uint64_t timeout_ns = 2 * size->span_ns;
    const size_t share = size->crowd / threads;
    object *crowd = start_crowd(service, size->crowd, ignore, timeout_ns, 0);
    rival rivals[RIVALS];
    pthread_t running[RIVALS];
    busy = true;
    for (size_t i = 0; i < threads; i++) {
        rivals[i] = (rival){service, crowd + i * share, share, timeout_ns};
        running[i] = spawn(postpone_all, &rivals[i]);
    }
    probe(service, 2 * timeout_ns);
    busy = false;
    for (size_t i = 0; i < threads; i++)
        pthread_join(running[i], nullptr);
    lapse_service_free(service);
    free(crowd);
}

static void beside_one_rival(const scale *size)
{
    among_rivals(size, 1);
}

static void beside_many_rivals(const scale *size)
{
    among_rivals(size, RIVALS);
}

void bench_lateness(const scale *size)
{
    struct {
        const char *name;
        void (*run)(const scale *size);
        samples taken;
    } cases[] = {
        {"bare timerfd", on_timerfd, {0}},
        {"descriptor", on_descriptor, {0}},
        {"service", on_service, {0}},
        {"service, a crowd firing and restarting", among_a_firing_crowd, {0}},
        {"service, a crowd postponed by 1 busy thread", beside_one_rival, {0}},
        {"service, a crowd postponed by 8 busy threads", beside_many_rivals, {0}},
    };
    const size_t count = sizeof cases / sizeof cases[0];
    for (size_t turn = 0; turn < size->rounds * count; turn++) {
        taking = &cases[turn % count].taken;
        cases[turn % count].run(size);
    }
    taking = nullptr;
    printf("lateness: a crowd is %zu tasks\n", size->crowd);
    print_heading("microseconds");
    for (size_t i = 0; i < count; i++)
        report(cases[i].name, &cases[i].taken);
}

static _Atomic size_t expired;

static void count_expiry(lapse_service *, lapse_task *)
{
    atomic_store_explicit(&expired, expired + 1, memory_order_relaxed);
}

static void count_and_restart(lapse_service *service, lapse_task *task)
{
    count_expiry(service, task);
    start(service, object_of(task), 100 * SECOND);
}

static void hold_up(lapse_service *, lapse_task *)
{
    while (busy)
        sleep_ns(MILLISECOND / 10);
}

/* A callback holds the thread until the whole crowd is due. Then this thread calls every 20 us. */
static void time_expiry(const scale *size, lapse_task_callback *callback)
{
    samples waits = {}, each = {};
    for (size_t round = 0; round < size->rounds; round++) {
        lapse_service *service = new_service();
        object blocker, own;
        lapse_task_init(&blocker.task, hold_up);
        lapse_task_init(&own.task, ignore);
        busy = true;
        expired = 0;
        start(service, &blocker, 0);
        object *crowd = start_crowd(service, size->crowd, callback, size->span_ns / 2, 0);
        sleep_ns(size->span_ns / 2);
        busy = false;
        uint64_t began = now_ns();
        do {
            start(service, &own, 100 * SECOND);
            record(&waits, lateness_us(own.due_ns - 100 * SECOND));
            spin_for(20 * MICROSECOND);
        } while (expired < size->crowd);
        record(&each, (double)(now_ns() - began) / (double)size->crowd);
        lapse_service_free(service);
        free(crowd);
    }
    report("ns per task fired", &each);
    report("microseconds for another thread's start", &waits);
}

void bench_expiry(const scale *size)
{
    printf("expiry: %zu tasks are due at once\n", size->crowd);
    print_heading("");
    time_expiry(size, count_expiry);
    puts("and each restarts itself:");
    time_expiry(size, count_and_restart);
}

/* How often other threads than this have gone to sleep. */
static long others_sleeps(void)
{
    struct rusage all, own;
    getrusage(RUSAGE_SELF, &all);
    getrusage(RUSAGE_THREAD, &own);
    return all.ru_nvcsw - own.ru_nvcsw;
}

/* Counts from before the first start, and ends before anything is due. */
static void print_wake_ups(size_t count, uint64_t delay_ns, uint64_t watch_ns)
{
    lapse_service *service = new_service();
    sleep_ns(watch_ns / 20); /* for its thread to fall asleep */
    long before = others_sleeps();
    uint64_t end = now_ns() + watch_ns;
    object *crowd = start_crowd(service, count, ignore, delay_ns, 0);
    while (now_ns() < end)
        sleep_ns(watch_ns / 1000);
    printf("%8zu %9.2f %9.2f %9ld\n", count, (double)delay_ns / 1e9, (double)watch_ns / 1e9,
           others_sleeps() - before);
    lapse_service_free(service);
    free(crowd);
}

void bench_idle(const scale *size)
{
    const uint64_t watch_ns = 2 * size->span_ns;
    printf("idle: while nothing is due\n%8s %9s %9s %9s\n", "pending", "due in, s", "watched",
           "wake-ups");
    print_wake_ups(1, watch_ns + watch_ns / 100, watch_ns);
    print_wake_ups(size->crowd, 600 * SECOND, watch_ns);
    print_wake_ups(size->crowd, watch_ns + watch_ns / 100, watch_ns);
}
