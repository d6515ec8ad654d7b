/* SPDX-License-Identifier: MIT */
#include "kinds.h"

#include <stdlib.h>

struct counter {
    lapse_periodic periodic;
    uint64_t calls, periods;
};

static void count(lapse_queue *, lapse_periodic *periodic, uint64_t periods)
{
    struct counter *counter = lapse_container_of(periodic, struct counter, periodic);
    assert_true(lapse_pending(&periodic->timer));
    counter->calls++;
    counter->periods += periods;
}

static lapse_queue *start_counting(void **state, struct counter *counter, lapse_tick period)
{
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    *counter = (struct counter){};
    lapse_periodic_init(&counter->periodic, count);
    assert_int_equal(lapse_periodic_start(queue, &counter->periodic, period, period), 0);
    return queue;
}

static void late_advances_cause_no_drift(void **state)
{
    struct counter counter;
    lapse_queue *queue = start_counting(state, &counter, 10);
    for (lapse_tick period = 1; period <= 1000; period++) {
        assert_int_equal(lapse_advance(queue, 10 * period + 3), 1);
        assert_int_equal(lapse_deadline(&counter.periodic.timer), 10 * period + 10);
    }
    assert_int_equal(counter.periods, 1000);
    lapse_queue_free(queue);
}

static void a_jump_is_one_call_that_reports_every_period(void **state)
{
    struct counter counter;
    lapse_queue *queue = start_counting(state, &counter, 10);
    lapse_advance(queue, 55);
    assert_int_equal(counter.calls, 1);
    assert_int_equal(counter.periods, 5);
    assert_int_equal(lapse_deadline(&counter.periodic.timer), 60);
    lapse_advance(queue, LAPSE_NEVER);
    assert_int_equal(counter.periods, LAPSE_NEVER / 10);
    assert_int_equal(lapse_deadline(&counter.periodic.timer), LAPSE_NEVER);
    lapse_queue_free(queue);
}

static void a_period_of_zero_is_an_error_that_changes_nothing(void **state)
{
    struct counter counter;
    lapse_queue *queue = start_counting(state, &counter, 10);
    assert_int_equal(lapse_periodic_start(queue, &counter.periodic, 1, 0), LAPSE_EINVAL);
    lapse_advance(queue, 20);
    assert_int_equal(counter.periods, 2);
    lapse_queue_free(queue);
}

static void stop_and_free(lapse_queue *queue, lapse_periodic *periodic, uint64_t)
{
    assert_true(lapse_stop(queue, &periodic->timer));
    free(periodic);
}

static void a_callback_may_stop_and_free_its_own_timer(void **state)
{
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    lapse_periodic *periodic = malloc(sizeof *periodic);
    lapse_periodic_init(periodic, stop_and_free);
    lapse_periodic_start(queue, periodic, 10, 10);
    assert_int_equal(lapse_advance(queue, 10), 1);
    assert_int_equal(lapse_advance(queue, 1000), 0);
    assert_int_equal(lapse_next(queue), LAPSE_NEVER);
    lapse_queue_free(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(late_advances_cause_no_drift),
        ON_EACH_KIND(a_jump_is_one_call_that_reports_every_period),
        ON_EACH_KIND(a_period_of_zero_is_an_error_that_changes_nothing),
        ON_EACH_KIND(a_callback_may_stop_and_free_its_own_timer),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
