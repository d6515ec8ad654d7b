/* SPDX-License-Identifier: MIT */
/* How long a call with a budget of 1,000 takes at worst, and what memory a queue holds. */
#include "measure.h"
#include "support/random.h"

#include <lapse/lapse.h>

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

constexpr size_t BUDGET = 1000;
constexpr size_t TIMEOUT = 30000;

struct object {
    lapse_timer timer;
    char rest[32];
};

static const struct scene {
    const char *name;
    lapse_tick spread; /* of the deadlines */
    bool postponed, ticks;
} scenes[] = {
    {"one tick, reached in one jump", 1, false, false},
    {"one tick, reached tick by tick", 1, false, true},
    {"one tick, all postponed, in one jump", 1, true, false},
    {"60,000 ticks, all overdue", 60000, false, false},
};

static size_t fired;

static void count_firing(lapse_queue *queue, lapse_timer *timer)
{
    if (lapse_deadline(timer) > lapse_now(queue))
        measure_fail("a timer fired early");
    fired++;
}

static void fill(lapse_queue *queue, const struct scene *scene, struct object *objects,
                 size_t count)
{
    uint64_t seed = 1;
    uint32_t *order = measure_alloc(count, sizeof *order);
    random_order(&seed, order, count);
    for (size_t i = 0; i < count; i++) {
        lapse_timer_init(&objects[order[i]].timer, count_firing);
        lapse_start(queue, &objects[order[i]].timer, TIMEOUT + random_below(&seed, scene->spread));
    }
    for (size_t i = 0; i < count && scene->postponed; i++)
        lapse_postpone(queue, &objects[i].timer, (lapse_tick)2 * TIMEOUT);
    free(order);
}

/* Times each call over `rounds` runs. Idle ones, of under a microsecond, would flatter it. */
static void time_calls(lapse_kind kind, const struct scene *scene, size_t count, size_t rounds)
{
    struct object *objects = measure_alloc(count, sizeof *objects);
    size_t calls = 0, room = rounds * (count / 10 + TIMEOUT);
    double *times = measure_alloc(room, sizeof *times);
    for (size_t round = 0; round < rounds; round++) {
        lapse_queue *queue = lapse_queue_new(kind, 1234567891);
        fill(queue, scene, objects, count);
        lapse_tick now = lapse_now(queue) + (scene->ticks ? 1 : 3 * TIMEOUT);
        for (fired = 0; lapse_count(queue) > 0 && calls < room;) {
            uint64_t began = measure_clock(CLOCK_MONOTONIC);
            now += lapse_advance_some(queue, now, BUDGET);
            times[calls] = (double)(measure_clock(CLOCK_MONOTONIC) - began) / 1e3;
            calls += times[calls] >= 1;
        }
        if (fired != count)
            measure_fail("%zu of %zu timers fired", fired, count);
        lapse_queue_free(queue);
    }
    printf("%-5s %-38s %7zu calls: median %6.1f, 99.9%% %6.1f, longest %6.1f us\n",
           kind == LAPSE_WHEEL ? "wheel" : "heap", scene->name, calls,
           measure_percentile(times, calls, 0.5), measure_percentile(times, calls, 0.999),
           measure_percentile(times, calls, 1));
    free(times);
    free(objects);
}

static size_t allocated(void)
{
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

/* Means over many queues, since memory is counted in pages. */
static void report_memory(lapse_kind kind, const char *name, size_t count)
{
    constexpr size_t QUEUES = 1000;
    static lapse_queue *queues[QUEUES];
    size_t resident = measure_resident(), before = allocated();
    for (size_t i = 0; i < QUEUES; i++)
        queues[i] = lapse_queue_new(kind, 0);
    size_t reserved = (allocated() - before) / QUEUES;
    size_t touched = (measure_resident() - resident) / QUEUES;

    lapse_timer *timers = measure_alloc(count, sizeof *timers);
    before = allocated();
    for (size_t i = 0; i < count; i++)
        lapse_start(queues[0], &timers[i], 1 + i);
    printf("%-11s empty: %6zu bytes reserved, %5zu touched; per timer: %zu + %.0f bytes\n", name,
           reserved, touched, sizeof *timers, (double)(allocated() - before) / (double)count);
}

int main(int argc, char **argv)
{
    effort effort = measure_effort(argc, argv);
    size_t count = effort == EFFORT_CHECK ? 30000 : 1000000;
    printf("%zu timers; a budget of %zu\n", count, BUDGET);
    report_memory(LAPSE_WHEEL, "wheel", count);
    report_memory(LAPSE_HEAP, "heap", count);
    report_memory(LAPSE_SORTED_LIST, "sorted list", count);
    report_memory(LAPSE_LIST, "list", count);
    for (size_t i = 0; i < sizeof scenes / sizeof scenes[0]; i++) {
        time_calls(LAPSE_WHEEL, &scenes[i], count, effort == EFFORT_FULL ? 5 : 1);
        if (effort != EFFORT_QUICK)
            time_calls(LAPSE_HEAP, &scenes[i], count, effort == EFFORT_FULL ? 5 : 1);
    }
    return 0;
}
