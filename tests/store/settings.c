/* SPDX-License-Identifier: MIT */
/* What the store keeps for all watchers: the timeouts, and the layout of an earlier release. */
#include "fleet.h"

#include <string.h>

constexpr uint64_t HOUR = 3'600'000 * MS;

static void each_kind_of_key_has_its_own_timeout(void **)
{
    const lapse_timeout_rule rules[] = {
        {"idle", LAPSE_NEVER}, {"s*", 3 * TIMEOUT}, {"*k", 100 * MS}};
    member *watcher = join_with((lapse_store_options){.rules = rules, .rule_count = 3});
    beat(watcher, "idle"), beat(watcher, "slack"), beat(watcher, "quick");
    sighting quick = expect_next(watcher, LAPSE_STORE_DOWN, "quick");
    sighting slack = expect_next(watcher, LAPSE_STORE_DOWN, "slack");
    assert_int_equal(quick.when, quick.last_beat + 100 * MS);
    assert_int_equal(slack.when, slack.last_beat + 3 * TIMEOUT);
    expect_no_other_verdict(watcher);
    expect_refused(enlist((lapse_store_options){.rules = rules, .rule_count = 2}), "patterns 3");
}

static void a_watcher_that_differs_is_refused_however_late_the_others_are(void **)
{
    member *first = join_with((lapse_store_options){.timeout = 60000 * MS});
    first->paused = true;
    member *stranger = enlist((lapse_store_options){});
    RUN_UNTIL(stranger->notices[LAPSE_STORE_REFUSED]);
    assert_true(lapse_store_timeouts_differ(stranger->store));
    assert_false(lapse_store_timeouts_differ(first->store));
    expect_refused(stranger, "timeout 60000 ms, forget never");
    first->paused = false;
    lapse_store_leave(first->store);
    await_notice(first, LAPSE_STORE_LEFT);
    expect_refused(enlist((lapse_store_options){.timeout = 60000 * MS, .forget_after = MS}),
                   "other settings");
}

static void a_stranger_that_finds_the_store_empty_does_not_take_over(void **)
{
    member *right = join_with((lapse_store_options){.timeout = HOUR});
    beat_numbers(right, 0, 100);
    RUN_UNTIL(stored_keys(&server) == 100);
    right->paused = true;
    COMMAND(&server, "FLUSHALL");
    member *stranger = join();
    right->paused = false;
    assert_non_null(strstr(await_notice(stranger, LAPSE_STORE_REFUSED), "timeout 3600000 ms"));
    RUN_UNTIL(stored_keys(&server) == 100);
    run_for(3 * TIMEOUT);
    assert_int_equal(right->count + right->notices[LAPSE_STORE_REFUSED], 0);
}

/* Nobody who is left has heard these keys, so the store has to hand them out to be sorted. */
static void a_deliberate_change_reaches_every_key_and_every_watcher(void **)
{
    member *gone = join_with((lapse_store_options){.timeout = HOUR});
    member *running = join_with((lapse_store_options){.timeout = HOUR});
    beat_numbers(gone, 0, 10000);
    beat(gone, "kept");
    lapse_store_leave(gone->store);
    await_notice(gone, LAPSE_STORE_LEFT);

    const lapse_timeout_rule rules[] = {{"kept", HOUR}};
    member *setter =
        join_with((lapse_store_options){.rules = rules, .rule_count = 1, .set_timeouts = true});
    kill_member(setter);
    expect_numbers(running, LAPSE_STORE_DOWN, 0, 10000);
    expect_no_other_verdict(running);
    assert_int_equal(running->notices[LAPSE_STORE_REFUSED], 0);
    assert_int_equal(lapse_store_count(running->store, nullptr).alive, 1);

    /* The watcher that followed puts the new timeouts back, and not those that it began with. */
    COMMAND(&server, "FLUSHALL");
    expect_no_other_verdict(running);
    expect_refused(enlist((lapse_store_options){.timeout = HOUR}), "timeout 200 ms");
}

#define SHARD "lapse:default:{18}:"
#define STORED(command, name, value) {command, name, value, sizeof(value) - 1}

/* What 63ab6e9 left in one shard, with a timeout of 1 s. Its one watcher was killed. */
static const struct {
    const char *command, *name, *value;
    size_t size;
} layout_1[] = {
    STORED("HSET " SHARD "state %s %b", "state",
           "\211\247decided\317\000\006d>\261\270\236\270\245epoch\317\000\006d>\261\251\026"
           "\377\244scan\2410\247timeout\316\000\017B@\254forget_aft"
           "er\000\245clock\317\000\006d>\261\3046\234\245grace\204\245start\317"
           "\000\006d>\261\251\026\377\247cleared\000\247resumed\317\000\006d>\261\251"
           "\026\377\246finish\317\000\006d>\261\270Y\077\246serial\002\250watch"
           "ers\221\210\246number\042\244held\001\247promise\317\000\006d>"
           "\261\305 `\246joined\001\242id\26023c9593cedae4f92"
           "\244laps\000\247through\317\000\006d>\261\3046N\244seat\241\000"),
    STORED("HSET " SHARD "state %s %b", "version", "1"),
    STORED("HSET " SHARD "keys %s %b", "", ""),
    STORED("HSET " SHARD "keys %s %b", "down3", "dC\031\220\372\306\244K\014"),
    STORED("HSET " SHARD "keys %s %b", "never16", "d\000\000\000\000\000\000\000\000"),
    STORED("HSET " SHARD "keys %s %b", "released12", "nC\031\220\372\307\005\372\370"),
    STORED("HSET " SHARD "keys %s %b", "held0", "nC\031\220\372\307\006'x\000"),
    STORED("ZADD " SHARD "due %s %b", "1799070293262014", "released12"),
    STORED("ZADD " SHARD "due %s %b", "inf", ""),
    STORED("ZADD " SHARD "down %s %b", "1799070292680376", "down3"),
    STORED("ZADD " SHARD "down %s %b", "1799070292680376", "never16"),
    STORED("ZADD " SHARD "down %s %b", "inf", ""),
    STORED("XADD " SHARD "events %s event down key never16 time 1799070292680376 last %b",
           "1799070292680376-1", "0"),
    STORED("XADD " SHARD "events %s event down key down3 time 1799070292661507 last %b",
           "1799070292680376-2", "1799070291661507")};

static void write_layout_1(void)
{
    COMMAND(&server, "FLUSHALL");
    for (size_t i = 0; i < COUNT_OF(layout_1); i++)
        COMMAND(&server, layout_1[i].command, layout_1[i].name, layout_1[i].value,
                layout_1[i].size);
}

static void a_store_of_layout_1_opens_whole(void **)
{
    write_layout_1();
    expect_refused(enlist((lapse_store_options){}), "timeout 1000 ms");
    assert_int_equal(COMMAND(&server, "HLEN " SHARD "keys"), 5);
    COMMAND(&server, "EVAL %s 1 " SHARD "state",
            "assert(redis.call('HGET', KEYS[1], 'version') == '1')");

    write_layout_1();
    member *watcher = join_with((lapse_store_options){.timeout = 1000 * MS});
    uint64_t joined = wall_time();
    assert_true(expect_next(watcher, LAPSE_STORE_DOWN, "released12").polled > joined + 500 * MS);
    expect_next(watcher, LAPSE_STORE_DOWN, "held0");
    beat(watcher, "down3");
    assert_int_equal(expect_next(watcher, LAPSE_STORE_UP, "down3").last_beat, 1799070291661507000);
    beat(watcher, "never16");
    assert_int_equal(expect_next(watcher, LAPSE_STORE_UP, "never16").last_beat, LAPSE_NEVER);
    assert_true(COMMAND(&server, "XLEN " SHARD "events") >= 6);
}

static void a_later_layout_is_refused_and_kept(void **)
{
    COMMAND(&server, "HSET " SHARD "state version 3");
    COMMAND(&server, "SET " SHARD "keys precious");
    member *watcher = enlist((lapse_store_options){});
    RUN_UNTIL(watcher->notices[LAPSE_STORE_REFUSED]);
    assert_false(lapse_store_timeouts_differ(watcher->store));
    expect_refused(watcher, "layout version 3, and this lapse reads 1 and 2");
    assert_int_equal(COMMAND(&server, "STRLEN " SHARD "keys"), strlen("precious"));
}

static void options_as_short_as_those_of_an_earlier_release_are_taken(void **)
{
    lapse_store_options options = {offsetof(lapse_store_options, rules), server.url,
                                   .timeout = TIMEOUT, .watcher_name = "not read"};
    lapse_store *store = lapse_store_new(&options, 0, nullptr);
    assert_non_null(store);
    lapse_store_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLEET_TEST(each_kind_of_key_has_its_own_timeout),
        FLEET_TEST(a_watcher_that_differs_is_refused_however_late_the_others_are),
        FLEET_TEST(a_stranger_that_finds_the_store_empty_does_not_take_over),
        FLEET_TEST(a_deliberate_change_reaches_every_key_and_every_watcher),
        FLEET_TEST(a_store_of_layout_1_opens_whole),
        FLEET_TEST(a_later_layout_is_refused_and_kept),
        FLEET_TEST(options_as_short_as_those_of_an_earlier_release_are_taken),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
