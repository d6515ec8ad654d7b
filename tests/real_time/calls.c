/* SPDX-License-Identifier: MIT */
/* The calls of a driver and of a service, on a clock that the test moves. */
#include <errno.h>
#include <stdlib.h>

#include <lapse/driver.h>
#include <lapse/monitor.h>

#include "probe.h"
#include "support/random.h"
#include "test_clock.h"

static uint64_t requested_ns;

static int note_request(void *, uint64_t delay_ns)
{
    requested_ns = saturating_sum(time_ns, delay_ns);
    return 0;
}

/* ---- One rule, at random: never early, at most two ticks late, and the alarm rings in time ----
 */

typedef struct {
    lapse_timer timer;
    uint64_t due_ns, latest_ns;
} timed;

static void check_time(lapse_queue *queue, lapse_timer *timer)
{
    timed *self = lapse_container_of(timer, timed, timer);
    assert_in_range(lapse_driver_now(lapse_driver_of(queue)), self->due_ns, self->latest_ns);
    ++*(size_t *)lapse_driver_data(lapse_driver_of(queue));
}

static void start_somehow(lapse_driver *driver, timed *self, uint64_t tick_ns, uint64_t *seed)
{
    uint64_t delay = random_below(seed, 8) ? random_below(seed, 24 * tick_ns) : 0, slack = 0;
    self->due_ns = time_ns + delay;
    uint64_t how = random_below(seed, 4);
    int error = how == 0   ? lapse_driver_start(driver, &self->timer, delay)
                : how == 1 ? lapse_driver_postpone(driver, &self->timer, delay)
                : how == 2 ? lapse_driver_start_at(driver, &self->timer, delay ? self->due_ns : 5)
                           : lapse_driver_start_slack(driver, &self->timer, delay,
                                                      slack = random_below(seed, 4 * tick_ns));
    assert_int_equal(error, 0);
    self->latest_ns = self->due_ns + slack + (delay || slack ? 2 * tick_ns - 1 : 0);
    uint64_t deadline_ns = lapse_driver_deadline(driver, &self->timer);
    assert_in_range(deadline_ns, delay ? self->due_ns : 0, self->latest_ns);
}

static void a_loop_that_obeys_the_alarm_is_never_early_or_late(void **)
{
    static const uint64_t resolutions[] = {0, 1, 333, 7 * MILLISECOND};
    uint64_t seed = 1;
    for (size_t run = 0; run < 16; run++) {
        lapse_driver_options options = on_test_clock(resolutions[run % 4]);
        options.kind = (lapse_kind)(run / 4);
        uint64_t tick_ns = options.resolution_ns ? options.resolution_ns : MILLISECOND;
        lapse_driver *driver = lapse_driver_new_with_alarm(&options, note_request, nullptr);
        size_t fired = 0;
        lapse_driver_set_data(driver, &fired);
        timed timers[40];
        for (size_t i = 0; i < COUNT_OF(timers); i++)
            lapse_timer_init(&timers[i].timer, check_time);
        requested_ns = LAPSE_NEVER;
        for (int step = 0; step < 20000 || requested_ns != LAPSE_NEVER; step++) {
            timed *one = &timers[random_below(&seed, COUNT_OF(timers))];
            if (step < 20000 && random_below(&seed, 4))
                start_somehow(driver, one, tick_ns, &seed);
            else if (step < 20000)
                lapse_driver_stop(driver, &one->timer);
            time_ns = earlier(requested_ns, time_ns + random_below(&seed, 2 * tick_ns + 1));
            if (time_ns == requested_ns || random_below(&seed, 16) == 0)
                assert_int_equal(lapse_driver_run(driver), 0);
        }
        assert_int_equal(lapse_driver_count(driver), 0);
        assert_true(fired > 5000);
        lapse_driver_free(driver);
    }
}

/* ---- Drivers ---- */

static void a_chain_of_short_delays_under_an_adapter_loses_no_time(void **)
{
    lapse_driver_options options = on_test_clock(0);
    lapse_driver *driver = lapse_driver_new_with_alarm(&options, note_request, nullptr);
    lapse_timer timer;
    lapse_timer_init(&timer, nullptr);
    for (uint64_t link = 0; link < 300; link++) {
        assert_int_equal(lapse_driver_start(driver, &timer, link % 3 * MILLISECOND), 0);
        assert_true(requested_ns == time_ns + link % 3 * MILLISECOND);
        time_ns = requested_ns + 70 * MICROSECOND;
        lapse_driver_run(driver);
        assert_false(lapse_pending(&timer));
    }
    lapse_driver_free(driver);
}

static uint64_t periods_seen;

static void add_periods(lapse_driver *driver, lapse_driver_periodic *periodic, uint64_t periods)
{
    assert_true(lapse_pending(&periodic->timer) && lapse_driver_count(driver) == 1);
    periods_seen += periods;
}

static void a_period_is_in_nanoseconds_and_keeps_its_phase(void **)
{
    const uint64_t period = 100 * MILLISECOND + 1, tick = MILLISECOND;
    lapse_driver_options options = on_test_clock(tick);
    lapse_driver *driver = lapse_driver_new(&options);
    lapse_driver_periodic periodic;
    lapse_driver_periodic_init(&periodic, add_periods);
    assert_int_equal(lapse_driver_start_periodic(driver, &periodic, 0, 0), LAPSE_EINVAL);
    assert_int_equal(lapse_driver_start_periodic(driver, &periodic, 0, period), 0);
    for (uint64_t seed = 1; time_ns < START + HOUR; time_ns += random_below(&seed, 3 * period)) {
        lapse_driver_run(driver);
        assert_in_range(periods_seen, (later(time_ns - tick, START) - START) / period + 1,
                        (time_ns - START) / period + 1);
    }
    lapse_driver_free(driver);
}

static void free_timer(lapse_queue *, lapse_timer *timer)
{
    free(timer);
}

static void a_plain_loop_is_told_how_long_to_sleep(void **)
{
    lapse_driver_options options = on_test_clock(0);
    lapse_driver *driver = lapse_driver_new(&options);
    assert_int_equal(lapse_driver_fd(driver) >= 0, SYSTEM_IS_LINUX);
    assert_int_equal(lapse_driver_timeout(driver), -1);
    const uint64_t delays[] = {LAPSE_NEVER, 2500 * MICROSECOND, 0};
    const int timeouts[] = {86400000, 3, 0};
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        lapse_timer *timer = malloc(sizeof *timer);
        lapse_timer_init(timer, free_timer);
        assert_int_equal(lapse_driver_start(driver, timer, delays[i]), 0);
        assert_int_equal(lapse_driver_timeout(driver), timeouts[i]);
    }
    assert_int_equal(lapse_driver_run(driver), 0);
    assert_int_equal(lapse_driver_timeout(driver), 3);
    assert_int_equal(lapse_driver_clear(driver, free_timer), 2);
    assert_int_equal(lapse_driver_timeout(driver), -1);
    lapse_driver_free(driver);
}

static void slack_lets_timers_share_a_wake_up(void **)
{
    lapse_driver_options options = on_test_clock(0);
    lapse_driver *driver = lapse_driver_new(&options);
    lapse_timer timer;
    lapse_timer_init(&timer, nullptr);
    size_t different = 0;
    for (uint64_t delay = 0, before = 0; delay < 100 * MILLISECOND; delay += MILLISECOND) {
        lapse_driver_start_slack(driver, &timer, HOUR + delay, 200 * MILLISECOND);
        different += lapse_driver_deadline(driver, &timer) != before;
        before = lapse_driver_deadline(driver, &timer);
    }
    assert_in_range(different, 1, 3);
    lapse_driver_free(driver);
}

/* ---- Services ---- */

static void free_task(lapse_service *service, lapse_task *task)
{
    assert_int_equal(lapse_service_stop_wait(service, task), LAPSE_RUNNING);
    free(task);
}

static void a_service_runs_what_is_due_by_the_tests_clock_and_hands_back_the_rest(void **)
{
    lapse_service_options options = on_test_clock(1);
    lapse_service *service = lapse_service_new(&options);
    assert_true(lapse_service_now(service) == START);
    lapse_task *tasks[2000];
    for (uint64_t i = 0; i < COUNT_OF(tasks); i++) {
        lapse_task_init(tasks[i] = malloc(sizeof(lapse_task)), free_task);
        assert_false(lapse_service_pending(service, tasks[i]));
        assert_int_equal(i % 2 ? lapse_service_start_at(service, tasks[i], START + (i + 1) * HOUR)
                               : lapse_service_start_slack(service, tasks[i], (i + 1) * HOUR, 0),
                         0);
    }
    time_ns += 1901 * HOUR - 1;
    lapse_service_flush(service);
    assert_int_equal(lapse_service_count(service), 100);
    assert_true(lapse_service_pending(service, tasks[1900]));
    assert_true(lapse_service_deadline(service, tasks[1900]) == time_ns + 1);

    assert_int_equal(lapse_service_start_at(service, tasks[1999], time_ns - MICROSECOND), 0);
    lapse_service_flush(service);
    assert_int_equal(lapse_service_close(service, free_task), 99);
    assert_int_equal(lapse_service_count(service), 0);
    lapse_service_free(service);
}

static void extending_only_moves_a_pending_deadline_later(void **)
{
    lapse_service_options options = on_test_clock(10);
    lapse_service *service = lapse_service_new(&options);
    probe task;
    probe_init(&task, nullptr);
    assert_false(lapse_service_extend(service, &task.task, START + HOUR));
    lapse_service_start(service, &task.task, 1000);
    assert_true(lapse_service_extend(service, &task.task, START + 2001));
    assert_true(lapse_service_extend(service, &task.task, 0));
    assert_true(lapse_service_deadline(service, &task.task) == START + 2005);
    time_ns += 2004;
    lapse_service_flush(service);
    assert_int_equal(task.begun, 0);

    task.held = true;
    time_ns++;
    AWAIT(task.begun);
    assert_false(lapse_service_extend(service, &task.task, START + HOUR));
    assert_false(lapse_service_pending(service, &task.task));
    assert_int_equal(lapse_service_postpone(service, &task.task, HOUR), 0);
    task.held = false;
    assert_true(lapse_service_extend(service, &task.task, LAPSE_NEVER - 1));
    assert_true(lapse_service_extend(service, &task.task, LAPSE_NEVER));
    assert_false(lapse_service_extend(service, &task.task, LAPSE_NEVER));
    assert_int_equal(lapse_service_count(service), 0);

    lapse_service_start(service, &task.task, HOUR);
    lapse_service_postpone(service, &task.task, 2 * HOUR);
    lapse_service_stop_wait(service, &task.task);
    assert_true(lapse_service_deadline(service, &task.task) == time_ns + 2 * HOUR);

    lapse_service_start(service, &task.task, HOUR);
    assert_true(lapse_service_extend(service, &task.task, time_ns + 3 * HOUR));
    lapse_service_shutdown(service);
    assert_int_equal(lapse_service_postpone(service, &task.task, 4 * HOUR), LAPSE_ESHUTDOWN);
    assert_int_equal(lapse_service_close(service, nullptr), 1);
    assert_true(lapse_service_deadline(service, &task.task) == time_ns + 3 * HOUR);
    lapse_service_free(service);
}

static lapse_task pair[2];

static void extend_both(lapse_service *service, lapse_task *)
{
    for (size_t i = 0; i < COUNT_OF(pair); i++)
        lapse_service_extend(service, &pair[i], START + 2 * HOUR);
}

static void a_task_that_is_extended_during_a_close_is_still_handed_back(void **)
{
    lapse_service_options options = on_test_clock(1);
    lapse_service *service = lapse_service_new(&options);
    for (size_t i = 0; i < COUNT_OF(pair); i++) {
        lapse_task_init(&pair[i], extend_both);
        lapse_service_start(service, &pair[i], HOUR);
    }
    assert_int_equal(lapse_service_close(service, extend_both), COUNT_OF(pair));
    lapse_service_free(service);
}

static void close_with_release(lapse_service *service, probe *self)
{
    self->result = (int)lapse_service_close(service, free_task);
    lapse_service_close(service, nullptr);
}

static void a_close_from_a_callback_hands_the_tasks_back_when_that_returns(void **state)
{
    lapse_task *pending = malloc(sizeof *pending);
    lapse_task_init(pending, free_task);
    lapse_service_start(*state, pending, HOUR);
    probe closer;
    probe_init(&closer, close_with_release);
    probe_start(*state, &closer, 0);
    AWAIT(closer.ended);
    assert_int_equal(lapse_service_close(*state, nullptr), 0);
    assert_true(closer.result == 0 && lapse_service_count(*state) == 0);
}

static void add_task_periods(lapse_service *, lapse_periodic_task *, uint64_t periods)
{
    periods_seen += periods;
}

static void a_period_may_begin_at_a_given_time_and_keeps_that_phase_if_it_is_past(void **)
{
    lapse_service_options options = on_test_clock(1);
    lapse_service *service = lapse_service_new(&options);
    lapse_periodic_task task;
    lapse_periodic_task_init(&task, add_task_periods);
    periods_seen = 0;
    assert_int_equal(lapse_service_start_periodic_at(service, &task, START + 7, 100), 0);
    assert_true(lapse_service_deadline(service, &task.task) == START + 7);
    assert_false(lapse_service_extend(service, &task.task, START + HOUR));
    assert_false(lapse_service_extend(service, &task.task, LAPSE_NEVER));
    assert_int_equal(lapse_service_start_periodic_at(service, &task, START - 250, 100), 0);
    lapse_service_flush(service);
    assert_true(periods_seen == 3 && lapse_service_deadline(service, &task.task) == START + 50);
    lapse_service_free(service);

    lapse_driver *driver = lapse_driver_new(&options);
    lapse_driver_periodic periodic;
    lapse_driver_periodic_init(&periodic, add_periods);
    assert_int_equal(lapse_driver_start_periodic_at(driver, &periodic, START - 250, 100), 0);
    lapse_driver_run(driver);
    assert_true(periods_seen == 6 && lapse_driver_deadline(driver, &periodic.timer) == START + 50);
    lapse_driver_free(driver);
}

/* ---- Options ---- */

static void options_may_be_shorter_or_longer_unless_they_set_something_unknown(void **)
{
    size_t size = offsetof(lapse_driver_options, resolution_ns);
    lapse_driver_options *shorter = calloc(1, size);
    *(size_t *)(void *)shorter = size;
    lapse_driver *driver = lapse_driver_new(shorter);
    assert_non_null(driver);
    lapse_driver_free(driver);
    free(shorter);

    struct {
        lapse_monitor_options known;
        uint64_t unknown;
    } longer = {{sizeof longer, .timeout = 5, .stall = 1}, 1};
    const size_t sizes[] = {sizeof longer, offsetof(lapse_monitor_options, stall), 1, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        longer.known.size = sizes[i];
        longer.known.stall = i == 1; /* which is refused, if it is read */
        lapse_monitor *monitor = lapse_monitor_new(&longer.known, 0);
        assert_true(i == 1 ? monitor != nullptr : !monitor && errno == EINVAL);
        lapse_monitor_free(monitor);
    }
    longer.known.size = sizeof longer;
    longer.unknown = 0;
    lapse_monitor *monitor = lapse_monitor_new(&longer.known, 0);
    assert_non_null(monitor);
    lapse_monitor_free(monitor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_that_obeys_the_alarm_is_never_early_or_late),
        cmocka_unit_test(a_chain_of_short_delays_under_an_adapter_loses_no_time),
        cmocka_unit_test(a_period_is_in_nanoseconds_and_keeps_its_phase),
        cmocka_unit_test(a_plain_loop_is_told_how_long_to_sleep),
        cmocka_unit_test(slack_lets_timers_share_a_wake_up),
        cmocka_unit_test(a_service_runs_what_is_due_by_the_tests_clock_and_hands_back_the_rest),
        cmocka_unit_test(extending_only_moves_a_pending_deadline_later),
        cmocka_unit_test(a_period_may_begin_at_a_given_time_and_keeps_that_phase_if_it_is_past),
        cmocka_unit_test(a_task_that_is_extended_during_a_close_is_still_handed_back),
        SERVICE_TEST(a_close_from_a_callback_hands_the_tasks_back_when_that_returns),
        cmocka_unit_test(options_may_be_shorter_or_longer_unless_they_set_something_unknown),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
