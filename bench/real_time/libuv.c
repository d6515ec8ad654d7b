/* SPDX-License-Identifier: MIT */
/*
 * The CPU time of a crowd of timers on a real libuv loop: through the adapter, and as uv_timer_t.
 * The floor is one uv_timer_t that wakes the loop every millisecond for as long.
 */
#include <lapse/adapters/libuv.h>

#include "bench.h"

typedef enum : uint8_t { EXPIRE, HOLD, HEARTBEAT, WORKLOADS } workload;
typedef enum : uint8_t { ADAPTER, NATIVE, FLOOR } subject;

typedef struct {
    lapse_timer timer;
    uint64_t due_ms; /* by the loop's time, which is never ahead of the clock */
    char rest[24];
} object;

static uv_loop_t loop;
static lapse_uv adapter;
static object *objects;
static uv_timer_t *handles;

static struct run {
    subject subject;
    workload workload;
    size_t count, fired, beats;
    uint64_t seed, span_ms, began_ms;
} run;

static void on_handle(uv_timer_t *handle);

static void start(size_t timer, uint64_t delay_ms, bool postpone)
{
    if (run.subject == NATIVE) {
        uv_timer_start(&handles[timer], on_handle, delay_ms, 0);
    } else {
        (postpone ? lapse_driver_postpone : lapse_driver_start)(
            adapter.driver, &objects[timer].timer, delay_ms * MILLISECOND);
        objects[timer].due_ms = uv_now(&loop) + delay_ms;
    }
}

static uint64_t random_delay(void)
{
    return 1 + random_below(&run.seed, run.span_ms);
}

static void fire(size_t timer)
{
    if (++run.fired <= run.count && run.workload == HOLD)
        start(timer, random_delay(), false);
}

static void on_handle(uv_timer_t *handle)
{
    fire((size_t)(handle - handles));
}

static void on_timer(lapse_queue *queue, lapse_timer *timer)
{
    object *self = lapse_container_of(timer, object, timer);
    require(lapse_now(queue) >= self->due_ms, "a timer fired early");
    fire((size_t)(self - objects));
}

/* Runs every millisecond for one span. Heartbeats push random timers, two for each in all. */
static void on_pace(uv_timer_t *pace)
{
    uint64_t passed_ms = uv_now(&loop) - run.began_ms;
    if (passed_ms >= run.span_ms) {
        passed_ms = run.span_ms;
        uv_timer_stop(pace);
    }
    for (; run.subject != FLOOR && run.beats < 2 * run.count * passed_ms / run.span_ms; run.beats++)
        start((size_t)random_below(&run.seed, run.count), run.span_ms, true);
}

static void close_handle(uv_handle_t *handle, void *)
{
    if (!uv_is_closing(handle))
        uv_close(handle, nullptr);
}

/* Milliseconds of CPU time from the first start to the last firing. */
static double time_run(struct run setting, const uint32_t *order)
{
    run = setting;
    uv_timer_t pace;
    require(uv_loop_init(&loop) == 0 && lapse_uv_init(&adapter, &loop, nullptr) == 0,
            "cannot make a loop");
    uv_timer_init(&loop, &pace);
    for (size_t i = 0; i < run.count; i++) {
        if (run.subject == NATIVE)
            uv_timer_init(&loop, &handles[i]);
        else
            lapse_timer_init(&objects[i].timer, on_timer);
    }

    uint64_t began = measure_clock(CLOCK_THREAD_CPUTIME_ID);
    uv_update_time(&loop);
    for (size_t i = 0; i < run.count; i++)
        start(order[i], random_delay() + (run.workload == HEARTBEAT ? run.span_ms : 0), false);
    run.began_ms = uv_now(&loop);
    if (run.workload == HEARTBEAT || run.subject == FLOOR)
        uv_timer_start(&pace, on_pace, 1, 1);
    uv_run(&loop, UV_RUN_DEFAULT);
    uint64_t spent = measure_clock(CLOCK_THREAD_CPUTIME_ID) - began;

    size_t expected = run.workload == HOLD ? 2 * run.count : run.count;
    /* On a loop that falls behind, a heartbeat may come after its timer has fired. */
    require(run.fired == expected || (run.workload == HEARTBEAT && run.fired > expected),
            "the wrong number of timers fired");
    lapse_uv_close(&adapter, nullptr);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_walk(&loop, close_handle, nullptr);
    uv_run(&loop, UV_RUN_DEFAULT);
    require(uv_loop_close(&loop) == 0, "cannot close the loop");
    return (double)spent / 1e6;
}

static void print_row(struct run setting, size_t rounds, const uint32_t *order)
{
    static const char *const names[] = {"expire", "hold", "heartbeat"};
    double times[FLOOR][MOST_ROUNDS];
    for (size_t round = 0; round < rounds; round++)
        for (setting.subject = ADAPTER; setting.subject < FLOOR; setting.subject++)
            times[setting.subject][round] = time_run(setting, order);
    printf("%-9s %8d", names[setting.workload], (int)setting.span_ms);
    double ours = print_median(times[ADAPTER], rounds);
    printf(" %5.1fx\n", print_median(times[NATIVE], rounds) / ours);
}

void bench_libuv(const scale *size)
{
    const uint64_t span_ms = 2 * size->span_ns / MILLISECOND;
    uint32_t *order = measure_alloc(size->crowd, sizeof *order);
    random_order(&(uint64_t){1}, order, size->crowd);
    objects = measure_alloc(size->crowd, sizeof *objects);
    handles = measure_alloc(size->crowd, sizeof *handles);

    printf("libuv: ms of CPU for %zu timers, median (range)\n%-9s %8s %21s %21s\n", size->crowd, "",
           "span, ms", "adapter", "uv_timer_t");
    for (workload load = EXPIRE; load < WORKLOADS; load++)
        print_row((struct run){.workload = load, .count = size->crowd, .span_ms = span_ms},
                  size->rounds, order);
    print_row((struct run){.count = size->crowd, .span_ms = 4 * span_ms}, 1, order);
    printf("waking the loop each ms for %d ms: %.0f\n", (int)span_ms,
           time_run((struct run){FLOOR, .span_ms = span_ms}, order));
    free(order);
    free(objects);
    free(handles);
}
