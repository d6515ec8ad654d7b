/* SPDX-License-Identifier: MIT */
/* The adapters when they are given bad options or no memory, or their loop is torn down. */
#include <stdlib.h>

#include <lapse/adapters/libevent.h>
#include <lapse/adapters/libuv.h>

#include "support/failing_alloc.h"
#include "support/test.h"
#include "timing.h"

static int fired;

static void count(lapse_queue *, lapse_timer *)
{
    fired++;
}

static void adapters_refuse_to_count_suspended_time(void **)
{
    const lapse_driver_options options = {.count_suspended = true};
    struct event_base *base = event_base_new();
    assert_int_equal(lapse_event_init(&(lapse_event){}, base, &options), LAPSE_EINVAL);
    assert_int_equal(lapse_uv_init(&(lapse_uv){}, uv_default_loop(), &options), LAPSE_EINVAL);
    event_base_free(base);
}

/* Starts `timer`, unless the adapter failed. Returns how often it should fire. */
static int try_start(int error, lapse_driver *driver, lapse_timer *timer)
{
    fired = 0;
    lapse_timer_init(timer, count);
    if (!error)
        error = lapse_driver_start(driver, timer, HOUR); /* which a failure must not wait for */
    if (!error)
        error = lapse_driver_start(driver, timer, 0);
    assert_true(error == 0 || error == LAPSE_ENOMEM);
    assert_int_equal(lapse_pending(timer), error == 0);
    return error == 0;
}

static void each_failed_allocation_under_libuv_is_an_error_and_leaks_nothing(void **)
{
    size_t before = alloc_live_bytes();
    for (size_t allowed = 0, failures = 1; failures; allowed++) {
        uv_loop_t loop;
        lapse_uv adapter;
        lapse_timer timer;
        assert_int_equal(uv_loop_init(&loop), 0);
        alloc_fail_after(allowed);
        int error = lapse_uv_init(&adapter, &loop, &(lapse_driver_options){.kind = LAPSE_HEAP});
        int expected = try_start(error, adapter.driver, &timer);
        uv_run(&loop, UV_RUN_DEFAULT);
        failures = alloc_stop_failing();
        assert_int_equal(fired, expected);
        if (!error)
            lapse_uv_close(&adapter, nullptr);
        uv_run(&loop, UV_RUN_DEFAULT);
        assert_int_equal(uv_loop_close(&loop), 0);
        assert_int_equal(alloc_live_bytes(), before);
    }
}

static void each_failed_allocation_under_libevent_is_an_error_and_leaks_nothing(void **)
{
    size_t before = alloc_live_bytes();
    for (size_t allowed = 0, failures = 1; failures; allowed++) {
        struct event_base *base = event_base_new();
        lapse_event adapter;
        lapse_timer timer;
        alloc_fail_after(allowed);
        int error = lapse_event_init(&adapter, base, &(lapse_driver_options){.kind = LAPSE_HEAP});
        int expected = try_start(error, adapter.driver, &timer);
        event_base_dispatch(base);
        failures = alloc_stop_failing();
        assert_int_equal(fired, expected);
        if (!error)
            lapse_event_close(&adapter);
        event_base_free(base);
        assert_int_equal(alloc_live_bytes(), before);
    }
}

static void close_if_open(uv_handle_t *handle, void *)
{
    assert_null(handle->data);
    if (!uv_is_closing(handle))
        uv_close(handle, nullptr);
}

static void free_adapter(lapse_uv *adapter)
{
    test_free(adapter);
}

static void a_walk_that_closes_every_handle_may_follow_the_adapters_close(void **)
{
    uv_loop_t loop;
    lapse_uv *adapter = test_malloc(sizeof *adapter); /* which fills it with a pattern */
    assert_int_equal(uv_loop_init(&loop), 0);
    assert_int_equal(lapse_uv_init(adapter, &loop, nullptr), 0);
    lapse_uv_close(adapter, free_adapter);
    uv_walk(&loop, close_if_open, nullptr);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
}

static struct event *fillers[64];
static lapse_event crowded;

static void never_called(evutil_socket_t, short, void *)
{
    fail();
}

static void remove_fillers(lapse_queue *queue, lapse_timer *timer)
{
    count(queue, timer);
    for (size_t i = 0; i < COUNT_OF(fillers); i++)
        event_free(fillers[i]);
}

/* Leaves libevent no room for the adapter's next timeout. */
static void fill_libevents_heap(lapse_queue *, lapse_timer *timer)
{
    alloc_fail_after(0);
    for (size_t i = 0; i < COUNT_OF(fillers); i++)
        event_add(fillers[i], &(struct timeval){.tv_sec = 3600});
    lapse_timer_init(timer, remove_fillers);
    assert_int_equal(lapse_driver_start(crowded.driver, timer, 5 * MILLISECOND), 0);
}

static void timers_still_fire_when_libevent_cannot_add_the_timeout(void **)
{
    struct event_base *base = event_base_new();
    for (size_t i = 0; i < COUNT_OF(fillers); i++)
        fillers[i] = evtimer_new(base, never_called, nullptr);
    assert_int_equal(lapse_event_init(&crowded, base, nullptr), 0);
    lapse_timer timer;
    lapse_timer_init(&timer, fill_libevents_heap);
    fired = 0;
    assert_int_equal(lapse_driver_start(crowded.driver, &timer, 0), 0);
    event_base_dispatch(base);
    assert_true(alloc_stop_failing() > 0);
    assert_int_equal(fired, 1);
    lapse_event_close(&crowded);
    event_base_free(base);
}

int main(void)
{
    event_set_mem_functions(malloc, realloc, free); /* the wrapped ones */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adapters_refuse_to_count_suspended_time),
        cmocka_unit_test(each_failed_allocation_under_libuv_is_an_error_and_leaks_nothing),
        cmocka_unit_test(each_failed_allocation_under_libevent_is_an_error_and_leaks_nothing),
        cmocka_unit_test(a_walk_that_closes_every_handle_may_follow_the_adapters_close),
        cmocka_unit_test(timers_still_fire_when_libevent_cannot_add_the_timeout),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
