/* SPDX-License-Identifier: MIT */
/*
 * A start and a stop from other threads, against libevent with locking and POSIX timers. Delays are
 * 100 to 160 s, so nothing fires. "own": each thread starts and stops one timer of its own, beside
 * the pending ones. "random": it stops a random one of the pending, and starts it again.
 * "spaced": "own" with a microsecond of other work between pairs, which threads can do at once.
 */
#include <event2/event.h>
#include <event2/event_struct.h>
#include <event2/thread.h>
#include <signal.h>
#include <stdatomic.h>

#include "bench.h"

constexpr size_t MOST_THREADS = 8;
constexpr size_t POSIX_MOST = 20000; /* each counts against RLIMIT_SIGPENDING */
constexpr int BATCH = 64;            /* pairs between looks at the stop flag */

/* Timers are numbered. `start` and `stop` return whether they did what they should. */
typedef struct {
    void *state;
    void (*open)(void *state, size_t count);
    bool (*start)(void *state, size_t timer, uint64_t delay_ns);
    bool (*stop)(void *state, size_t timer);
    void (*close)(void *state, size_t count);
} subject;

static lapse_service *service;
static struct object {
    lapse_task task;
    char rest[64 - sizeof(lapse_task)];
} *objects;

static void task_fired(lapse_service *, lapse_task *)
{
    measure_fail("a task fired early");
}

static void service_open(void *, size_t count)
{
    service = new_service();
    objects = aligned_alloc(sizeof *objects, count * sizeof *objects);
    require(objects, "no memory");
    for (size_t i = 0; i < count; i++)
        lapse_task_init(&objects[i].task, task_fired);
}

static bool service_start(void *, size_t timer, uint64_t delay_ns)
{
    return lapse_service_start(service, &objects[timer].task, delay_ns) == 0;
}

static bool service_stop(void *, size_t timer)
{
    return lapse_service_stop(service, &objects[timer].task) == LAPSE_STOPPED;
}

static void service_close(void *, size_t)
{
    lapse_service_free(service);
    free(objects);
}

/* By default libevent reads a coarse clock, and may fire some milliseconds early. */
typedef struct {
    struct event_base *base;
    struct event *events;
    pthread_t dispatcher;
} libevent;

static libevent coarse, precise;

static void event_fired(evutil_socket_t, short, void *)
{
    measure_fail("an event fired early");
}

static void *dispatch(void *base)
{
    event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY);
    return nullptr;
}

static void libevent_open(void *state, size_t count)
{
    libevent *self = state;
    struct event_config *config = event_config_new();
    event_config_set_flag(config, self == &precise ? EVENT_BASE_FLAG_PRECISE_TIMER : 0);
    self->base = event_base_new_with_config(config);
    event_config_free(config);
    require(self->base, "cannot make an event base");
    self->events = measure_alloc(count, sizeof *self->events);
    for (size_t i = 0; i < count; i++)
        evtimer_assign(&self->events[i], self->base, event_fired, nullptr);
    self->dispatcher = spawn(dispatch, self->base);
}

static bool libevent_start(void *state, size_t timer, uint64_t delay_ns)
{
    struct timeval delay = {(time_t)(delay_ns / SECOND), (long)(delay_ns % SECOND / MICROSECOND)};
    return event_add(&((libevent *)state)->events[timer], &delay) == 0;
}

static bool libevent_stop(void *state, size_t timer)
{
    return event_del_noblock(&((libevent *)state)->events[timer]) == 0;
}

static void libevent_close(void *state, size_t)
{
    libevent *self = state;
    event_base_loopexit(self->base, nullptr);
    pthread_join(self->dispatcher, nullptr);
    event_base_free(self->base);
    free(self->events);
}

static timer_t *posix_timers;

/* With no sigevent, one that fired would end the run with SIGALRM. */
static void posix_open(void *, size_t count)
{
    posix_timers = measure_alloc(count, sizeof *posix_timers);
    for (size_t i = 0; i < count; i++)
        require(timer_create(CLOCK_MONOTONIC, nullptr, &posix_timers[i]) == 0,
                "too many POSIX timers: raise ulimit -i");
}

static bool posix_start(void *, size_t timer, uint64_t delay_ns)
{
    struct itimerspec setting = {.it_value = timespec_of(delay_ns)};
    return timer_settime(posix_timers[timer], 0, &setting, nullptr) == 0;
}

static bool posix_stop(void *state, size_t timer)
{
    return posix_start(state, timer, 0);
}

static void posix_close(void *, size_t count)
{
    for (size_t i = 0; i < count; i++)
        timer_delete(posix_timers[i]);
    free(posix_timers);
}

static const subject subjects[] = {
    {nullptr, service_open, service_start, service_stop, service_close},
    {&coarse, libevent_open, libevent_start, libevent_stop, libevent_close},
    {&precise, libevent_open, libevent_start, libevent_stop, libevent_close},
    {nullptr, posix_open, posix_start, posix_stop, posix_close},
};
constexpr int SUBJECTS = sizeof subjects / sizeof subjects[0];
constexpr size_t SPACING = 4; /* between own timers */

typedef enum : uint8_t { OWN, RANDOM, SPACED, PATTERNS } pattern;

typedef struct {
    const subject *subject;
    pattern pattern;
    size_t first, count; /* its share of the pending timers; with a count of 0, its own timer */
    uint64_t seed, pairs;
} caller;

static atomic_bool calling;

/* random_below without its division, which would be a tenth of what is measured. */
static uint64_t scaled(uint32_t bits, uint64_t bound)
{
    return bits * bound >> 32;
}

static uint64_t delay_from(uint64_t bits)
{
    return 100 * SECOND + scaled((uint32_t)bits, 60 * SECOND / MICROSECOND) * MICROSECOND;
}

static void *call(void *argument)
{
    caller self = *(caller *)argument;
    const subject tested = *self.subject;
    bool right = true;
    do {
        for (int i = 0; i < BATCH; i++) {
            uint64_t bits = random_next(&self.seed);
            size_t timer = self.first + (size_t)scaled((uint32_t)(bits >> 32), self.count);
            if (self.count)
                right &= tested.stop(tested.state, timer);
            right &= tested.start(tested.state, timer, delay_from(bits));
            if (!self.count)
                right &= tested.stop(tested.state, timer);
            if (self.pattern == SPACED)
                for (uint64_t until = now_ns() + MICROSECOND; now_ns() < until;)
                    continue;
        }
        self.pairs += BATCH;
    } while (calling);
    require(right, "a start or a stop failed");
    *(caller *)argument = self;
    return nullptr;
}

/* Nanoseconds of elapsed time per pair, over all threads. */
static double time_pairs(const subject *tested, size_t pending, size_t threads, pattern how,
                         uint64_t time_ns)
{
    static uint64_t seed;
    caller callers[MOST_THREADS];
    pthread_t running[MOST_THREADS];
    uint64_t began = now_ns(), pairs = 0, share = pending / threads;
    const bool own = how != RANDOM;
    calling = true;
    for (size_t i = 0; i < threads; i++) {
        callers[i] = (caller){tested,
                              how,
                              own ? pending + (i + 1) * SPACING : i * share,
                              own ? 0 : share,
                              random_next(&seed),
                              0};
        running[i] = spawn(call, &callers[i]);
    }
    sleep_ns(time_ns);
    calling = false;
    for (size_t i = 0; i < threads; i++) {
        pthread_join(running[i], nullptr);
        pairs += callers[i].pairs;
    }
    return (double)(now_ns() - began) / (double)pairs;
}

static void print_row(const scale *size, size_t subjects_used, size_t pending, size_t threads,
                      pattern how)
{
    static const char *const names[] = {"own", "random", "spaced"};
    double times[SUBJECTS][MOST_ROUNDS];
    for (size_t round = 0; round < size->rounds; round++)
        for (size_t s = 0; s < subjects_used; s++)
            times[s][round] = time_pairs(&subjects[s], pending, threads, how, size->span_ns / 8);
    printf("%8zu %-6s %7zu", pending, names[how], threads);
    double ours = print_median(times[0], size->rounds);
    for (size_t s = 1; s < subjects_used; s++)
        printf(" %5.1fx", print_median(times[s], size->rounds) / ours);
    putchar('\n');
}

void bench_calls(const scale *size)
{
    require(evthread_use_pthreads() == 0, "libevent has no locks");
    printf("calls: ns per start and stop, median (range)\n%8s %-6s %7s %21s %28s %28s %28s\n",
           "pending", "timer", "threads", "lapse", "libevent", "libevent, precise",
           "timer_settime");
    const size_t sizes[] = {1000, size->crowd / (1000000 / POSIX_MOST), size->crowd};
    for (size_t n = 0; n < sizeof sizes / sizeof sizes[0]; n++) {
        const size_t pending = sizes[n], count = pending + (MOST_THREADS + 1) * SPACING;
        const size_t used = pending <= POSIX_MOST ? SUBJECTS : SUBJECTS - 1;
        for (size_t s = 0; s < used; s++) {
            uint64_t seed = 1;
            subjects[s].open(subjects[s].state, count);
            for (size_t i = 0; i < pending; i++)
                require(subjects[s].start(subjects[s].state, i, delay_from(random_next(&seed))),
                        "a start failed");
        }
        for (pattern how = OWN, end = n == 0 ? PATTERNS : SPACED; how < end; how++)
            for (size_t threads = 1; threads <= MOST_THREADS; threads *= 2 * threads)
                print_row(size, used, pending, threads, how);
        for (size_t s = 0; s < used; s++)
            subjects[s].close(subjects[s].state, count);
    }
}
