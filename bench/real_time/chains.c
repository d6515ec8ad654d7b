/* SPDX-License-Identifier: MIT */
/* A chain of timers, each started by the one before: under an adapter, and as the loop's own. */
#include <lapse/adapters/libevent.h>
#include <lapse/adapters/libuv.h>

#include "bench.h"

static uint64_t delay_ms, due_ns;
static size_t left;

static void start_link(lapse_driver *driver, lapse_timer *timer)
{
    due_ns = now_ns() + delay_ms * MILLISECOND;
    require(lapse_driver_start(driver, timer, delay_ms * MILLISECOND) == 0, "a start failed");
}

static void on_link(lapse_queue *queue, lapse_timer *timer)
{
    lateness_us(due_ns);
    if (--left > 0)
        start_link(lapse_driver_of(queue), timer);
}

static void on_uv_link(uv_timer_t *timer)
{
    if (--left > 0)
        uv_timer_start(timer, on_uv_link, delay_ms, 0);
}

static void run_on_libuv(bool native, lapse_timer *timer)
{
    uv_loop_t loop;
    lapse_uv adapter;
    uv_timer_t own;
    require(uv_loop_init(&loop) == 0 && lapse_uv_init(&adapter, &loop, nullptr) == 0, "no loop");
    uv_timer_init(&loop, &own);
    if (native)
        uv_timer_start(&own, on_uv_link, delay_ms, 0);
    else
        start_link(adapter.driver, timer);
    uv_run(&loop, UV_RUN_DEFAULT);
    lapse_uv_close(&adapter, nullptr);
    uv_close((uv_handle_t *)&own, nullptr);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
}

static void add_event_link(struct event *event)
{
    event_add(event, &(struct timeval){.tv_usec = (long)delay_ms * 1000});
}

static void on_event_link(evutil_socket_t, short, void *event)
{
    if (--left > 0)
        add_event_link(event);
}

static void run_on_libevent(bool native, lapse_timer *timer)
{
    struct event_base *base = event_base_new();
    lapse_event adapter;
    require(base && lapse_event_init(&adapter, base, nullptr) == 0, "no loop");
    struct event *own = evtimer_new(base, on_event_link, event_self_cbarg());
    if (native)
        add_event_link(own);
    else
        start_link(adapter.driver, timer);
    event_base_dispatch(base);
    event_free(own);
    lapse_event_close(&adapter);
    event_base_free(base);
}

void bench_chains(const scale *size)
{
    const size_t links = (size_t)(size->span_ns / (2 * MILLISECOND));
    printf("chains: microseconds for each of %zu timers, median (range)\n%-9s %9s %21s %21s\n",
           links, "", "delay, ms", "adapter", "the loop's own");
    for (int row = 0; row < 6; row++) {
        double times[2][MOST_ROUNDS];
        delay_ms = (uint64_t)(row % 3);
        for (size_t turn = 0; turn < 2 * size->rounds; turn++) {
            lapse_timer timer;
            lapse_timer_init(&timer, on_link);
            left = links;
            uint64_t began = now_ns();
            (row < 3 ? run_on_libuv : run_on_libevent)(turn % 2, &timer);
            require(left == 0, "the chain broke");
            times[turn % 2][turn / 2] = (double)(now_ns() - began) / 1e3 / (double)links;
        }
        printf("%-9s %9d", row < 3 ? "libuv" : "libevent", row % 3);
        double ours = print_median(times[0], size->rounds);
        printf(" %5.2f\n", ours / print_median(times[1], size->rounds));
    }
}
