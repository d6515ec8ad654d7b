/* SPDX-License-Identifier: MIT */
/* What the monitor does when memory runs out, and that it does not hoard any. */
#include "helpers.h"
#include "support/failing_alloc.h"

#include <errno.h>

static void a_new_monitor_fails_cleanly_at_every_allocation(void **)
{
    size_t before = alloc_live_bytes(), allowed = 0;
    lapse_monitor *monitor;
    for (;; allowed++) {
        alloc_fail_after(allowed);
        monitor = NEW_MONITOR(0, .timeout = 10);
        if (alloc_stop_failing() == 0)
            break;
        assert_null(monitor);
        assert_int_equal(errno, ENOMEM);
        assert_int_equal(alloc_live_bytes(), before);
    }
    assert_true(allowed > 0);
    lapse_monitor_free(monitor);
    assert_int_equal(alloc_live_bytes(), before);
}

/*
 * Tries a beat with 0, 1, 2... allocations allowed, and checks that each refusal changed
 * nothing.
 */
static size_t beat_through_failures(lapse_monitor *monitor, uint64_t number, lapse_tick now,
                                    int expected)
{
    uint64_t key[6] = {number};
    size_t size = number % 2 ? sizeof key : sizeof key[0];
    const lapse_monitor_counters before = *lapse_monitor_count(monitor);
    for (size_t allowed = 0;; allowed++) {
        alloc_fail_after(allowed);
        int result = lapse_monitor_beat(monitor, key, size, now, 0);
        if (alloc_stop_failing() == 0) {
            assert_int_equal(result, expected);
            return allowed;
        }
        assert_int_equal(result, LAPSE_ENOMEM);
        const lapse_monitor_counters *after = lapse_monitor_count(monitor);
        assert_true(after->beats == before.beats && after->downs == before.downs &&
                    after->ups == before.ups && after->alive == before.alive &&
                    after->expected == 0);
        lapse_key_info info;
        bool known = lapse_monitor_find(monitor, key, size, &info);
        assert_int_equal(known, expected != LAPSE_BEAT_NEW);
        assert_true(!known || info.last_beat < now);
    }
}

static void beats_fail_cleanly_at_every_allocation_and_polls_need_none(void **)
{
    constexpr size_t KEYS = 20000;
    size_t before = alloc_live_bytes(), refused_new = 0, refused_late = 0;
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 10, .forget_after = 10);
    for (uint64_t key = 0; key < KEYS; key++)
        refused_new += beat_through_failures(monitor, key, 0, LAPSE_BEAT_NEW);
    for (uint64_t key = 0; key < KEYS; key++)
        refused_late += beat_through_failures(monitor, key, 50, LAPSE_BEAT_RECOVERED);
    assert_true(refused_new > KEYS / 2 && refused_late > 0);

    alloc_fail_after(0);
    assert_int_equal(drain(monitor, 100), 3 * KEYS);
    assert_int_equal(drain(monitor, 200), KEYS);
    assert_int_equal(alloc_stop_failing(), 0);
    lapse_monitor_free(monitor);
    assert_int_equal(alloc_live_bytes(), before);
}

static void a_batch_asks_once_for_memory_that_is_not_there(void **)
{
    constexpr size_t KEYS = 1000;
    static uint64_t keys[KEYS];
    static lapse_beat beats[KEYS];
    for (size_t i = 0; i < KEYS; i++) {
        keys[i] = i;
        beats[i] = (lapse_beat){.key = &keys[i % (KEYS - 1)], .size = sizeof *keys};
    }
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 10);
    assert_int_equal(lapse_monitor_beat_many(monitor, beats, 1), 0);
    assert_int_equal(drain(monitor, 11), 1);
    alloc_fail_after(0);
    assert_int_equal(lapse_monitor_beat_many(monitor, beats, KEYS), KEYS - 2);
    assert_int_equal(alloc_stop_failing(), 1);
    assert_int_equal(beats[0].result, LAPSE_BEAT_RECOVERED);
    assert_int_equal(beats[KEYS - 2].result, LAPSE_ENOMEM);
    assert_int_equal(lapse_monitor_beat_many(monitor, beats, KEYS), 0);
    lapse_monitor_free(monitor);
}

static void keys_that_come_and_go_reuse_their_memory(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 500, .forget_after = 500);
    size_t settled = 0;
    for (uint64_t now = 0; now < 500000; now++) {
        uint64_t key[6] = {now};
        assert_int_equal(lapse_monitor_beat(monitor, key, sizeof key, now, 0), LAPSE_BEAT_NEW);
        drain(monitor, now);
        if (now == 5000)
            settled = alloc_live_bytes();
    }
    assert_in_range(alloc_live_bytes(), settled - 4096, settled + 4096);
    lapse_monitor_free(monitor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_monitor_fails_cleanly_at_every_allocation),
        cmocka_unit_test(beats_fail_cleanly_at_every_allocation_and_polls_need_none),
        cmocka_unit_test(a_batch_asks_once_for_memory_that_is_not_there),
        cmocka_unit_test(keys_that_come_and_go_reuse_their_memory),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
