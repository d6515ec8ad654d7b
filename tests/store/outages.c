/* SPDX-License-Identifier: MIT */
/* Watchers die and pause; so does the server, which may come back empty or as its replica. */
#include "fleet.h"

#include <signal.h>
#include <string.h>

/* Each has living keys of its own, which the other knows nothing of. */
static void start_pair(member **one, member **other)
{
    *one = join(), *other = join();
    (*one)->last = (*other)->first = 100;
    (*other)->last = 200;
    RUN_UNTIL(stored_keys(&server) == 200);
}

static void a_killed_watcher_causes_no_false_down(void **)
{
    member *survivor, *victim;
    start_pair(&survivor, &victim);
    lapse_store_set_lagging(victim->store, true); /* so that no verdict comes before the kill */
    beat(survivor, "late");
    run_for(TIMEOUT / 2);
    beat(victim, "late"); /* it never passes this on */
    kill_member(victim);
    COMMAND(&server, "PING"); /* its last requests have run by now */
    uint64_t killed = wall_time();
    /* Half of its keys find their way to the other watcher. */
    survivor->last = 150;
    RUN_UNTIL(survivor->count == 51);
    for (const sighting *seen = survivor->seen; seen < survivor->seen + 51; seen++) {
        assert_true(strcmp(seen->key, "late") == 0 || strcmp(seen->key, "150") >= 0);
        /* The victim ran last up to a round before it was killed. */
        assert_true(seen->polled >= victim->ran + TIMEOUT);
        assert_true(seen->when <= killed + TIMEOUT + TIMEOUT / 16);
    }
    survivor->checked = 51;
    expect_no_other_verdict(survivor);
}

static void living_keys_stay_up_when_all_the_watchers_were_away(void **)
{
    member *one, *other;
    start_pair(&one, &other);
    kill_member(one), kill_member(other);
    run_for(3 * TIMEOUT);
    uint64_t returned = wall_time();
    member *fresh = enlist((lapse_store_options){});
    fresh->last = 199;
    assert_true(expect_next(fresh, LAPSE_STORE_DOWN, "199").polled >= returned + TIMEOUT);
    expect_no_other_verdict(fresh);
}

static void a_pause_of_the_only_watcher_is_no_silence(void **)
{
    member *watcher = join();
    watcher->last = 100;
    RUN_UNTIL(stored_keys(&server) == 100);
    watcher->paused = true;
    run_for(3 * TIMEOUT);
    watcher->paused = false;
    watcher->last = 0;
    uint64_t returned = wall_time();
    expect_numbers(watcher, LAPSE_STORE_DOWN, 0, 100);
    assert_true(watcher->seen[0].polled >= returned + TIMEOUT);
}

static void repeated_pauses_cannot_hide_a_dead_key(void **)
{
    member *watcher = join();
    watcher->last = 100;
    beat(watcher, "dead");
    while (watcher->count == 0) {
        run_for(TIMEOUT / 4);
        watcher->paused = true;
        run_for(TIMEOUT / 2);
        watcher->paused = false;
    }
    expect_next(watcher, LAPSE_STORE_DOWN, "dead");
    assert_int_equal(watcher->count, 1);
}

static void a_watcher_that_was_given_up_brings_up_only_what_it_still_hears(void **)
{
    member *one, *sleeper;
    start_pair(&one, &sleeper);
    sleeper->paused = true;
    expect_numbers(one, LAPSE_STORE_DOWN, 100, 200);
    sleeper->paused = false;
    sleeper->last = 150;
    expect_numbers(one, LAPSE_STORE_UP, 100, 150);
    expect_no_other_verdict(one);
    expect_same_history(one, sleeper);
}

static void nobody_is_declared_down_while_the_server_is_paused(void **)
{
    member *one, *other;
    start_pair(&one, &other);
    kill(server.process.pid, SIGSTOP);
    beat(one, "dead");
    assert_non_null(strstr(await_notice(one, LAPSE_STORE_AWAY), "it does not answer"));
    run_for(3 * TIMEOUT);
    assert_int_equal(one->count + other->count, 0);
    /* The first one back must not take the other for dead. */
    uint64_t returned = wall_time();
    kill(server.process.pid, SIGCONT);
    await_notice(one, LAPSE_STORE_JOINED);
    assert_true(expect_next(other, LAPSE_STORE_DOWN, "dead").polled >= returned + TIMEOUT);
    expect_no_other_verdict(other);
    assert_int_equal(one->notices[LAPSE_STORE_RESET], 0);
}

static void a_server_that_returns_empty_is_told_everything_again(void **)
{
    member *one, *other;
    start_pair(&one, &other);
    beat(one, "stays down"), beat(one, "recovers");
    RUN_UNTIL(one->count == 2 && other->count == 2);
    one->checked = other->checked = 2;

    redis_server_kill(&server);
    await_notice(one, LAPSE_STORE_AWAY);
    beat(other, "200"); /* this one comes and goes while the server is away */
    run_for(2 * TIMEOUT);
    redis_server_restart(&server, nullptr);
    await_notice(one, LAPSE_STORE_RESET);
    expect_next(one, LAPSE_STORE_DOWN, "200");
    expect_no_other_verdict(one);
    beat(other, "recovers");
    expect_next(one, LAPSE_STORE_UP, "recovers");
    expect_same_history(one, other);
}

static void a_key_that_recovers_while_the_data_is_lost_comes_up_once(void **)
{
    member *one = join(), *other = join();
    beat(one, "0");
    sighting down = expect_next(one, LAPSE_STORE_DOWN, "0");
    expect_same_history(one, other);
    one->paused = true;
    COMMAND(&server, "FLUSHALL");
    other->last = 1; /* to this watcher, and to the server now, it is a new key */
    RUN_UNTIL(stored_keys(&server) == 1);
    one->paused = false;
    assert_int_equal(expect_next(one, LAPSE_STORE_UP, "0").last_beat, down.last_beat);
    expect_no_other_verdict(one);
    expect_same_history(one, other);
}

static void a_server_that_returns_with_its_data_loses_nothing(void **)
{
    const char *const *durable = ARGUMENTS("--appendonly", "yes", "--appendfsync", "always");
    redis_server_kill(&server);
    redis_server_restart(&server, durable);
    member *one, *other;
    start_pair(&one, &other);
    redis_server_kill(&server);
    other->last = 190;
    run_for(2 * TIMEOUT);
    redis_server_restart(&server, durable);
    expect_numbers(one, LAPSE_STORE_DOWN, 190, 200);
    expect_no_other_verdict(one);
    assert_int_equal(one->notices[LAPSE_STORE_RESET], 0);
}

static void transitions_come_once_across_broken_connections_and_lost_scripts(void **)
{
    member *one = join(), *other = join();
    for (unsigned i = 0; i < 40; i++) {
        beat_numbers(i % 2 ? one : other, 10 * i, 10 * i + 10);
        run_round();
        COMMAND(&server, i % 3 ? "CLIENT KILL TYPE normal" : "SCRIPT FLUSH");
        run_for(TIMEOUT / 8);
    }
    expect_numbers(one, LAPSE_STORE_DOWN, 0, 400);
    expect_numbers(other, LAPSE_STORE_DOWN, 0, 400);
    expect_no_other_verdict(one);
    assert_int_equal(sum_over_shards(&server, "XLEN", "events"), 401);
}

static void a_failover_that_loses_the_latest_writes_repeats_and_invents_nothing(void **)
{
    redis_server replica = redis_server_start(nullptr);
    COMMAND(&server, "CONFIG SET repl-diskless-sync-delay 0");
    COMMAND(&replica, "REPLICAOF 127.0.0.1 %d", server.port.number);
    member *one, *other;
    start_pair(&one, &other);
    RUN_UNTIL(redis_server_info(&replica, "slave_repl_offset") > 1 &&
              redis_server_info(&replica, "master_sync_in_progress") == 0 &&
              stored_keys(&replica) == 200);
    COMMAND(&replica, "REPLICAOF NO ONE");

    /* The replica learns neither that these die, nor that those move and more arrive. */
    one->first = 10;
    expect_numbers(one, LAPSE_STORE_DOWN, 0, 10);
    one->last = 150, other->first = 150, other->last = 250;
    RUN_UNTIL(stored_keys(&server) == 250);

    redis_server_kill(&server);
    COMMAND(&replica, "CONFIG SET port %d", server.port.number);
    await_notice(one, LAPSE_STORE_RESET);
    expect_no_other_verdict(one);
    other->last = 240;
    expect_numbers(one, LAPSE_STORE_DOWN, 240, 250);
    one->first = 5;
    expect_numbers(one, LAPSE_STORE_UP, 5, 10);
    redis_server_stop(&replica);
}

static void a_server_that_cannot_write_is_away_until_it_can(void **)
{
    const struct {
        const char *begin, *end, *message;
    } troubles[] = {
        {"REPLICAOF 127.0.0.1 %d", "REPLICAOF NO ONE", "READONLY"},
        {"CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "OOM"},
        {"CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0", "NOREPLICAS"},
    };
    member *one, *other;
    start_pair(&one, &other);
    for (size_t i = 0; i < COUNT_OF(troubles); i++) {
        RUN_UNTIL(!one->away);
        one->notices[LAPSE_STORE_AWAY] = 0;
        COMMAND(&server, troubles[i].begin, server.bus.number); /* a port that nobody answers */
        assert_non_null(strstr(await_notice(one, LAPSE_STORE_AWAY), troubles[i].message));
        run_for(TIMEOUT);
        COMMAND(&server, troubles[i].end);
    }
    expect_no_other_verdict(one);
}

static void a_shard_that_lacks_a_part_is_rebuilt(void **)
{
    member *one, *other;
    start_pair(&one, &other);
    assert_int_equal(sum_over_shards(&server, "DEL", "keys"), 16);
    await_notice(one, LAPSE_STORE_RESET);
    other->last = 190;
    expect_numbers(one, LAPSE_STORE_DOWN, 190, 200);
    expect_no_other_verdict(one);
}

/* The third hears every key. The others never let a row of clear time begin. */
static void no_sick_watcher_silences_the_others(void **)
{
    member *well = join(), *stalling[] = {join_with((lapse_store_options){.watcher_name = "sick"}),
                                          join_with((lapse_store_options){.watcher_name = "sick"})};
    well->last = 120;
    RUN_UNTIL(stored_keys(&server) == 120);
    well->last = 100;
    for (size_t turn = 0; well->count < 20; turn++) {
        assert_true(turn < 100);
        stalling[turn % 2]->paused = true;
        stalling[1 - turn % 2]->paused = false;
        member *crashing = enlist((lapse_store_options){.watcher_name = "sick"});
        lapse_store_set_lagging(crashing->store, true);
        run_for(TIMEOUT / 2);
        kill_member(crashing);
    }
    expect_numbers(well, LAPSE_STORE_DOWN, 100, 120);
    assert_non_null(strstr(well->messages[LAPSE_STORE_BEHIND], "verdicts wait: "));
    assert_true(lapse_store_count(well->store, nullptr).doubtful > 0);
}

static void a_graceful_restart_that_costs_a_beat_accuses_nobody(void **)
{
    const lapse_store_options slow = {.timeout = 2000 * MS};
    member *stays = join_with(slow), *leaves = join_with(slow);
    beat_numbers(leaves, 0, 200);
    run_for(1000 * MS);
    lapse_store_leave(leaves->store);
    await_notice(leaves, LAPSE_STORE_LEFT);
    run_for(300 * MS);
    member *returns = join_with(slow);
    assert_non_null(strstr(await_notice(stays, LAPSE_STORE_BEHIND), "went away"));
    run_for(900 * MS);
    returns->last = 200;
    expect_no_other_verdict(stays);
}

static void a_key_that_came_up_and_died_since_a_snapshot_ends_down(void **)
{
    member *watcher = join();
    beat(watcher, "a");
    expect_next(watcher, LAPSE_STORE_DOWN, "a");
    COMMAND(&server, "SAVE");
    watcher->last = 1; /* a living key, so that shards write */
    beat(watcher, "a");
    sighting up = expect_next(watcher, LAPSE_STORE_UP, "a");
    redis_server_kill(&server);
    beat(watcher, "a"); /* stale by the time that it arrives */
    run_for(3 * TIMEOUT);
    redis_server_restart(&server, nullptr);
    assert_true(expect_next(watcher, LAPSE_STORE_DOWN, "a").last_beat + MS >= up.when);
    assert_true(watcher->notices[LAPSE_STORE_RESET] > 0);
    expect_no_other_verdict(watcher);
}

static void a_loss_of_data_undoes_no_retirement_and_no_later_expectation(void **)
{
    member *one = join(), *other = join();
    beat(one, "dead");
    expect_next(one, LAPSE_STORE_DOWN, "dead");
    other->last = 1; /* the living key "0" */
    run_for(TIMEOUT);
    COMMAND(&server, "SAVE");
    other->last = 0;
    other->paused = true; /* so it still knows "0" when the store comes back */
    run_for(TIMEOUT / 8);
    static const char *const retired[] = {"0", "dead", "wanted"};
    for (size_t i = 0; i < COUNT_OF(retired); i++)
        retire(one, retired[i]);
    expect_next(one, LAPSE_STORE_GONE, "dead");
    expect_no_other_verdict(one);

    redis_server_kill(&server);
    lapse_store_expect(other->store, "wanted", 6, time_of(other), 3 * TIMEOUT);
    other->paused = false;
    redis_server_restart(&server, nullptr);
    expect_next(one, LAPSE_STORE_DOWN, "wanted");
    expect_no_other_verdict(one);
    assert_int_equal(sum_over_shards(&server, "ZCARD", "down"), 16 + 3); /* with two markers */
}

static void whoever_read_of_a_retirement_repeats_it_however_late(void **)
{
    member *retirer = join(), *reader = join();
    retirer->last = 1; /* the living key "0" */
    run_for(TIMEOUT);
    COMMAND(&server, "SAVE");
    retirer->last = 0;
    retire(retirer, "0");
    expect_no_other_verdict(retirer);
    expect_same_history(retirer, reader);
    reader->checked = reader->count;
    kill_member(retirer);
    reader->paused = true;
    restart_from_snapshot();
    member *stranger = join();
    expect_next(stranger, LAPSE_STORE_DOWN, "0");
    reader->paused = false;
    RUN_UNTIL(stranger->seen[stranger->count - 1].kind == LAPSE_STORE_GONE);
}

static void a_watcher_that_missed_a_gone_is_told_after_a_flush(void **)
{
    member *one = join(), *other = join();
    beat(one, "a");
    expect_next(one, LAPSE_STORE_DOWN, "a");
    expect_next(other, LAPSE_STORE_DOWN, "a");
    other->paused = true;
    retire(one, "a");
    expect_next(one, LAPSE_STORE_GONE, "a");
    COMMAND(&server, "FLUSHALL");
    other->paused = false;
    expect_next(other, LAPSE_STORE_GONE, "a");
    expect_no_other_verdict(other);
}

static void a_key_that_is_expected_after_its_retirement_goes_down_despite_a_loss(void **)
{
    member *one = join(), *other = join();
    beat(one, "ours");
    expect_next(one, LAPSE_STORE_DOWN, "ours");
    retire(one, "theirs");
    run_for(TIMEOUT);
    lapse_store_expect(other->store, "theirs", 6, time_of(other), 20 * TIMEOUT);
    RUN_UNTIL(lapse_store_count(one->store, nullptr).expected == 1);
    kill_member(other);
    COMMAND(&server, "SAVE");
    retire(one, "ours");
    expect_next(one, LAPSE_STORE_GONE, "ours");
    run_for(TIMEOUT / 8);
    lapse_store_expect(one->store, "ours", 4, time_of(one), TIMEOUT);
    restart_from_snapshot();
    RUN_UNTIL(strcmp(one->seen[one->count - 1].key, "theirs") == 0);
    assert_int_equal(one->seen[one->count - 2].kind, LAPSE_STORE_DOWN);
    assert_string_equal(one->seen[one->count - 2].key, "ours");
}

static void a_lost_up_is_taken_back_by_a_watcher_that_never_saw_it(void **)
{
    member *old = join();
    beat(old, "a");
    expect_next(old, LAPSE_STORE_DOWN, "a");
    run_for(TIMEOUT);
    COMMAND(&server, "SAVE");
    beat(old, "a");
    expect_next(old, LAPSE_STORE_UP, "a");
    redis_server_kill(&server);
    kill_member(old);
    member *fresh = enlist((lapse_store_options){});
    beat(fresh, "a"); /* stale by the time that it arrives */
    run_for(3 * TIMEOUT);
    redis_server_restart(&server, nullptr);
    expect_next(fresh, LAPSE_STORE_UP, "a");
    expect_next(fresh, LAPSE_STORE_DOWN, "a");
    expect_no_other_verdict(fresh);
}

static void a_loss_that_is_noticed_late_does_not_start_silences_again_then(void **)
{
    const lapse_store_options slow = {.timeout = 1000 * MS};
    member *sleeper = join_with(slow);
    COMMAND(&server, "SAVE");
    beat(sleeper, "a");
    run_for(500 * MS);
    sleeper->paused = true;
    redis_server_kill(&server);
    run_for(500 * MS);
    redis_server_restart(&server, nullptr);
    member *fresh = join_with(slow);
    fresh->last = 200; /* in every shard, so that its clock runs */
    run_for(2500 * MS);
    sleeper->paused = false;
    uint64_t woke = wall_time();
    assert_true(expect_next(fresh, LAPSE_STORE_DOWN, "a").polled < woke + slow.timeout);
}

static void steps_of_the_clock_add_nothing_to_a_silence(void **)
{
    redis_server_kill(&server);
    redis_server_shift_clocks(0);
    redis_server_restart(&server, nullptr);
    const lapse_store_options slow = {.timeout = 1000 * MS};
    member *watcher = join_with(slow);
    uint64_t died = wall_time();
    beat(watcher, "a");
    for (long hours = 1; hours <= 5; hours++) {
        run_for(300 * MS);
        redis_server_shift_clocks(3600 * hours);
    }
    assert_true(expect_next(watcher, LAPSE_STORE_DOWN, "a").polled > died + 2 * slow.timeout);
    redis_server_shift_clocks(0);
}

static void a_step_of_the_clock_does_not_cut_short_the_doubt_that_a_watcher_left(void **)
{
    redis_server_kill(&server);
    redis_server_shift_clocks(0);
    redis_server_restart(&server, nullptr);
    const lapse_store_options slow = {.timeout = 1000 * MS};
    member *stays = join_with(slow), *leaves = join_with(slow);
    uint64_t died = wall_time();
    beat(stays, "a");
    run_for(100 * MS);
    lapse_store_leave(leaves->store);
    await_notice(leaves, LAPSE_STORE_LEFT);
    redis_server_shift_clocks(3600);
    assert_true(expect_next(stays, LAPSE_STORE_DOWN, "a").polled > died + 2 * slow.timeout);
    redis_server_shift_clocks(0);
}

static void after_a_loss_one_that_was_dropped_does_not_stand_in_for_one_that_died(void **)
{
    const lapse_store_options slow = {.timeout = 1000 * MS};
    member *stays = join_with(slow), *sleeps = join_with(slow);
    stays->last = 200; /* in every shard, so that each drops the sleeper */
    run_for(200 * MS);
    sleeps->paused = true;
    member *dies = join_with(slow);
    run_for(2500 * MS);
    beat(stays, "a");
    run_for(100 * MS);
    kill_member(dies);
    uint64_t lost = wall_time();
    COMMAND(&server, "FLUSHALL");
    sleeps->paused = false;
    assert_true(expect_next(stays, LAPSE_STORE_DOWN, "a").polled > lost + 2 * slow.timeout);
}

static void a_clock_that_runs_an_hour_fast_for_a_while_changes_no_verdict(void **)
{
    redis_server_kill(&server);
    redis_server_shift_clocks(0);
    redis_server_restart(&server, nullptr);
    member *one, *other;
    start_pair(&one, &other);
    redis_server_shift_clocks(3600);
    run_for(3 * TIMEOUT);
    redis_server_shift_clocks(0);
    run_for(TIMEOUT);
    other->last = 190;
    uint64_t died = wall_time();
    expect_numbers(one, LAPSE_STORE_DOWN, 190, 200);
    assert_in_range(one->seen[0].last_beat, died - 60000 * MS, died + TIMEOUT);
    COMMAND(&server, "FLUSHALL");
    expect_no_other_verdict(one);
    expect_no_other_verdict(join());
}

static void flushes_that_leave_a_timeout_between_them_hide_no_dead_key(void **)
{
    member *one, *other;
    start_pair(&one, &other);
    beat(one, "dead");
    for (int flushes = 0; other->count == 0; flushes++) {
        assert_true(flushes < 50);
        COMMAND(&server, "FLUSHALL");
        run_for(TIMEOUT * 7 / 4);
    }
    expect_next(other, LAPSE_STORE_DOWN, "dead");
}

static void a_full_server_that_has_keys_to_forget_accuses_nobody(void **)
{
    const lapse_store_options forgetful = {.forget_after = 3 * TIMEOUT};
    member *one = join_with(forgetful), *other = join_with(forgetful);
    one->last = 100;
    unsigned key = 100;
    for (uint64_t end = wall_time() + 4 * TIMEOUT; wall_time() < end; run_for(MS), key += 10)
        beat_numbers(other, key, key + 10);
    expect_numbers(one, LAPSE_STORE_DOWN, 100, key);
    COMMAND(&server, "CONFIG SET maxmemory 1");
    run_for(4 * TIMEOUT);
    COMMAND(&server, "CONFIG SET maxmemory 0");
    expect_no_other_verdict(one);
}

/* It takes the store many timeouts to take in the beats of one round. */
static void a_store_that_cannot_keep_up_accuses_nobody(void **)
{
    member *other = join(), *busy = join();
    busy->last = 100000;
    beat(other, "dead");
    expect_next(other, LAPSE_STORE_DOWN, "dead");
    run_for(10 * TIMEOUT);
    assert_int_equal(other->count, 1);
}

static void a_watcher_that_is_back_is_not_said_to_be_gone(void **)
{
    const lapse_store_options named = {.watcher_name = "w0"};
    member *stays = join(), *killed = join_with(named);
    const char *message = stays->messages[LAPSE_STORE_BEHIND];
    stays->last = 100;
    RUN_UNTIL(stored_keys(&server) == 100);
    kill_member(killed);
    RUN_UNTIL(strstr(message, "w0") && !strstr(message, "late") && !strstr(message, "input"));
    /* It may be told at any time up to a timeout after the return, so it is in the past tense. */
    assert_non_null(strstr(message, "w0 went away"));
    member *returns = join_with(named);
    expect_no_other_verdict(returns);
    assert_null(strstr(returns->messages[LAPSE_STORE_BEHIND], "has gone"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLEET_TEST(a_killed_watcher_causes_no_false_down),
        FLEET_TEST(living_keys_stay_up_when_all_the_watchers_were_away),
        FLEET_TEST(a_pause_of_the_only_watcher_is_no_silence),
        FLEET_TEST(repeated_pauses_cannot_hide_a_dead_key),
        FLEET_TEST(a_watcher_that_was_given_up_brings_up_only_what_it_still_hears),
        FLEET_TEST(nobody_is_declared_down_while_the_server_is_paused),
        FLEET_TEST(a_server_that_returns_empty_is_told_everything_again),
        FLEET_TEST(a_key_that_recovers_while_the_data_is_lost_comes_up_once),
        FLEET_TEST(a_server_that_returns_with_its_data_loses_nothing),
        FLEET_TEST(transitions_come_once_across_broken_connections_and_lost_scripts),
        FLEET_TEST(a_failover_that_loses_the_latest_writes_repeats_and_invents_nothing),
        FLEET_TEST(a_server_that_cannot_write_is_away_until_it_can),
        FLEET_TEST(a_shard_that_lacks_a_part_is_rebuilt),
        FLEET_TEST(no_sick_watcher_silences_the_others),
        FLEET_TEST(a_graceful_restart_that_costs_a_beat_accuses_nobody),
        FLEET_TEST(a_key_that_came_up_and_died_since_a_snapshot_ends_down),
        FLEET_TEST(steps_of_the_clock_add_nothing_to_a_silence),
        FLEET_TEST(a_step_of_the_clock_does_not_cut_short_the_doubt_that_a_watcher_left),
        FLEET_TEST(after_a_loss_one_that_was_dropped_does_not_stand_in_for_one_that_died),
        FLEET_TEST(a_loss_of_data_undoes_no_retirement_and_no_later_expectation),
        FLEET_TEST(whoever_read_of_a_retirement_repeats_it_however_late),
        FLEET_TEST(a_watcher_that_missed_a_gone_is_told_after_a_flush),
        FLEET_TEST(a_key_that_is_expected_after_its_retirement_goes_down_despite_a_loss),
        FLEET_TEST(a_lost_up_is_taken_back_by_a_watcher_that_never_saw_it),
        FLEET_TEST(a_loss_that_is_noticed_late_does_not_start_silences_again_then),
        FLEET_TEST(a_clock_that_runs_an_hour_fast_for_a_while_changes_no_verdict),
        FLEET_TEST(flushes_that_leave_a_timeout_between_them_hide_no_dead_key),
        FLEET_TEST(a_full_server_that_has_keys_to_forget_accuses_nobody),
        FLEET_TEST(a_store_that_cannot_keep_up_accuses_nobody),

        FLEET_TEST(a_watcher_that_is_back_is_not_said_to_be_gone),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
