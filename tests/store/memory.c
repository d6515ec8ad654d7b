/* SPDX-License-Identifier: MIT */
/* Memory runs out, or would if nothing bounded it. hiredis's own allocations are not counted. */
#include "fleet.h"

#include <errno.h>
#include <stdio.h>

#include "support/failing_alloc.h"

static void a_watcher_that_cannot_be_made_leaks_nothing(void **)
{
    lapse_store_options options = {sizeof options, server.url, .timeout = TIMEOUT};
    size_t before = alloc_live_bytes();
    for (size_t successes = 0, failed = 1; failed; successes++) {
        const char *problem = nullptr;
        alloc_fail_after(successes);
        lapse_store *store = lapse_store_new(&options, 0, &problem);
        failed = alloc_stop_failing();
        assert_int_equal(store == nullptr, failed > 0);
        if (!store) {
            assert_int_equal(errno, ENOMEM);
            assert_string_equal(problem, "out of memory");
        }
        lapse_store_free(store);
        assert_int_equal(alloc_live_bytes(), before);
    }
}

/*
 * A newcomer takes a beat, connects, passes it on and leaves, with each allocation failing in turn.
 * Every beat that it accepted is then judged by the watcher that stays.
 */
static void each_failed_allocation_is_an_error_or_is_made_good(void **)
{
    size_t before = alloc_live_bytes();
    member *judge = join();
    unsigned key = 0;
    for (size_t failed = 1; failed; key++) {
        member *newcomer = enlist((lapse_store_options){});
        judge->paused = true;
        alloc_fail_after(key);
        size_t refused = beat_numbers(newcomer, key, key + 1);
        lapse_store_leave(newcomer->store);
        RUN_UNTIL(refused || newcomer->notices[LAPSE_STORE_LEFT] || newcomer->away ||
                  newcomer->notices[LAPSE_STORE_BEHIND]);
        failed = alloc_stop_failing();
        judge->paused = false;
        if (refused)
            beat_numbers(judge, key, key + 1);
        await_notice(newcomer, LAPSE_STORE_LEFT);
        kill_member(newcomer);
    }
    assert_true(key > 5);
    expect_numbers(judge, LAPSE_STORE_DOWN, 0, key);
    kill_member(judge);
    assert_int_equal(alloc_live_bytes(), before);
}

static void changes_that_there_was_no_memory_for_are_told_later(void **)
{
    member *watcher = join();
    watcher->last = 100;
    RUN_UNTIL(stored_keys(&server) == 100);
    alloc_fail_after(0);
    watcher->last = 50;
    run_for(2 * TIMEOUT);
    assert_true(alloc_stop_failing() > 0);
    expect_numbers(watcher, LAPSE_STORE_DOWN, 50, 100);
    expect_no_other_verdict(watcher);
}

static void memory_is_bounded_by_the_keys_however_long_the_store_is_away(void **)
{
    constexpr unsigned KEYS = 2000;
    member *watcher = join();
    redis_server_kill(&server);
    size_t early = 0;
    for (int turn = 0; turn < 200; turn++) {
        assert_int_equal(beat_numbers(watcher, 0, KEYS), 0);
        watcher->skew += 2 * TIMEOUT; /* every key falls silent, and wakes again */
        run_round(), run_round();
        early = turn < 10 && alloc_live_bytes() > early ? alloc_live_bytes() : early;
        assert_true(alloc_live_bytes() <= early + 65536);
    }
    assert_true(watcher->away);
    watcher->last = KEYS / 2;
    redis_server_restart(&server, nullptr);
    expect_numbers(watcher, LAPSE_STORE_DOWN, KEYS / 2, KEYS);
    expect_no_other_verdict(watcher);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLEET_TEST(a_watcher_that_cannot_be_made_leaks_nothing),
        FLEET_TEST(each_failed_allocation_is_an_error_or_is_made_good),
        FLEET_TEST(changes_that_there_was_no_memory_for_are_told_later),
        FLEET_TEST(memory_is_bounded_by_the_keys_however_long_the_store_is_away),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
