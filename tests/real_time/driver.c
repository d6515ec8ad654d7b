/* SPDX-License-Identifier: MIT */
/* A driver on each of the loops of loop.h. */
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "loop.h"
#include "support/random.h"
#include "support/test.h"
#include "timing.h"

typedef struct {
    lapse_timer timer;
    uint64_t due_ns;
} timed;

static const loop *tested;
static lapse_driver *driver;
static int input;
static timed timers[20000];
static size_t fired;

static void open_loop(lapse_driver_options options)
{
    fired = 0;
    driver = tested->open(&options, input);
    if (!driver)
        skip();
}

static void close_loop(void)
{
    if (driver)
        tested->free_driver();
    tested->close();
}

static void turn_until_fired(size_t count)
{
    while (fired < count)
        tested->turn();
}

static void on_time(lapse_queue *queue, lapse_timer *timer)
{
    assert_ptr_equal(queue, lapse_driver_queue(driver));
    assert_true(now_ns() >= lapse_container_of(timer, timed, timer)->due_ns);
    fired++;
}

static void start(timed *self, lapse_callback *callback, uint64_t delay_ns)
{
    lapse_timer_init(&self->timer, callback);
    self->due_ns = saturating_sum(now_ns(), delay_ns);
    assert_int_equal(lapse_driver_start(driver, &self->timer, delay_ns), 0);
}

static void send_input_at_first(lapse_queue *queue, lapse_timer *timer)
{
    if (fired == 0)
        eventfd_write(input, 1);
    on_time(queue, timer);
}

/* Returns the number of turns. */
static int turn_until_input(void)
{
    int turns = 1;
    while (!tested->turn())
        turns++;
    eventfd_read(input, &(eventfd_t){});
    return turns;
}

static void a_start_between_ticks_or_after_a_pause_is_never_early(void **)
{
    static const uint64_t resolutions[] = {0, 1, 5 * MILLISECOND, 0};
    uint64_t seed = 1;
    for (lapse_kind kind = LAPSE_WHEEL; kind <= LAPSE_LIST; kind++) {
        open_loop((lapse_driver_options){.kind = kind, .resolution_ns = resolutions[kind]});
        for (size_t round = 1; round <= 10; round++) {
            sleep_ns(random_below(&seed, 5 * MILLISECOND)); /* the loop's own time goes stale */
            for (size_t i = 0; i < 10; i++)
                start(&timers[i], on_time, random_below(&seed, 4 * MILLISECOND));
            timers[0].due_ns = now_ns() + 5 * MILLISECOND;
            assert_int_equal(lapse_driver_postpone(driver, &timers[0].timer, 5 * MILLISECOND), 0);
            turn_until_fired(10 * round);
        }
        close_loop();
    }
}

/* A burst of starts may share a reading of the clock. */
static void in_a_burst_each_deadline_is_what_a_fresh_reading_gives(void **)
{
    open_loop((lapse_driver_options){.resolution_ns = MILLISECOND});
    lapse_timer *timer = &timers[0].timer;
    lapse_timer_init(timer, on_time);
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        uint64_t delay = HOUR + random_below(&seed, MILLISECOND), before = now_ns();
        lapse_driver_postpone(driver, timer, delay);
        assert_in_range(lapse_deadline(timer) * MILLISECOND, before + delay,
                        now_ns() + delay + MILLISECOND - 1);
        if (i % 4096 == 0)
            sleep_ns(200 * MICROSECOND);
    }
    close_loop();
}

static void dawdle_then_restart(lapse_queue *, lapse_timer *timer)
{
    sleep_ns(10 * MILLISECOND);
    assert_int_equal(lapse_driver_run(driver), 0);
    start(lapse_container_of(timer, timed, timer), on_time, 5 * MILLISECOND);
}

static void a_start_after_a_long_callback_is_never_early(void **)
{
    open_loop((lapse_driver_options){});
    start(&timers[0], dawdle_then_restart, 0);
    turn_until_fired(1);
    close_loop();
}

static void far_timers_neither_fire_nor_delay_others_nor_spin_the_loop(void **)
{
    open_loop((lapse_driver_options){});
    start(&timers[0], on_time, UINT64_MAX);
    start(&timers[1], on_time, INT64_MAX - now_ns() - HOUR);
    start(&timers[2], on_time, HOUR);
    start(&timers[3], send_input_at_first, 30 * MILLISECOND);
    assert_in_range(turn_until_input(), 1, 20);
    assert_int_equal(fired, 1);
    for (size_t i = 0; i < 3; i++)
        assert_true(lapse_driver_stop(driver, &timers[i].timer));
    close_loop();
}

static void a_mass_expiry_lets_input_through(void **)
{
    open_loop((lapse_driver_options){});
    for (size_t i = 0; i < COUNT_OF(timers); i++)
        start(&timers[i], send_input_at_first, 0);
    sleep_ns(2 * MILLISECOND);
    turn_until_input();
    assert_in_range(fired, 1, 3 * 1024);
    turn_until_fired(COUNT_OF(timers));
    close_loop();
}

static void restart_at_once(lapse_queue *queue, lapse_timer *timer)
{
    send_input_at_first(queue, timer);
    assert_true(fired <= 3);
    lapse_start(queue, timer, 0);
}

static void a_timer_that_is_always_due_lets_input_through(void **)
{
    open_loop((lapse_driver_options){});
    start(&timers[0], restart_at_once, 0);
    turn_until_input();
    close_loop();
}

static void three_periods(lapse_queue *queue, lapse_periodic *periodic, uint64_t periods)
{
    fired += (size_t)periods;
    assert_true(now_ns() >= timers[0].due_ns + (fired - 1) * 2 * MILLISECOND);
    if (fired >= 3)
        lapse_stop(queue, &periodic->timer);
}

static void the_queue_may_be_used_directly(void **)
{
    open_loop((lapse_driver_options){.resolution_ns = MILLISECOND});
    sleep_ns(10 * MILLISECOND);
    lapse_periodic periodic;
    lapse_periodic_init(&periodic, three_periods);
    timers[0].due_ns = now_ns() + 3 * MILLISECOND;
    lapse_periodic_start(lapse_driver_queue(driver), &periodic,
                         lapse_driver_delay(driver, 3 * MILLISECOND), 2);
    assert_int_equal(lapse_driver_update(driver), 0);
    turn_until_fired(3);
    close_loop();
}

static void free_the_driver(lapse_queue *queue, lapse_timer *timer)
{
    on_time(queue, timer);
    tested->free_driver();
    driver = nullptr;
}

static void a_callback_may_free_the_driver(void **)
{
    for (lapse_kind kind = LAPSE_WHEEL; kind <= LAPSE_LIST; kind++) {
        open_loop((lapse_driver_options){.kind = kind});
        for (size_t i = 0; i < 10; i++)
            start(&timers[i], free_the_driver, 0);
        sleep_ns(2 * MILLISECOND);
        turn_until_fired(1);
        close_loop();
        assert_int_equal(fired, 1);
    }
}

static void only_pending_timers_keep_an_adapters_loop_alive(void **)
{
    open_loop((lapse_driver_options){});
    assert_false(tested->alive());
    const uint64_t delays[] = {HOUR, LAPSE_NEVER};
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        start(&timers[0], on_time, delays[i]);
        assert_true(tested->alive());
        lapse_driver_stop(driver, &timers[0].timer);
        assert_false(tested->alive());
    }

    start(&timers[0], on_time, HOUR);
    lapse_clear(lapse_driver_queue(driver), nullptr);
    lapse_driver_update(driver);
    assert_false(tested->alive());

    start(&timers[0], on_time, MILLISECOND);
    turn_until_fired(1);
    assert_false(tested->alive());
    close_loop();
}

static void an_adapter_can_be_told_not_to_keep_its_loop_alive(void **)
{
    open_loop((lapse_driver_options){});
    start(&timers[0], on_time, HOUR);
    tested->keep_alive(false);
    assert_false(tested->alive());
    start(&timers[1], on_time, 5 * MILLISECOND);
    tested->keep_alive(true);
    assert_true(tested->alive());
    turn_until_fired(1);
    close_loop();
}

/* A turn that did not end would sleep for ever, since there is no input. */
static void a_turn_ends_when_a_timer_fires_that_keeps_no_loop_alive(void **)
{
    open_loop((lapse_driver_options){});
    tested->keep_alive(false);
    start(&timers[0], on_time, 5 * MILLISECOND);
    turn_until_fired(1);
    close_loop();
}

static void a_delay_of_0_fires_in_the_next_turn(void **)
{
    open_loop((lapse_driver_options){.resolution_ns = HOUR});
    for (size_t count = 1; count <= 100; count++) {
        start(&timers[0], on_time, 0);
        tested->turn();
        assert_int_equal(fired, count);
    }
    close_loop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_start_between_ticks_or_after_a_pause_is_never_early),
        cmocka_unit_test(in_a_burst_each_deadline_is_what_a_fresh_reading_gives),
        cmocka_unit_test(a_start_after_a_long_callback_is_never_early),
        cmocka_unit_test(far_timers_neither_fire_nor_delay_others_nor_spin_the_loop),
        cmocka_unit_test(a_mass_expiry_lets_input_through),
        cmocka_unit_test(a_timer_that_is_always_due_lets_input_through),
        cmocka_unit_test(the_queue_may_be_used_directly),
        cmocka_unit_test(a_callback_may_free_the_driver),
        cmocka_unit_test(a_delay_of_0_fires_in_the_next_turn),
    };
    const struct CMUnitTest adapter_tests[] = {
        cmocka_unit_test(only_pending_timers_keep_an_adapters_loop_alive),
        cmocka_unit_test(an_adapter_can_be_told_not_to_keep_its_loop_alive),
        cmocka_unit_test(a_turn_ends_when_a_timer_fires_that_keeps_no_loop_alive),
    };
    int failures = 0;
    input = eventfd(0, 0);
    for (tested = loops;
         tested < loops + COUNT_OF(loops) - (SYSTEM_IS_LINUX ? 0 : DESCRIPTOR_LOOPS); tested++) {
        printf("%s\n", tested->name);
        failures += cmocka_run_group_tests(tests, nullptr, nullptr) == 1;
        if (tested->alive)
            failures += cmocka_run_group_tests(adapter_tests, nullptr, nullptr) == 1;
    }
    close(input);
    return exit_status(failures);
}
