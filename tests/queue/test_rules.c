/* SPDX-License-Identifier: MIT */
/* The queue's rules, one promise to a test. Many are ways in which other timers have gone wrong. */
#include "kinds.h"
#include "support/random.h"

#include <stdio.h>
#include <stdlib.h>

struct probe {
    lapse_timer timer;
    size_t firings;
    size_t place; /* in the order of all firings, from 1 */
    lapse_tick fired_at;
    struct probe *victim;
};

static size_t all_firings;

static struct probe *probe_of(lapse_timer *timer)
{
    return lapse_container_of(timer, struct probe, timer);
}

static void record(lapse_queue *queue, lapse_timer *timer)
{
    struct probe *probe = probe_of(timer);
    probe->firings++;
    probe->place = ++all_firings;
    probe->fired_at = lapse_now(queue);
    if (probe->victim)
        assert_true(lapse_stop(queue, &probe->victim->timer));
}

static void record_and_restart_at_once(lapse_queue *queue, lapse_timer *timer)
{
    record(queue, timer);
    assert_int_equal(lapse_start(queue, timer, 0), 0);
}

static struct probe *new_probes(size_t count)
{
    struct probe *probes = test_calloc(count, sizeof *probes);
    for (size_t i = 0; i < count; i++)
        lapse_timer_init(&probes[i].timer, record);
    all_firings = 0;
    return probes;
}

static void finish(lapse_queue *queue, struct probe *probes)
{
    lapse_queue_free(queue);
    test_free(probes);
}

/* Sleeps until lapse_next for as long as `probe` is pending. Returns the number of wake-ups. */
static size_t sleep_until_fired(lapse_queue *queue, const struct probe *probe)
{
    size_t advances = 0;
    for (; lapse_pending(&probe->timer); advances++)
        lapse_advance(queue, lapse_next(queue));
    return advances;
}

/* A wheel keeps a few timers on a list. With this many beside them, it files them in slots. */
constexpr size_t COMPANY = 40;

static void add_company(lapse_queue *queue, struct probe *probes, lapse_tick deadline)
{
    for (size_t i = 0; i < COMPANY; i++)
        lapse_start_at(queue, &probes[i].timer, deadline);
}

static void a_sum_that_overflows_never_fires_and_delays_no_other(void **state)
{
    lapse_queue *queue = lapse_queue_new(kind_of(state), 1000);
    struct probe *probes = new_probes(3);
    lapse_start(queue, &probes[0].timer, UINT64_MAX);
    lapse_start(queue, &probes[1].timer, UINT64_MAX - 500);
    assert_int_equal(lapse_next(queue), LAPSE_NEVER);
    lapse_start(queue, &probes[2].timer, 5);
    assert_int_equal(lapse_advance(queue, 1005), 1);
    assert_int_equal(lapse_advance(queue, LAPSE_NEVER), 0);
    assert_int_equal(lapse_count(queue), 2);
    assert_int_equal(lapse_deadline(&probes[1].timer), LAPSE_NEVER);
    finish(queue, probes);
}

static void a_near_timer_is_not_hidden_by_far_ones(void **state)
{
    const lapse_tick now = (1 << 30) - 100;
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    struct probe *probes = new_probes(COMPANY + 1), *near = &probes[COMPANY];
    add_company(queue, probes, (lapse_tick)1 << 36);
    lapse_advance(queue, now);
    lapse_start(queue, &near->timer, 333);
    assert_in_range(lapse_next(queue), now + 1, now + 333);
    sleep_until_fired(queue, near);
    assert_int_equal(near->fired_at, now + 333);
    finish(queue, probes);
}

static void delays_around_every_power_of_two_fire_on_their_tick(void **state)
{
    const lapse_tick origins[] = {0, 1, 4095, 1234567891};
    for (size_t i = 0; i < COUNT_OF(origins) * 63; i++) {
        lapse_tick origin = origins[i / 63], n = (lapse_tick)1 << i % 63;
        const lapse_tick delays[] = {n + 2, n + 1, n, n - 1};
        lapse_queue *queue = lapse_queue_new(kind_of(state), origin);
        struct probe *probes = new_probes(COMPANY + COUNT_OF(delays));
        add_company(queue, probes, LAPSE_NEVER - 1);
        for (size_t j = 0; j < COUNT_OF(delays); j++)
            lapse_start(queue, &probes[COMPANY + j].timer, delays[j]);
        if (n > 1)
            assert_int_equal(lapse_advance(queue, origin + n - 2), 0);
        for (size_t j = COUNT_OF(delays); j-- > 0;) {
            assert_int_equal(lapse_advance(queue, origin + delays[j]), 1);
            assert_int_equal(probes[COMPANY + j].firings, 1);
        }
        finish(queue, probes);
    }
}

static void ties_keep_their_order_while_the_queue_shrinks(void **state)
{
    const lapse_tick deadline = 1000000, starts[] = {0, 900000, 999000};
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    struct probe *probes = new_probes(COMPANY + COUNT_OF(starts));
    add_company(queue, probes, 2 * deadline);
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        lapse_advance(queue, starts[i]);
        lapse_start_at(queue, &probes[COMPANY + i].timer, deadline);
    }
    for (size_t i = 0; i < COMPANY; i++)
        lapse_stop(queue, &probes[i].timer);
    lapse_advance(queue, lapse_now(queue) + 1);
    lapse_advance(queue, deadline);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        assert_int_equal(probes[COMPANY + i].place, i + 1);
    finish(queue, probes);
}

static void the_first_postpone_among_many_takes_effect(void **state)
{
    constexpr size_t TIMERS = 40000;
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    struct probe *probes = new_probes(TIMERS);
    for (size_t i = 0; i < TIMERS; i++)
        lapse_start(queue, &probes[i].timer, 10);
    lapse_advance(queue, 1);
    lapse_postpone(queue, &probes[7].timer, 99);
    assert_int_equal(lapse_advance(queue, 99), TIMERS - 1);
    assert_int_equal(lapse_advance(queue, 100), 1);
    finish(queue, probes);
}

static void a_zero_delay_restart_fires_once_per_pass(void **state)
{
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    struct probe *probes = new_probes(3);
    for (size_t i = 0; i < 3; i++) {
        lapse_timer_init(&probes[i].timer, record_and_restart_at_once);
        lapse_start(queue, &probes[i].timer, 0);
    }
    assert_int_equal(lapse_advance(queue, 0), 3);
    assert_int_equal(lapse_advance(queue, 0), 3);
    assert_false(lapse_advance_some(queue, 0, 2));
    assert_true(lapse_advance_some(queue, 0, 2));
    assert_int_equal(all_firings, 9);
    assert_int_equal(lapse_next(queue), 0);
    finish(queue, probes);
}

static void stop_in_callback_cancels_a_timer_due_on_the_same_tick(void **state)
{
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    struct probe *probes = new_probes(2);
    probes[0].victim = &probes[1];
    lapse_start(queue, &probes[0].timer, 7);
    lapse_start(queue, &probes[1].timer, 7);
    assert_int_equal(lapse_advance(queue, 7), 1);
    assert_int_equal(probes[1].firings, 0);
    finish(queue, probes);
}

static void a_budget_bounds_each_call_and_the_rest_follow_in_order(void **state)
{
    constexpr size_t TIMERS = 100000;
    constexpr size_t BUDGET = 100;
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    struct probe *probes = new_probes(TIMERS);
    for (size_t i = 0; i < TIMERS; i++)
        lapse_start(queue, &probes[i].timer, 300000 + i / 1000);
    for (bool caught_up = false; !caught_up;) {
        size_t before = all_firings;
        caught_up = lapse_advance_some(queue, 400000, BUDGET);
        assert_in_range(all_firings - before, 0, BUDGET);
        assert_int_equal(caught_up, all_firings == TIMERS);
    }
    for (size_t i = 0; i < TIMERS; i++)
        assert_int_equal(probes[i].place, i + 1);
    finish(queue, probes);
}

static void restarts_cannot_starve_a_due_timer(void **state)
{
    constexpr size_t TIMERS = 2000;
    constexpr size_t RESTARTS_PER_CALL = 100;
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    struct probe *probes = new_probes(TIMERS + 1), *due = &probes[TIMERS];
    for (size_t i = 0; i < TIMERS; i++)
        lapse_start(queue, &probes[i].timer, 1000001);
    lapse_start(queue, &due->timer, 1000000);
    size_t calls = 0;
    for (; !lapse_advance_some(queue, 1000000, 1); calls++) {
        assert_in_range(calls, 0, TIMERS);
        for (size_t i = 0; i < RESTARTS_PER_CALL; i++)
            lapse_start(queue, &probes[(calls * RESTARTS_PER_CALL + i) % TIMERS].timer, 1);
    }
    assert_int_equal(due->firings, 1);
    finish(queue, probes);
}

static void sleeping_reaches_a_lone_timer_in_two_advances_or_three_if_postponed(void **state)
{
    for (unsigned i = 0; i < 4 * 62; i++) {
        bool postponed = i & 1, had_company = i & 2;
        lapse_tick delay = ((lapse_tick)3 << i / 4) - 1;
        lapse_queue *queue = lapse_queue_new(kind_of(state), 987654321);
        struct probe *probes = new_probes(COMPANY + 1), *lone = &probes[COMPANY];
        if (had_company)
            add_company(queue, probes, lapse_now(queue) + delay / 3 + 1);
        lapse_start(queue, &lone->timer, postponed ? delay / 2 : delay);
        if (postponed)
            lapse_postpone(queue, &lone->timer, delay);
        for (size_t j = 0; j < COMPANY; j++)
            lapse_stop(queue, &probes[j].timer);
        assert_in_range(sleep_until_fired(queue, lone), 1, postponed ? 3 : 2);
        assert_int_equal(lone->fired_at, 987654321 + delay);
        finish(queue, probes);
    }
}

static void stopped_timers_cause_no_wake_ups(void **state)
{
    constexpr size_t TIMERS = 30000;
    constexpr size_t KEPT = 5000;
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    struct probe *probes = new_probes(TIMERS);
    for (size_t i = 0; i < TIMERS; i++)
        lapse_start(queue, &probes[i].timer, i < TIMERS - KEPT ? 100000 + i / 8 : 900000000);
    for (size_t i = 0; i < TIMERS - KEPT; i++)
        lapse_stop(queue, &probes[i].timer);
    assert_in_range(lapse_next(queue), 200000, 900000000);
    lapse_start(queue, &probes[0].timer, 100007);
    assert_int_equal(lapse_next(queue), 100007);
    lapse_clear(queue, nullptr);
    assert_int_equal(lapse_next(queue), LAPSE_NEVER);
    finish(queue, probes);
}

static void next_is_exact_before_an_advance_has_caught_up(void **state)
{
    constexpr size_t TIMERS = 5000;
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    struct probe *probes = new_probes(TIMERS);
    for (size_t i = 0; i < TIMERS; i++) {
        lapse_start(queue, &probes[i].timer, 10);
        lapse_postpone(queue, &probes[i].timer, 1000);
    }
    lapse_advance_some(queue, 10, 1);
    assert_in_range(lapse_next(queue), 11, 1000);
    finish(queue, probes);
}

#ifndef LAPSE_SMALL_WHEEL /* whose groups are too short to spread this many over */
/* Counts moves by the budget that they take: a caller that works ahead never runs out of it. */
static void a_wheel_drains_a_crowd_ahead_for_a_caller_that_ticks_or_sleeps(void **)
{
    constexpr size_t TIMERS = 200000;
    constexpr size_t BUDGET = 4000;
    for (int sleeps = 0; sleeps < 2; sleeps++) {
        lapse_queue *queue = lapse_queue_new(LAPSE_WHEEL, 0);
        struct probe *probes = new_probes(TIMERS);
        uint64_t seed = 1;
        for (size_t i = 0; i < TIMERS; i++)
            lapse_start(queue, &probes[i].timer, 400000 + random_below(&seed, 5000));
        while (lapse_count(queue) > 0) {
            lapse_tick now = sleeps ? lapse_next(queue) : lapse_now(queue) + 1;
            assert_true(lapse_advance_some(queue, now, BUDGET));
        }
        assert_int_equal(all_firings, TIMERS);
        finish(queue, probes);
    }
}
#endif

static void a_timer_is_pending_and_counted_as_soon_as_it_starts_among_many(void **state)
{
    constexpr size_t TIMERS = 40000;
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    struct probe *probes = new_probes(TIMERS);
    for (size_t i = 0; i < TIMERS; i++) {
        (i % 2 ? lapse_postpone : lapse_start)(queue, &probes[i].timer, 1 + i);
        assert_true(lapse_pending(&probes[i].timer));
        assert_int_equal(lapse_deadline(&probes[i].timer), 1 + i);
        if (i % 1001 == 0)
            assert_int_equal(lapse_count(queue), i + 1);
    }
    assert_true(lapse_stop(queue, &probes[TIMERS - 1].timer));
    assert_int_equal(lapse_deadline(&probes[TIMERS - 1].timer), TIMERS);
    assert_int_equal(lapse_advance(queue, TIMERS), TIMERS - 1);
    finish(queue, probes);
}

static void an_all_zero_timer_is_idle(void **state)
{
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    lapse_timer timer = {};
    assert_false(lapse_pending(&timer));
    assert_false(lapse_stop(queue, &timer));
    lapse_queue_free(queue);
}

static void slack_picks_the_roundest_tick_in_range(void **state)
{
    static const struct {
        lapse_tick now, delay, slack, deadline;
    } cases[] = {
        {0, 0, 9, 0},
        {0, 100, 0, 100},
        {0, 100, 50, 128},
        {90, 38, 100, 128},
        {1000, 1, 1100, 2048},
        {7, 0, 0, 7},
        {1, LAPSE_NEVER, 5, LAPSE_NEVER},
        {1, 5, LAPSE_NEVER, (lapse_tick)1 << 63},
        {LAPSE_NEVER - 2, 1, 9, LAPSE_NEVER - 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        lapse_queue *queue = lapse_queue_new(kind_of(state), cases[i].now);
        lapse_timer timer;
        lapse_timer_init(&timer, nullptr);
        assert_int_equal(lapse_start_slack(queue, &timer, cases[i].delay, cases[i].slack), 0);
        assert_int_equal(lapse_deadline(&timer), cases[i].deadline);
        lapse_queue_free(queue);
    }
}

static jmp_buf escape;

static void leave_by_longjmp(lapse_queue *, lapse_timer *)
{
    longjmp(escape, 1);
}

static void a_clear_that_is_left_early_keeps_the_rest_pending(void **state)
{
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    struct probe *probes = new_probes(100);
    for (size_t i = 0; i < 100; i++)
        lapse_start(queue, &probes[i].timer, i);
    if (setjmp(escape) == 0)
        lapse_clear(queue, leave_by_longjmp);
    lapse_recover(queue);
    assert_int_equal(lapse_count(queue), 99);
    assert_int_equal(lapse_advance(queue, 1000), 99);
    finish(queue, probes);
}

static void the_version_numbers_spell_the_version(void **)
{
    char text[32];
    snprintf(text, sizeof text, "%d.%d.%d", LAPSE_VERSION_NUMBER / 10000,
             LAPSE_VERSION_NUMBER / 100 % 100, LAPSE_VERSION_NUMBER % 100);
    assert_string_equal(text, lapse_version());
}

static void postpone_the_victim(lapse_queue *queue, lapse_timer *timer)
{
    assert_int_equal(lapse_advance(queue, 5000), 0);
    if (probe_of(timer)->victim)
        lapse_postpone(queue, &probe_of(timer)->victim->timer, 1000);
}

static void a_timer_started_during_a_clear_stays_pending(void **state)
{
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    struct probe *probes = new_probes(2);
    probes[0].victim = &probes[1];
    lapse_start(queue, &probes[0].timer, 0);
    lapse_start(queue, &probes[1].timer, 10);
    assert_int_equal(lapse_clear(queue, postpone_the_victim), 1);
    assert_int_equal(lapse_advance(queue, 999), 0);
    assert_int_equal(lapse_advance(queue, 1000), 1);
    finish(queue, probes);
}

#ifdef LAPSE_SMALL_WHEEL
static void a_small_wheel_fits_in_8_kib(void **)
{
    assert_in_range(lapse_queue_size(LAPSE_WHEEL, 0), 1, 8192);
}
#endif

static void every_error_has_its_own_words(void **)
{
    for (int error = LAPSE_ESYSTEM; error < 0; error++) {
        for (int other = error + 1; other <= 1; other++)
            assert_string_not_equal(lapse_strerror(error), lapse_strerror(other));
    }
    assert_string_equal(lapse_strerror(INT32_MIN), "unknown error");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(a_sum_that_overflows_never_fires_and_delays_no_other),
        ON_EACH_KIND(a_near_timer_is_not_hidden_by_far_ones),
        ON_EACH_KIND(delays_around_every_power_of_two_fire_on_their_tick),
        ON_EACH_KIND(ties_keep_their_order_while_the_queue_shrinks),
        ON_EACH_KIND(the_first_postpone_among_many_takes_effect),
        ON_EACH_KIND(a_zero_delay_restart_fires_once_per_pass),
        ON_EACH_KIND(stop_in_callback_cancels_a_timer_due_on_the_same_tick),
        ON_EACH_KIND(a_budget_bounds_each_call_and_the_rest_follow_in_order),
        ON_EACH_KIND(restarts_cannot_starve_a_due_timer),
        ON_EACH_KIND(sleeping_reaches_a_lone_timer_in_two_advances_or_three_if_postponed),
        ON_EACH_KIND(next_is_exact_before_an_advance_has_caught_up),
        ON_EACH_KIND(stopped_timers_cause_no_wake_ups),
        ON_EACH_KIND(a_timer_is_pending_and_counted_as_soon_as_it_starts_among_many),
        ON_EACH_KIND(an_all_zero_timer_is_idle),
        ON_EACH_KIND(slack_picks_the_roundest_tick_in_range),
        ON_EACH_KIND(a_timer_started_during_a_clear_stays_pending),
        ON_EACH_KIND(a_clear_that_is_left_early_keeps_the_rest_pending),
        cmocka_unit_test(the_version_numbers_spell_the_version),
#ifdef LAPSE_SMALL_WHEEL
        cmocka_unit_test(a_small_wheel_fits_in_8_kib),
#else
        cmocka_unit_test(a_wheel_drains_a_crowd_ahead_for_a_caller_that_ticks_or_sleeps),
#endif
        cmocka_unit_test(every_error_has_its_own_words),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
