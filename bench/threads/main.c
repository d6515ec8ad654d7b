/* SPDX-License-Identifier: MIT */
/*
 * Timers from many threads. Threads call nonstop while another waits for what is due.
 *
 *     bench_threads [--quick | --check] [calls | alone | large | neighbours | firing]
 *     bench_threads SUBJECT TIMERS THREADS       one subject's row of `calls`
 *
 * Figures are elapsed nanoseconds for an operation, over all threads: the median of three turns.
 */
#include <string.h>

#include "subject.h"

constexpr size_t MOST_THREADS = 8;

/* Which timers a thread calls on: a block of its own, any, or every so many. */
typedef enum : uint8_t { OWN, ANY, INTERLEAVED } sharing;

typedef struct {
    const char *name;
    workload work;
    sharing share;
} column;

/* Heartbeats come first, while every deadline is still before the one that they ask for. */
static const column calls[] = {{"heartbeat", HEARTBEAT, OWN}, {"any", HEARTBEAT, ANY},
                               {"request", REQUEST, OWN},     {"restart", RESTART, OWN},
                               {"any", RESTART, ANY},         {}};
static const column single_calls[] = {
    {"extend", EXTEND, OWN}, {"set", SET, OWN}, {"stop", STOP, OWN}, {}};
static const column neighbours[] = {{"blocks", HEARTBEAT, OWN},
                                    {"interleaved", HEARTBEAT, INTERLEAVED},
                                    {"any", HEARTBEAT, ANY},
                                    {}};

static const subject *const subjects[] = {
    &bare_exchange,    &atomic_timetable, &atomic_timetable_with_clock,
    &locked_timetable, &service,          &service_with_clock,
    &libevent};
constexpr size_t SUBJECTS = sizeof subjects / sizeof *subjects;

atomic_bool calling;
static uint64_t turn_ns;

/* The row that is being timed. Its threads last for all of it, as a server's would. */
static struct {
    const subject *tested;
    size_t timers, threads;
    const column *cell; /* NULL ends the row */
    pthread_barrier_t barrier;
    _Atomic uint64_t operations;
} row;

static caller caller_for(size_t thread, const column *cell, uint64_t seed)
{
    size_t share = row.timers / row.threads;
    caller self = {cell->work, thread * share, share, 1, .seed = seed};
    if (cell->work == REQUEST)
        self.first = (row.timers / TURN + 1 + thread) * TURN, self.count = TURN;
    else if (cell->share == ANY)
        self.first = 0, self.count = share * row.threads, self.shares = true;
    else if (cell->share == INTERLEAVED)
        self.first = thread, self.stride = row.threads;
    return self;
}

static void start_own(size_t thread, workload work, uint64_t *seed)
{
    caller own = caller_for(thread, &(column){.work = work}, 0);
    for (size_t i = own.first; i < own.first + own.count; i++)
        require(row.tested->start(i, now_ns(), 100 * SECOND + random_below(seed, 20 * SECOND)),
                "a start failed");
}

static void *take_turns(void *argument)
{
    size_t thread = *(size_t *)argument;
    uint64_t seed = thread;
    start_own(thread, HEARTBEAT, &seed);
    start_own(thread, REQUEST, &seed);
    for (;;) {
        pthread_barrier_wait(&row.barrier);
        pthread_barrier_wait(&row.barrier);
        if (!row.cell)
            return nullptr;
        caller self = caller_for(thread, row.cell, random_next(&seed));
        row.tested->call(&self);
        row.operations += self.operations;
    }
}

static double time_turn(const column *cell)
{
    row.cell = cell;
    row.operations = 0;
    calling = true;
    uint64_t began = now_ns();
    pthread_barrier_wait(&row.barrier);
    sleep_ns(turn_ns);
    calling = false;
    pthread_barrier_wait(&row.barrier);
    return (double)(now_ns() - began) / (double)row.operations;
}

static void print_row(const subject *tested, size_t timers, size_t threads, const column *columns)
{
    tested->open(timers + (1 + MOST_THREADS) * TURN);
    row.tested = tested;
    row.timers = timers;
    row.threads = threads;
    pthread_barrier_init(&row.barrier, nullptr, (unsigned)threads + 1);
    pthread_t running[MOST_THREADS];
    size_t numbers[MOST_THREADS];
    for (size_t i = 0; i < threads; i++) {
        numbers[i] = i;
        running[i] = spawn(take_turns, &numbers[i]);
    }
    pthread_barrier_wait(&row.barrier);

    printf("%-14s %9zu %7zu", tested->name, timers, threads);
    for (const column *cell = columns; cell->name; cell++) {
        double times[MOST_ROUNDS];
        for (size_t round = 0; round < MOST_ROUNDS; round++)
            times[round] = time_turn(cell);
        printf(" %11.1f", measure_percentile(times, MOST_ROUNDS, 0.5));
    }
    putchar('\n');

    row.cell = nullptr;
    pthread_barrier_wait(&row.barrier);
    for (size_t i = 0; i < threads; i++)
        pthread_join(running[i], nullptr);
    pthread_barrier_destroy(&row.barrier);
    tested->close();
}

static bool begins(const char *section, const char *only, const column *columns)
{
    if (only && strcmp(only, section) != 0)
        return false;
    printf("\n%-14s %9s %7s", section, "timers", "threads");
    for (; columns->name; columns++)
        printf(" %11s", columns->name);
    putchar('\n');
    return true;
}

static int run_one_row(char **argv)
{
    size_t timers = strtoul(argv[2], nullptr, 10), threads = strtoul(argv[3], nullptr, 10);
    require(threads >= 1 && threads <= MOST_THREADS && timers >= threads, "1 to 8 threads");
    for (size_t i = 0; i < SUBJECTS; i++)
        if (strcmp(argv[1], subjects[i]->name) == 0)
            return print_row(subjects[i], timers, threads, calls), 0;
    measure_fail("no subject is named %s", argv[1]);
}

int main(int argc, char **argv)
{
    effort level = measure_effort(argc, argv);
    turn_ns = (level == EFFORT_CHECK ? 1 : level == EFFORT_QUICK ? 50 : 200) * MILLISECOND;
    setvbuf(stdout, nullptr, _IOLBF, 0);
    if (argc == 4)
        return run_one_row(argv);
    const char *only = argc > 1 && argv[argc - 1][0] != '-' ? argv[argc - 1] : nullptr;
    const size_t sizes[] = {1000, level == EFFORT_CHECK ? 5000 : 1'000'000};

    if (begins("calls", only, calls))
        for (size_t n = 0; n < 2; n++)
            for (size_t threads = 1; threads <= MOST_THREADS; threads *= 2 * threads)
                for (size_t i = 0; i < SUBJECTS; i++)
                    print_row(subjects[i], sizes[n], threads, calls);
    if (begins("alone", only, single_calls))
        for (size_t timers = 1000; timers <= 30000; timers *= 30)
            for (size_t i = 0; i < 2; i++)
                print_row(subjects[i], timers, 1, single_calls);
    if (begins("large", only, calls))
        for (size_t i = 0; i < 2; i++)
            print_row(subjects[i], 10 * sizes[1], 2, calls);
    if (begins("neighbours", only, neighbours))
        for (size_t timers = 32; timers <= 2 * sizes[1]; timers *= 32)
            print_row(&atomic_timetable, timers, 2, neighbours);
    if (!only || strcmp(only, "firing") == 0) {
        printf("\n%8s %9s %9s %9s %9s  us late: median, 99%%, most\n", "firing", "ns a push",
               "% taken", "ns a take", "samples");
        bench_firing(sizes[1] / 10, 10 * turn_ns);
        bench_firing(sizes[1], 10 * turn_ns);
    }
    return 0;
}
