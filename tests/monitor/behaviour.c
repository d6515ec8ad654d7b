/* SPDX-License-Identifier: MIT */
/* The monitor's promises, one by one. */
#include "helpers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int beat(lapse_monitor *monitor, const char *key, lapse_tick now)
{
    return lapse_monitor_beat(monitor, key, strlen(key), now, 0);
}

static lapse_key_info find(const lapse_monitor *monitor, const char *key)
{
    lapse_key_info info;
    assert_true(lapse_monitor_find(monitor, key, strlen(key), &info));
    return info;
}

static lapse_transition expect_change(lapse_monitor *monitor, lapse_tick now, lapse_change change,
                                      const char *key, lapse_tick when, lapse_tick last_beat)
{
    lapse_transition next;
    size_t count = 0;
    while (!lapse_monitor_poll(monitor, now, &next, 1, &count) && count == 0)
        continue;
    assert_int_equal(count, 1);
    assert_int_equal(next.change, change);
    assert_int_equal(next.size, strlen(key));
    assert_memory_equal(next.key, key, next.size);
    assert_int_equal(next.when, when);
    assert_int_equal(next.last_beat, last_beat);
    return next;
}

static void bad_options_are_refused(void **)
{
    errno = 0;
    assert_null(lapse_monitor_new(nullptr, 0));
    assert_int_equal(errno, EINVAL);
    assert_null(lapse_monitor_new(&(lapse_monitor_options){.timeout = 1}, 0));
    assert_null(NEW_MONITOR(0, .timeout = 0));
    assert_null(NEW_MONITOR(0, .timeout = 9, .stall = 1));
    assert_null(NEW_MONITOR(0, .timeout = 9, .max_keys = LAPSE_MAX_KEYS + 1));
    lapse_monitor_free(nullptr);
}

static void a_beat_at_the_deadline_is_in_time_even_after_a_poll(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 10);
    assert_int_equal(beat(monitor, "a", 5), LAPSE_BEAT_NEW);
    assert_int_equal(drain(monitor, 15), 0);
    assert_int_equal(beat(monitor, "a", 15), LAPSE_BEAT_ALIVE);
    assert_int_equal(drain(monitor, 25), 0);
    expect_change(monitor, 26, LAPSE_WENT_DOWN, "a", 25, 15);
    assert_int_equal(drain(monitor, 1000), 0);
    assert_int_equal(lapse_monitor_next(monitor), LAPSE_NEVER);
    lapse_monitor_free(monitor);
}

static void a_late_beat_before_a_poll_yields_down_then_up(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 10);
    beat(monitor, "a", 0);
    assert_int_equal(beat(monitor, "a", 11), LAPSE_BEAT_RECOVERED);
    assert_int_equal(lapse_monitor_next(monitor), 11);
    expect_change(monitor, 50, LAPSE_WENT_DOWN, "a", 10, 0);
    expect_change(monitor, 50, LAPSE_WENT_UP, "a", 11, 0);
    expect_change(monitor, 50, LAPSE_WENT_DOWN, "a", 21, 11);
    assert_int_equal(drain(monitor, 50), 0);
    lapse_monitor_free(monitor);
}

static void beats_that_waited_unread_can_be_forgiven(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 10, .forgive_late = true);
    beat(monitor, "waited", 0);
    beat(monitor, "silent", 0);
    assert_int_equal(beat(monitor, "waited", 15), LAPSE_BEAT_ALIVE);
    expect_change(monitor, 15, LAPSE_WENT_DOWN, "silent", 10, 0);
    assert_int_equal(drain(monitor, 25), 0);
    lapse_monitor_free(monitor);
}

static void an_expected_key_goes_down_after_its_grace(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 10);
    assert_int_equal(lapse_monitor_expect(monitor, "absent", 6, 0, 30), 0);
    assert_int_equal(lapse_monitor_expect(monitor, "slow", 4, 0, 30), 0);
    assert_int_equal(beat(monitor, "slow", 29), LAPSE_BEAT_NEW);
    expect_change(monitor, 31, LAPSE_WENT_DOWN, "absent", 30, LAPSE_NEVER);
    assert_int_equal(beat(monitor, "absent", 32), LAPSE_BEAT_RECOVERED);
    expect_change(monitor, 32, LAPSE_WENT_UP, "absent", 32, LAPSE_NEVER);
    lapse_monitor_free(monitor);
}

static void a_forgotten_key_hands_back_its_data(void **state)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 10, .forget_after = 100);
    beat(monitor, "a", 0);
    assert_true(lapse_monitor_set_data(monitor, find(monitor, "a").id, state));
    expect_change(monitor, 20, LAPSE_WENT_DOWN, "a", 10, 0);
    assert_int_equal(drain(monitor, 119), 0);
    assert_ptr_equal(expect_change(monitor, 120, LAPSE_FORGOTTEN, "a", 120, 0).data, state);
    assert_int_equal(key_total(monitor), 0);
    assert_int_equal(beat(monitor, "a", 121), LAPSE_BEAT_NEW);
    assert_null(find(monitor, "a").data);
    lapse_monitor_free(monitor);
}

static void a_transitions_key_outlives_its_removal_until_the_next_poll(void **)
{
    const char *key = "a key too long to be held inline";
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 10);
    beat(monitor, key, 0);
    lapse_transition down = expect_change(monitor, 11, LAPSE_WENT_DOWN, key, 10, 0);
    assert_true(lapse_monitor_remove(monitor, down.id));
    assert_false(lapse_monitor_remove(monitor, down.id));
    beat(monitor, "b", 11);
    assert_memory_equal(down.key, key, down.size);
    drain(monitor, 11);
    beat(monitor, "c", 11);
    assert_int_equal(find(monitor, "c").id, down.id);
    lapse_monitor_free(monitor);
}

static void limits_refuse_the_new_key_and_lose_nothing(void **)
{
    static const char zeros[LAPSE_MAX_KEY_SIZE + 1];
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 10, .max_keys = 2);
    assert_int_equal(lapse_monitor_beat(monitor, zeros, sizeof zeros, 0, 0), LAPSE_EKEYSIZE);
    assert_int_equal(lapse_monitor_beat(monitor, zeros, sizeof zeros - 1, 0, 0), LAPSE_BEAT_NEW);
    assert_int_equal(lapse_monitor_beat(monitor, nullptr, 0, 0, 0), LAPSE_BEAT_NEW);
    assert_int_equal(beat(monitor, "third", 1), LAPSE_EFULL);
    assert_int_equal(lapse_monitor_expect(monitor, "third", 5, 1, 0), LAPSE_EFULL);
    assert_int_equal(beat(monitor, "", 1), LAPSE_BEAT_ALIVE);
    assert_int_equal(drain(monitor, 100), 2);
    lapse_monitor_free(monitor);
}

static void a_pause_of_the_watcher_accuses_nobody(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 100, .stall = 20);
    beat(monitor, "healthy", 0);
    beat(monitor, "dead", 0);
    assert_int_equal(drain(monitor, 5000), 0);
    assert_int_equal(lapse_monitor_count(monitor)->stalled, 4990);
    assert_int_equal(beat(monitor, "healthy", 5010), LAPSE_BEAT_ALIVE);
    for (lapse_tick now = 5010; now <= 5090; now += 10)
        assert_int_equal(drain(monitor, now), 0);
    expect_change(monitor, 5091, LAPSE_WENT_DOWN, "dead", 5090, 0);
    lapse_monitor_free(monitor);
}

static void sleeping_until_next_is_no_stall(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 1000, .stall = 20);
    beat(monitor, "a", 70000); /* nor is a wait with no key to watch */
    lapse_tick now;
    do
        now = lapse_monitor_next(monitor);
    while (drain(monitor, now) == 0);
    assert_int_equal(now, 71001);
    assert_int_equal(lapse_monitor_count(monitor)->stalls, 0);
    assert_int_equal(lapse_monitor_next(monitor), LAPSE_NEVER);
    lapse_monitor_free(monitor);
}

static void repeated_stalls_cannot_hide_a_dead_key(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 100, .stall = 20);
    beat(monitor, "dead", 0);
    for (lapse_tick stall = 1; stall <= 11; stall++)
        assert_int_equal(drain(monitor, stall * 1000000), stall == 11);
    lapse_monitor_free(monitor);
}

static void doubt_ends_the_row_but_cannot_hide_a_dead_key(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 100);
    beat(monitor, "dead", 0);
    beat(monitor, "late", 60);
    lapse_monitor_set_hearing(monitor, LAPSE_TIME_DOUBTFUL, 90);
    lapse_monitor_set_hearing(monitor, LAPSE_TIME_DEAF, 120);
    assert_int_equal(drain(monitor, 1120), 0);
    assert_int_equal(lapse_monitor_next(monitor), LAPSE_NEVER);
    lapse_monitor_set_hearing(monitor, LAPSE_TIME_CLEAR, 1120);
    assert_int_equal(drain(monitor, 1200), 0);
    expect_change(monitor, 1201, LAPSE_WENT_DOWN, "dead", 1200, 0);
    assert_int_equal(drain(monitor, 1220), 0);
    expect_change(monitor, 1221, LAPSE_WENT_DOWN, "late", 1220, 60);
    lapse_monitor_free(monitor);
}

static void polls_judge_no_later_than_the_input_was_read_through(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 10, .forgive_late = true);
    beat(monitor, "dead", 0);
    beat(monitor, "unread", 5);
    lapse_monitor_judge_at(monitor, 12);
    beat(monitor, "read", 20);
    expect_change(monitor, 21, LAPSE_WENT_DOWN, "dead", 10, 0);
    assert_int_equal(drain(monitor, 21), 0);
    assert_int_equal(find(monitor, "read").deadline, 30);
    assert_int_equal(lapse_monitor_next(monitor), 21);
    lapse_monitor_judge_at(monitor, 22);
    expect_change(monitor, 22, LAPSE_WENT_DOWN, "unread", 15, 5);
    lapse_monitor_free(monitor);
}

static void a_new_timeout_holds_for_the_present_silence(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 100);
    beat(monitor, "a", 0);
    lapse_monitor_expect(monitor, "excused", 7, 0, 5);
    lapse_monitor_set_timeout(monitor, find(monitor, "excused").id, LAPSE_NEVER);
    assert_int_equal(drain(monitor, 50), 0);
    assert_true(lapse_monitor_set_timeout(monitor, find(monitor, "a").id, 10));
    expect_change(monitor, 51, LAPSE_WENT_DOWN, "a", 50, 0);
    beat(monitor, "excused", 51);
    assert_int_equal(drain(monitor, 100000), 0);
    assert_false(lapse_monitor_set_timeout(monitor, 7, 10));
    lapse_monitor_free(monitor);
}

static void ids_stay_below_the_limit_and_near_the_count(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 1, .forget_after = 1, .max_keys = 10);
    lapse_transition gone[10];
    size_t count = 0;
    for (uint64_t key = 0; key < 100; key++) {
        lapse_beat next = {.key = &key, .size = sizeof key, .time = key / 10 * 10};
        assert_int_equal(lapse_monitor_beat_many(monitor, &next, 1), 0);
        assert_in_range(next.id, 0, 9);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(*(const unsigned char *)gone[i].key / 10, key / 10 - 1);
        if (key % 10 == 9 && drain(monitor, next.time + 2) == 10)
            lapse_monitor_poll(monitor, next.time + 3, gone, 10, &count);
    }
    assert_int_equal(count, 10);
    lapse_monitor_free(monitor);

    monitor = NEW_MONITOR(0, .timeout = 1);
    beat(monitor, "once", 0);
    expect_change(monitor, 2, LAPSE_WENT_DOWN, "once", 1, 0);
    for (int i = 0; i < 1000; i++) {
        beat(monitor, "brief", 2);
        assert_int_equal(find(monitor, "brief").id, 1);
        lapse_monitor_remove(monitor, 1);
    }
    lapse_monitor_free(monitor);
}

static void a_walk_finds_the_few_keys_among_many_free_ids(void **)
{
    static const lapse_key_id kept[] = {63, 64, 4095, 4096, 70000, 199999};
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 10);
    for (lapse_key_id key = 0; key < 200000; key++)
        lapse_monitor_beat(monitor, &key, sizeof key, 0, 0);
    for (lapse_key_id id = 0, next = 0; id < 200000; id++)
        next += id == kept[next] || !lapse_monitor_remove(monitor, id);
    lapse_key_info info;
    lapse_key_id cursor = 0;
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        assert_true(lapse_monitor_each(monitor, &cursor, &info) && info.id == kept[i]);
    assert_false(lapse_monitor_each(monitor, &cursor, &info));
    lapse_monitor_free(monitor);
}

static void deadlines_saturate_at_the_end_of_time(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(LAPSE_NEVER - 100, .timeout = 10);
    beat(monitor, "mortal", 0);
    lapse_monitor_beat(monitor, "immortal", 8, 0, LAPSE_NEVER - 5);
    assert_int_equal(find(monitor, "immortal").deadline, LAPSE_NEVER);
    expect_change(monitor, LAPSE_NEVER, LAPSE_WENT_DOWN, "mortal", LAPSE_NEVER - 90,
                  LAPSE_NEVER - 100);
    assert_int_equal(beat(monitor, "immortal", LAPSE_NEVER), LAPSE_BEAT_ALIVE);
    assert_int_equal(drain(monitor, LAPSE_NEVER), 0);
    lapse_monitor_free(monitor);
}

static void beat_range(lapse_monitor *monitor, uint32_t first, uint32_t end, lapse_tick now)
{
    for (uint32_t key = first; key < end; key++)
        assert_true(lapse_monitor_beat(monitor, &key, sizeof key, now, 0) >= 0);
}

static void a_mass_silence_is_reported_once_each_in_bounded_batches(void **)
{
    constexpr uint32_t KEYS = 1'000'000;
    constexpr size_t SILENT = 900000;
    constexpr size_t BATCH = 1000;
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 30000);
    beat_range(monitor, 0, KEYS, 0);
    beat_range(monitor, SILENT, KEYS, 20000);

    static bool reported[SILENT];
    static lapse_transition batch[BATCH];
    size_t total = 0, polls = 0, count;
    for (bool caught_up = false; !caught_up; total += count, polls++) {
        caught_up = lapse_monitor_poll(monitor, 30001, batch, BATCH, &count);
        for (size_t i = 0; i < count; i++) {
            uint32_t key;
            memcpy(&key, batch[i].key, sizeof key);
            assert_true(key < SILENT && !reported[key] && batch[i].when == 30000);
            reported[key] = true;
        }
    }
    assert_int_equal(total, SILENT);
    assert_in_range(polls, SILENT / BATCH, KEYS / BATCH * 5);
    lapse_monitor_free(monitor);
}

static void a_few_silent_keys_among_a_million_are_reported_on_their_tick(void **)
{
    constexpr uint32_t SILENT = 1000;
    constexpr uint32_t PER_TICK = 1000;
    constexpr lapse_tick PERIOD = 1000;
    constexpr lapse_tick TIMEOUT = 1500;
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = TIMEOUT);
    for (lapse_tick now = 0; now < TIMEOUT + PERIOD / 2; now++) {
        uint32_t first = SILENT + (uint32_t)(now % PERIOD) * PER_TICK;
        beat_range(monitor, first, first + PER_TICK, now);
        if (now == 300)
            beat_range(monitor, 0, SILENT, now);
        assert_int_equal(drain(monitor, now), now == 300 + TIMEOUT + 1 ? SILENT : 0);
    }
    assert_int_equal(lapse_monitor_count(monitor)->alive, PER_TICK * PERIOD);
    lapse_monitor_free(monitor);
}

static void asking_when_to_poll_does_none_of_a_polls_work(void **)
{
    constexpr uint32_t KEYS = 50000;
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 100);
    beat_range(monitor, 0, KEYS, 0);
    beat_range(monitor, 0, KEYS, 90);
    lapse_transition batch[100];
    size_t count, polls = 1;
    for (; !lapse_monitor_poll(monitor, 101, batch, COUNT_OF(batch), &count); polls++)
        assert_int_equal(lapse_monitor_next(monitor), 101);
    assert_in_range(polls, KEYS / 200, KEYS);
    assert_int_equal(lapse_monitor_next(monitor), 191);
    lapse_monitor_free(monitor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(a_beat_at_the_deadline_is_in_time_even_after_a_poll),
        cmocka_unit_test(a_late_beat_before_a_poll_yields_down_then_up),
        cmocka_unit_test(beats_that_waited_unread_can_be_forgiven),
        cmocka_unit_test(an_expected_key_goes_down_after_its_grace),
        cmocka_unit_test(a_forgotten_key_hands_back_its_data),
        cmocka_unit_test(a_transitions_key_outlives_its_removal_until_the_next_poll),
        cmocka_unit_test(limits_refuse_the_new_key_and_lose_nothing),
        cmocka_unit_test(a_pause_of_the_watcher_accuses_nobody),
        cmocka_unit_test(sleeping_until_next_is_no_stall),
        cmocka_unit_test(asking_when_to_poll_does_none_of_a_polls_work),
        cmocka_unit_test(repeated_stalls_cannot_hide_a_dead_key),
        cmocka_unit_test(doubt_ends_the_row_but_cannot_hide_a_dead_key),
        cmocka_unit_test(polls_judge_no_later_than_the_input_was_read_through),
        cmocka_unit_test(a_new_timeout_holds_for_the_present_silence),
        cmocka_unit_test(ids_stay_below_the_limit_and_near_the_count),
        cmocka_unit_test(a_walk_finds_the_few_keys_among_many_free_ids),
        cmocka_unit_test(deadlines_saturate_at_the_end_of_time),
        cmocka_unit_test(a_mass_silence_is_reported_once_each_in_bounded_batches),
        cmocka_unit_test(a_few_silent_keys_among_a_million_are_reported_on_their_tick),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
