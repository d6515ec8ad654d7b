/* SPDX-License-Identifier: MIT */
/* What counts as an absence of the watcher, on a clock that the test moves. */
#include "watch/calm.h"

#include "calendar.h"
#include "support/test.h"
#include "watch/clock.h"

static lapse_tick now = SECOND;

lapse_tick clock_now(void)
{
    return now;
}

/* One round, and what came before it. In milliseconds. */
typedef struct {
    lapse_tick judging, planned_sleep, sleep, reading;
    bool found;
} round_plan;

static bool is_calm_after(round_plan plan)
{
    calm_gauge gauge = {};
    assert_true(calm_note(&gauge, nullptr, true, now));
    lapse_tick start = now += plan.judging * MILLISECOND;
    lapse_tick began = now += plan.sleep * MILLISECOND;
    calm_note_sleep(&gauge, start, start + plan.planned_sleep * MILLISECOND);
    now += plan.reading * MILLISECOND;
    return calm_note(&gauge, nullptr, plan.found, began);
}

static void input_after_a_pause_in_any_part_of_a_round_is_held_back(void **)
{
    assert_false(is_calm_after((round_plan){.judging = 250, .planned_sleep = 9, .found = true}));
    assert_false(is_calm_after((round_plan){.planned_sleep = 249, .sleep = 250, .found = true}));
    assert_false(is_calm_after((round_plan){.reading = 250, .found = true}));
}

static void an_ordinary_round_is_calm(void **)
{
    assert_true(is_calm_after((round_plan){.planned_sleep = 900, .sleep = 250, .found = true}));
    assert_true(is_calm_after((round_plan){.planned_sleep = 5, .sleep = 6, .found = true}));
    assert_true(is_calm_after((round_plan){.reading = 60, .found = true}));
    assert_true(is_calm_after((round_plan){.planned_sleep = 10, .sleep = 250}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(input_after_a_pause_in_any_part_of_a_round_is_held_back),
        cmocka_unit_test(an_ordinary_round_is_calm),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
