/* SPDX-License-Identifier: MIT */
/* What watchers and a healthy server decide together. */
#include "fleet.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/outbox.h"
#include "support/random.h"

static void every_watcher_sees_a_key_go_down_and_come_up(void **)
{
    member *one = join(), *other = join();
    uint64_t before = wall_time();
    beat(one, "a");
    sighting down = expect_next(other, LAPSE_STORE_DOWN, "a");
    assert_true(down.last_beat + MS >= before); /* on the server's clock, whatever the watchers' */
    assert_int_equal(down.when, down.last_beat + TIMEOUT);
    beat(other, "a");
    sighting up = expect_next(other, LAPSE_STORE_UP, "a");
    assert_int_equal(up.last_beat, down.last_beat);
    assert_true(up.when >= down.when);
    expect_same_history(other, one);
    assert_int_equal(sum_over_shards(&server, "XLEN", "events"), other->count);
}

static void a_key_stays_up_while_any_watcher_hears_it(void **)
{
    member *watchers[] = {join(), join(), join()};
    for (size_t turn = 0; turn < 6; turn++) {
        watchers[turn % 3]->last = 200;
        run_round();
        watchers[(turn + 2) % 3]->last = 0;
        run_for(TIMEOUT * 3 / 4);
    }
    expect_no_other_verdict(watchers[0]);
    watchers[2]->last = 0;
    expect_numbers(watchers[0], LAPSE_STORE_DOWN, 0, 200);
    expect_no_other_verdict(watchers[0]);
}

static void watchers_agree_on_every_transition_and_its_order(void **)
{
    constexpr size_t KEYS = 300;
    member *watchers[] = {join(), join(), join()};
    static uint64_t beats[KEYS][400];
    size_t counts[KEYS] = {};
    uint64_t seed = 1;
    for (int round = 0; round < 400; round++) {
        unsigned key = (unsigned)random_below(&seed, KEYS - 5);
        for (unsigned i = key; i < key + 5; i++)
            beats[i][counts[i]++] = wall_time();
        beat_numbers(watchers[random_below(&seed, 3)], key, key + 5);
        run_for(3 * MS);
    }
    size_t downs = 0;
    for (size_t key = 0; key < KEYS; key++)
        downs += counts[key] > 0;
    RUN_UNTIL(sum_over_shards(&server, "ZCARD", "down") == (long long)downs + 16);
    long long transitions = sum_over_shards(&server, "XLEN", "events");
    RUN_UNTIL((long long)watchers[0]->count == transitions);
    expect_same_history(watchers[0], watchers[1]);
    expect_same_history(watchers[0], watchers[2]);

    bool is_down[KEYS] = {false};
    assert_true(watchers[0]->count > downs);
    for (const sighting *seen = watchers[0]->seen; seen < watchers[0]->seen + transitions; seen++) {
        char *end;
        size_t key = strtoul(seen->key, &end, 10);
        assert_true(end > seen->key);
        assert_int_equal(seen->kind, is_down[key] ? LAPSE_STORE_UP : LAPSE_STORE_DOWN);
        is_down[key] = !is_down[key];
        for (size_t i = 0; is_down[key] && i < counts[key]; i++)
            assert_false(beats[key][i] > seen->last_beat + MS &&
                         beats[key][i] + TIMEOUT / 4 < seen->when);
    }
}

static long long calls_of(const char *command)
{
    redisReply *info = redis_server_call(&server, "INFO commandstats");
    const char *found = strstr(info->str, command);
    found = found ? strstr(found, ":calls=") : nullptr;
    long long calls = found ? strtoll(found + strlen(":calls="), nullptr, 10) : 0;
    freeReplyObject(info);
    return calls;
}

static void frequent_beats_reach_the_server_about_four_times_per_timeout(void **)
{
    member *watcher = join();
    watcher->last = 1;
    RUN_UNTIL(stored_keys(&server) == 1);
    uint64_t start = wall_time();
    long long before = calls_of("cmdstat_zadd");
    RUN_UNTIL(calls_of("cmdstat_zadd") >= before + 14);
    assert_true(wall_time() - start >= 2 * TIMEOUT);
}

static void an_idle_monitor_writes_next_to_nothing(void **)
{
    constexpr int WATCHERS = 8;
    constexpr long long CALLS = WATCHERS * 16; /* of every watcher to every shard */
    /* With a short timeout, each hiccup of the machine would be deaf time, which is written. */
    for (int i = 0; i < WATCHERS; i++)
        join_with((lapse_store_options){.timeout = 20000 * MS});
    COMMAND(&server, "CONFIG RESETSTAT");
    RUN_UNTIL(calls_of("cmdstat_evalsha") > 3LL * CALLS);
    COMMAND(&server, "CONFIG RESETSTAT");
    uint64_t start = wall_time();
    RUN_UNTIL(calls_of("cmdstat_evalsha") > 12LL * CALLS);
    long long periods = 1 + (long long)((wall_time() - start) / (10000 * MS));
    assert_true(calls_of("cmdstat_hset") <= periods * CALLS);
}

static void a_verdict_that_is_unread_does_not_undo_a_retirement_and_a_new_expectation(void **)
{
    member *one = join(), *other = join();
    one->paused = true;
    beat(other, "beat");
    expect_next(other, LAPSE_STORE_DOWN, "beat");
    lapse_store_expect(other->store, "mute", 4, time_of(other), 0);
    expect_next(other, LAPSE_STORE_DOWN, "mute");
    static const char *const keys[] = {"beat", "mute"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        retire(one, keys[i]);
        lapse_store_expect(one->store, keys[i], 4, time_of(one), 3600000 * MS);
    }
    one->paused = false;
    RUN_UNTIL(other->count == 4 && one->count == 4);
    RUN_UNTIL(lapse_store_count(other->store, nullptr).expected == 2);
    assert_true(one->seen[2].kind == LAPSE_STORE_GONE || one->seen[1].kind == LAPSE_STORE_GONE);
    other->checked = other->count;
    expect_no_other_verdict(other);
}

static void a_watcher_at_its_limit_of_keys_still_tells_of_each_gone(void **)
{
    member *one = join(), *full = join_with((lapse_store_options){.max_keys = 1});
    for (int round = 0; round < 2; round++) {
        beat(one, "k");
        expect_next(full, LAPSE_STORE_DOWN, "k");
        retire(one, "k");
        expect_next(full, LAPSE_STORE_GONE, "k");
        beat(one, round ? "y" : "x");
        expect_next(full, LAPSE_STORE_DOWN, round ? "y" : "x");
    }
}

static lapse_key_info described;
static bool answered;

static void describe(lapse_store_query *query, const lapse_key_info *key)
{
    assert_false(query->failed);
    described = key ? *key : described;
    answered = !key;
}

static bool is_known(member *watcher, const char *key)
{
    lapse_store_query withdrawn = {key, strlen(key), .tell = nullptr},
                      query = {key, strlen(key), .tell = describe};
    described = (lapse_key_info){};
    answered = false;
    lapse_store_ask(watcher->store, &withdrawn);
    lapse_store_ask(watcher->store, &query);
    lapse_store_cancel(watcher->store, &withdrawn);
    RUN_UNTIL(answered);
    return described.key != nullptr;
}

static void any_watcher_describes_a_key_and_retires_it_for_all(void **)
{
    member *one = join(), *other = join();
    beat(one, "dead");
    sighting down = expect_next(other, LAPSE_STORE_DOWN, "dead");
    assert_true(is_known(other, "dead") && described.status == LAPSE_KEY_DOWN);
    assert_int_equal(described.last_beat, down.last_beat);
    retire(other, "dead");
    assert_int_equal(expect_next(other, LAPSE_STORE_GONE, "dead").last_beat, down.last_beat);

    /* The watcher that hears it has a beat still to pass on, which must not put it back. */
    one->last = 1;
    RUN_UNTIL(is_known(other, "0"));
    assert_true(described.status == LAPSE_KEY_ALIVE && described.deadline > described.last_beat);
    one->last = 0;
    run_for(10 * MS);
    retire(other, "0");
    expect_no_other_verdict(other);
    assert_false(is_known(one, "0"));

    retire(other, "back");
    beat(other, "back");
    expect_next(other, LAPSE_STORE_DOWN, "back");
    expect_same_history(other, one);
}

static void a_named_watcher_goes_on_where_it_stopped(void **)
{
    const lapse_store_options named = {.watcher_name = "pager"};
    member *other = join(), *first = join_with(named);
    beat(other, "seen");
    expect_next(first, LAPSE_STORE_DOWN, "seen");
    lapse_store_leave(first->store);
    await_notice(first, LAPSE_STORE_LEFT);
    beat(other, "between");
    RUN_UNTIL(other->count == 2);

    /* It is killed before the poll that would confirm the line. */
    member *second = enlist(named);
    expect_next(second, LAPSE_STORE_DOWN, "between");
    kill_member(second);
    member *third = enlist(named);
    expect_next(third, LAPSE_STORE_DOWN, "between");
    expect_no_other_verdict(third);

    /* A flush takes its place in the stream, but not the lines that come after. */
    kill_member(third);
    COMMAND(&server, "FLUSHALL");
    await_notice(other, LAPSE_STORE_RESET);
    run_for(TIMEOUT);
    beat(other, "seen");
    RUN_UNTIL(other->seen[other->count - 1].kind == LAPSE_STORE_UP);
    member *fourth = enlist(named);
    RUN_UNTIL(fourth->count &&
              fourth->seen[fourth->checked++ % fourth->count].kind == LAPSE_STORE_UP);
}

static void leave(member *watcher)
{
    lapse_store_leave(watcher->store);
    await_notice(watcher, LAPSE_STORE_LEFT);
}

/* The pager prints a transition and exits. The store then loses the next one. */
static void expect_lost_transition(lapse_store_event_kind lost, bool by_flush)
{
    const lapse_store_options named = {.watcher_name = "pager"};
    member *other = join(), *pager = join_with(named);
    beat(other, "0");
    expect_next(pager, LAPSE_STORE_DOWN, "0");
    leave(pager);
    if (!by_flush)
        COMMAND(&server, "SAVE");
    if (lost == LAPSE_STORE_DOWN) {
        pager = join_with(named);
        other->last = 1;
        expect_next(pager, LAPSE_STORE_UP, "0");
        leave(pager);
    }
    other->last = lost == LAPSE_STORE_UP;
    RUN_UNTIL(other->count == (lost == LAPSE_STORE_UP ? 2 : 3));
    other->checked = other->count;
    if (by_flush)
        COMMAND(&server, "FLUSHALL");
    else
        restart_from_snapshot();
    await_notice(other, LAPSE_STORE_RESET);
    expect_no_other_verdict(other);

    pager = join_with(named);
    expect_no_other_verdict(other);
    RUN_UNTIL(pager->count &&
              strcmp(pager->seen[pager->count - 1].key, other->seen[other->count - 1].key) == 0);
    const sighting *latest = nullptr;
    for (const sighting *seen = pager->seen; seen < pager->seen + pager->count; seen++)
        latest = strcmp(seen->key, "0") == 0 ? seen : latest;
    assert_true(latest && latest->kind == lost && latest->when + MS > other->seen[1].when);
}

static void a_named_watcher_is_told_of_an_up_that_a_flush_lost(void **)
{
    expect_lost_transition(LAPSE_STORE_UP, true);
}

static void a_named_watcher_is_told_of_a_down_that_a_snapshot_lost(void **)
{
    expect_lost_transition(LAPSE_STORE_DOWN, false);
}

static void a_watcher_sees_only_what_happens_after_it_joins(void **)
{
    member *early = join();
    beat(early, "before");
    expect_next(early, LAPSE_STORE_DOWN, "before");
    expect_no_other_verdict(join());
}

static void keys_are_bytes_and_never_script(void **)
{
    static char longest[LAPSE_MAX_KEY_SIZE + 1];
    const char *keys[] = {"'); redis.call('FLUSHALL') --", "{tag} %s\r\n+OK", "\xff\xfe", "0",
                          "+inf"};
    member *watcher = join();
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        beat(watcher, keys[i]);
        expect_next(watcher, LAPSE_STORE_DOWN, keys[i]);
    }
    lapse_beat beats[] = {{"", 0, .time = time_of(watcher)},
                          {longest, sizeof longest - 1, .time = time_of(watcher)},
                          {longest, sizeof longest, .time = time_of(watcher)}};
    assert_int_equal(lapse_store_beat_many(watcher->store, beats, COUNT_OF(beats)), 2);
    assert_int_equal(beats[0].result, LAPSE_EINVAL);
    assert_int_equal(beats[2].result, LAPSE_EKEYSIZE);
    assert_int_equal(expect_next(watcher, LAPSE_STORE_DOWN, "").size, LAPSE_MAX_KEY_SIZE);
}

static void an_expected_key_goes_down_unless_some_watcher_hears_it(void **)
{
    member *one = join(), *other = join();
    other->last = 1;
    uint64_t before = wall_time();
    assert_int_equal(lapse_store_expect(one->store, "0", 1, time_of(one), 0), 0);
    assert_int_equal(lapse_store_expect(one->store, "x", 1, time_of(one), 2 * TIMEOUT), 0);
    sighting down = expect_next(other, LAPSE_STORE_DOWN, "x");
    assert_int_equal(down.last_beat, LAPSE_NEVER);
    assert_true(down.when >= before + 2 * TIMEOUT);
    other->first = other->last;
    beat(other, "x");
    assert_int_equal(expect_next(other, LAPSE_STORE_UP, "x").last_beat, LAPSE_NEVER);
}

static void a_forgotten_key_leaves_nothing_behind_and_returns_as_new(void **)
{
    member *watcher = enlist((lapse_store_options){.forget_after = 50 * MS, .max_keys = 1000});
    assert_int_equal(beat_numbers(watcher, 0, 1100), 100);
    assert_int_equal(lapse_store_beat(watcher->store, "x", 1, time_of(watcher)), LAPSE_EFULL);
    assert_int_equal(beat_numbers(watcher, 0, 1000), 0);
    expect_numbers(watcher, LAPSE_STORE_DOWN, 0, 1000);
    RUN_UNTIL(stored_keys(&server) == 0);
    assert_int_equal(sum_over_shards(&server, "ZCARD", "down"), 16);
    beat(watcher, "7");
    expect_next(watcher, LAPSE_STORE_DOWN, "7");
}

static void dismiss(member *watcher)
{
    lapse_store_leave(watcher->store);
    await_notice(watcher, LAPSE_STORE_LEFT);
    kill_member(watcher);
}

static member *enlist_expecting(unsigned count)
{
    member *watcher = enlist((lapse_store_options){.forget_after = MS});
    for (unsigned i = 0; i < count; i++) {
        char key[16];
        size_t size = (size_t)sprintf(key, "%u", i);
        assert_int_equal(lapse_store_expect(watcher->store, key, size, time_of(watcher), 0), 0);
    }
    return watcher;
}

/* It takes a new watcher several requests to name so many keys to a shard. */
static void expected_keys_outlast_a_restart_and_leave_nothing_behind(void **)
{
    constexpr unsigned COUNT = 12000;
    member *watcher = enlist_expecting(COUNT);
    expect_numbers(watcher, LAPSE_STORE_DOWN, 0, COUNT);
    dismiss(watcher);

    watcher = enlist_expecting(COUNT);
    expect_no_other_verdict(watcher);
    RUN_UNTIL(stored_keys(&server) <= COUNT);
    assert_int_equal(stored_keys(&server), COUNT);
    retire(watcher, "7");
    expect_next(watcher, LAPSE_STORE_GONE, "7");
    dismiss(watcher);

    enlist_expecting(0);
    RUN_UNTIL(stored_keys(&server) == 0);
    assert_int_equal(sum_over_shards(&server, "HLEN", "state"), 3 * 16);
}

static void a_list_names_every_key_that_is_down_whoever_heard_it(void **)
{
    member *early = join();
    early->first = 6000, early->last = 6010;
    beat_numbers(early, 0, 6000);
    expect_numbers(early, LAPSE_STORE_DOWN, 0, 6000);
    member *late = join();
    lapse_store_list(late->store);
    await_notice(late, LAPSE_STORE_LISTED);
    assert_int_equal(late->count, 6000);
    expect_numbers(late, LAPSE_STORE_STILL_DOWN, 0, 6000);
}

static void a_watcher_that_leaves_hands_over_its_keys_and_their_last_beats(void **)
{
    member *stays = join(), *leaves = enlist((lapse_store_options){});
    beat(leaves, "a"); /* before it has so much as connected */
    lapse_store_leave(leaves->store);
    assert_int_equal(lapse_store_beat(leaves->store, "b", 1, time_of(leaves)), LAPSE_ESHUTDOWN);
    await_notice(leaves, LAPSE_STORE_LEFT);
    uint64_t left = wall_time();
    assert_true(expect_next(stays, LAPSE_STORE_DOWN, "a").last_beat < left + MS);
    assert_int_equal(leaves->count, 0);
    assert_int_equal(lapse_store_next(leaves->store), LAPSE_NEVER);
}

static void verdicts_wait_for_a_watcher_that_has_not_read_its_input(void **)
{
    member *one = join(), *slow = join();
    lapse_store_set_lagging(slow->store, true);
    beat(one, "0");
    assert_non_null(strstr(await_notice(one, LAPSE_STORE_BEHIND), "is late or lagging"));
    run_for(TIMEOUT);
    slow->last = 1;
    lapse_store_set_lagging(slow->store, false);
    expect_no_other_verdict(one);
}

static void monitors_with_different_names_share_nothing(void **)
{
    member *one = join(), *other = enlist((lapse_store_options){.name = "b", .timeout = 100 * MS});
    one->last = 1;
    beat(other, "0");
    expect_next(other, LAPSE_STORE_DOWN, "0");
    expect_no_other_verdict(one);
}

static void the_stream_is_bounded_and_a_watcher_that_falls_off_says_so(void **)
{
    constexpr unsigned KEYS = 70000;
    constexpr size_t LENGTH = 65536;
    constexpr size_t SLACK = 100;
    member *reader = join(), *sleeper = join();
    sleeper->paused = true;
    for (unsigned number = 0, count = 0; count < KEYS; number++) {
        char key[12];
        if (shard_of(key, (size_t)snprintf(key, sizeof key, "%u", number)) == 0)
            beat(reader, key), count++;
    }
    RUN_UNTIL(reader->count == KEYS);
    assert_int_equal(reader->notices[LAPSE_STORE_MISSED], 0);
    long long kept = sum_over_shards(&server, "XLEN", "events");
    assert_in_range(kept, LENGTH, LENGTH + SLACK);
    sleeper->paused = false;
    char message[64];
    snprintf(message, sizeof message, "transitions missed: %lld", KEYS - kept);
    assert_non_null(strstr(await_notice(sleeper, LAPSE_STORE_MISSED), message));
    RUN_UNTIL((long long)sleeper->count == kept);
    assert_string_equal(sleeper->seen[kept - 1].key, reader->seen[KEYS - 1].key);
}

/* Watchers of different releases must find a key in the same place. */
static void the_layout_is_that_of_version_2(void **)
{
    member *watcher = join();
    beat(watcher, "sensor-17");
    expect_next(watcher, LAPSE_STORE_DOWN, "sensor-17");
    assert_int_equal(COMMAND(&server, "DBSIZE"), 16 * 6);
    assert_int_equal(COMMAND(&server, "HSTRLEN lapse:default:{155}:keys sensor-17"), 17);
    redisReply *entries = redis_server_call(&server, "XRANGE lapse:default:{155}:events - +");
    assert_int_equal(entries->elements, 1);
    const char *fields[] = {"event", "down", "key", "sensor-17", "time", nullptr, "last"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i])
            assert_string_equal(entries->element[0]->element[1]->element[i]->str, fields[i]);
    freeReplyObject(entries);
}

/* Sends new keys to every shard, and returns once the store has them and all that was due before.
 */
static void await_due_beats(member *watcher, unsigned first)
{
    long long stored = stored_keys(&server);
    beat_numbers(watcher, first, first + 200);
    RUN_UNTIL(stored_keys(&server) == stored + 200);
}

static long long stored_beat(const char *key)
{
    return COMMAND(&server, "EVAL %s 0 %s",
                   "for _, due in ipairs(redis.call('KEYS', '*:due')) do "
                   "local score = redis.call('ZSCORE', due, ARGV[1]) "
                   "if score then return tonumber(score) end end",
                   key);
}

static void a_first_beat_is_not_held_whatever_the_watcher_has_read_of_the_key(void **)
{
    const lapse_store_options slow = {.timeout = 600000 * MS};
    member *other = join_with(slow);
    lapse_store_expect(other->store, "a", 1, time_of(other), MS);
    expect_next(other, LAPSE_STORE_DOWN, "a");
    await_due_beats(other, 0);

    member *watcher = join_with(slow);
    lapse_store_expect(watcher->store, "a", 1, time_of(watcher), 0);
    await_due_beats(watcher, 200);
    beat(other, "a");
    expect_next(watcher, LAPSE_STORE_UP, "a");
    long long before = stored_beat("a");
    run_for(TIMEOUT);
    beat(watcher, "a");
    await_due_beats(watcher, 400);
    assert_true(stored_beat("a") > before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLEET_TEST(every_watcher_sees_a_key_go_down_and_come_up),
        FLEET_TEST(a_key_stays_up_while_any_watcher_hears_it),
        FLEET_TEST(watchers_agree_on_every_transition_and_its_order),
        FLEET_TEST(frequent_beats_reach_the_server_about_four_times_per_timeout),
        FLEET_TEST(an_idle_monitor_writes_next_to_nothing),
        FLEET_TEST(a_verdict_that_is_unread_does_not_undo_a_retirement_and_a_new_expectation),
        FLEET_TEST(a_watcher_at_its_limit_of_keys_still_tells_of_each_gone),
        FLEET_TEST(any_watcher_describes_a_key_and_retires_it_for_all),
        FLEET_TEST(a_named_watcher_goes_on_where_it_stopped),
        FLEET_TEST(a_named_watcher_is_told_of_an_up_that_a_flush_lost),
        FLEET_TEST(a_named_watcher_is_told_of_a_down_that_a_snapshot_lost),
        FLEET_TEST(a_watcher_sees_only_what_happens_after_it_joins),
        FLEET_TEST(keys_are_bytes_and_never_script),
        FLEET_TEST(an_expected_key_goes_down_unless_some_watcher_hears_it),
        FLEET_TEST(a_forgotten_key_leaves_nothing_behind_and_returns_as_new),
        FLEET_TEST(expected_keys_outlast_a_restart_and_leave_nothing_behind),
        FLEET_TEST(a_list_names_every_key_that_is_down_whoever_heard_it),
        FLEET_TEST(a_watcher_that_leaves_hands_over_its_keys_and_their_last_beats),
        FLEET_TEST(verdicts_wait_for_a_watcher_that_has_not_read_its_input),
        FLEET_TEST(monitors_with_different_names_share_nothing),
        FLEET_TEST(the_stream_is_bounded_and_a_watcher_that_falls_off_says_so),
        FLEET_TEST(the_layout_is_that_of_version_2),
        FLEET_TEST(a_first_beat_is_not_held_whatever_the_watcher_has_read_of_the_key),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
