/* SPDX-License-Identifier: MIT */
/*
 * The rule, step by step. The test supplies both the watchers' clock and the server's, so each
 * verdict has exactly one right step. One table runs against the monitor's C and the store's Lua.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <lapse/store.h>

#include "support/redis_server.h"
#include "support/test.h"

constexpr uint64_t SECOND = 1'000'000'000;
constexpr uint64_t STEP = 4 * SECOND;     /* just under the stall limit */
constexpr uint64_t TIMEOUT = 41 * SECOND; /* rule 1 takes 11 steps, and rule 2 takes 21 */

/*
 * A story has a letter for each step, and the key goes down in the last one:
 *
 *   .  clear      ?  doubtful      _  deaf      w  input waits
 *   b  clear, and ends with a beat              e  clear, and then the key is expected
 */
static const struct {
    const char *name, *story;
} cases[] = {
    {"a timeout of clear time", "b..........."},
    {"a key that never beats", "e..........."},
    {"a beat starts the silence again", "b.........b..........."},
    {"so does one that is held", "bb..........."},
    {"and the first of an expected key", "e.........b..........."},
    {"doubt starts the row again", "b....?..........."},
    {"doubt before the beat is nothing", "b??b..........."},
    {"doubt alone takes two timeouts", "b?????????????????????"},
    {"so does doubt now and then", "b......?......?......."},
    {"and late doubt", "b..........??........."},
    {"and doubt of an expected key", "e?????????????????????"},
    {"deaf time starts the row again", "b.....___..........."},
    {"deaf time is no silence", "b??????????____???????????"},
    {"nor are several spells of it", "b........__........___....."},
    {"waiting starts nothing again", "b.ww.ww.ww.."},
    {"waiting puts a verdict off", "b........wwwww."},
    {"a beat that waited is in time", "b........wwwwwb..........."},
    {"waiting does not end doubt's row", "b..?wwwwwwwwww."},
};

typedef struct {
    lapse_store *store;
    bool paused;
} watcher;

static redis_server server;
static redisContext *control;
static watcher watchers[2]; /* stories are told to the second */
static char monitor_name[16];
static uint64_t now;

static void call(const char *command)
{
    redisReply *reply = redisCommand(control, command);
    assert_int_not_equal(reply->type, REDIS_REPLY_ERROR);
    freeReplyObject(reply);
}

/* Polls until the watcher has nothing to say or to hear. The second PING follows all that it sent.
 */
static void settle(const watcher *self)
{
    for (int quiet = 0; self->store && !self->paused && quiet < 2;) {
        lapse_store_event events[8];
        bool done = lapse_store_poll(self->store, now += 1000, events, 8, &(size_t){});
        call("PING"), call("PING");
        struct pollfd ready = {lapse_store_fd(self->store), POLLIN, 0};
        bool is_quiet = done && lapse_store_next(self->store) > now + 1000 && !poll(&ready, 1, 0);
        quiet = is_quiet ? quiet + 1 : 0;
    }
}

static void start_watcher(watcher *self, const char *name)
{
    lapse_store_options options = {sizeof options, server.url, .name = monitor_name,
                                   .timeout = TIMEOUT, .watcher_name = name};
    lapse_store_free(self->store);
    *self = (watcher){lapse_store_new(&options, now, nullptr), false};
    for (lapse_store_event event = {}; event.kind != LAPSE_STORE_JOINED;)
        lapse_store_poll(self->store, now += 10, &event, 1, &(size_t){});
    settle(self);
}

static void start_monitor(size_t watcher_count)
{
    static int serial;
    snprintf(monitor_name, sizeof monitor_name, "%d", ++serial);
    lapse_store_free(watchers[0].store);
    watchers[0] = (watcher){};
    for (size_t i = 2 - watcher_count; i < 2; i++)
        start_watcher(&watchers[i], i ? "second" : "first");
}

static void move_time(uint64_t length)
{
    redis_server_stop_clocks((long long)((now += length) / 1000));
}

static void give(const watcher *self, const char *key)
{
    assert_int_equal(lapse_store_beat(self->store, key, strlen(key), now), 0);
}

/* Returns how many keys are down. Besides the letters above, `p` is a pause of the watcher. */
static size_t store_step(char letter)
{
    watcher *hero = &watchers[1];
    move_time(STEP);
    hero->paused = letter == 'p';
    lapse_store_set_lagging(hero->store, letter == '?');
    lapse_store_set_waiting(hero->store, letter == 'w');
    if (letter == 'b')
        give(hero, "key");
    if (letter == 'e')
        assert_int_equal(lapse_store_expect(hero->store, "key", 3, now, 0), 0);
    settle(hero), settle(&watchers[0]);
    return lapse_store_count(watchers[watchers[0].store ? 0 : 1].store, nullptr).down;
}

static void tell_store(const char *name, const char *story)
{
    for (const char *step = story; *step; step++) {
        /* The store refuses all calls within a spell of deaf time, and takes those that end it. */
        bool refuses = step[0] == '_' && step[1] == '_';
        call(refuses ? "ACL SETUSER default -evalsha" : "ACL SETUSER default +evalsha");
        if (store_step(*step) != !step[1])
            fail_msg("%s: the store is wrong at step %d", name, (int)(step - story));
    }
}

static void the_monitor_follows_the_table(void **)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        lapse_monitor_options options = {
            .size = sizeof options, .timeout = TIMEOUT, .forgive_late = true};
        lapse_monitor *monitor = lapse_monitor_new(&options, 0);
        lapse_tick time = 0;
        for (const char *step = cases[i].story; *step; step++) {
            lapse_monitor_set_hearing(monitor,
                                      *step == '?'   ? LAPSE_TIME_DOUBTFUL
                                      : *step == '_' ? LAPSE_TIME_DEAF
                                                     : LAPSE_TIME_CLEAR,
                                      time);
            time += STEP;
            if (*step == 'b')
                lapse_monitor_beat(monitor, "key", 3, time, 0);
            if (*step == 'e')
                lapse_monitor_expect(monitor, "key", 3, time, 0);
            lapse_transition transitions[8];
            if (*step != 'w')
                lapse_monitor_poll(monitor, time, transitions, COUNT_OF(transitions), &(size_t){});
            if (lapse_monitor_count(monitor)->down != !step[1])
                fail_msg("%s: the monitor is wrong at step %d", cases[i].name,
                         (int)(step - cases[i].story));
        }
        lapse_monitor_free(monitor);
    }
}

static void the_store_follows_the_table_with_one_watcher_or_two(void **)
{
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        start_monitor(1 + i % 2);
        tell_store(cases[i / 2].name, cases[i / 2].story);
    }
}

static void an_endless_flood_keeps_the_bound_and_is_no_doubtful_time(void **)
{
    start_monitor(2);
    tell_store("flood", "bwwwwwwwwwwwwwwwwwwwww");
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(lapse_store_count(watchers[i].store, nullptr).doubtful, 0);
}

/* The store has only the first beat. The verdict may be a quarter of a timeout later than its own.
 */
static void a_beat_that_a_paused_watcher_holds_has_its_two_timeouts(void **)
{
    start_monitor(2);
    tell_store("held", "b.bpppppppppppppppppppppp");
}

static void no_beat_is_held_for_over_a_quarter_of_the_timeout(void **)
{
    start_monitor(1);
    for (uint64_t gap = 0; gap < TIMEOUT; gap += 2 * SECOND) {
        move_time(gap);
        give(&watchers[1], "sensor-17");
        uint64_t given = now;
        settle(&watchers[1]);
        move_time(TIMEOUT / 4);
        settle(&watchers[1]);
        redisReply *score =
            redisCommand(control, "ZSCORE lapse:%s:{155}:due sensor-17", monitor_name);
        assert_true(strtod(score->str, nullptr) * 1e6 > (double)(given - SECOND));
        freeReplyObject(score);
    }
}

static void give_new_keys(const watcher *self, unsigned count)
{
    static unsigned number;
    for (char key[16]; count > 0; count--) {
        snprintf(key, sizeof key, "%u", number++);
        give(self, key);
    }
}

/* The key's beat was waiting before its deadline, and is read after it, behind two bursts. */
static void no_time_is_reported_while_a_beat_that_waited_is_still_held(void **)
{
    watcher *hero = &watchers[1];
    start_monitor(1);
    for (const char *step = "b........wwww"; *step; step++)
        store_step(*step);
    for (int burst = 0; burst < 2; burst++) {
        give_new_keys(hero, 30000);
        lapse_store_poll(hero->store, now += 1000, &(lapse_store_event){}, 1, &(size_t){});
        now += 1000;
    }
    give(hero, "key");
    store_step('.'), store_step('.');
    assert_int_equal(lapse_store_count(hero->store, nullptr).downs, 0);
}

/* The first watcher hears a new key once. Returns how many steps its verdict takes. */
static int steps_to_verdict(char letter)
{
    size_t before = store_step(letter);
    give_new_keys(&watchers[0], 1);
    settle(&watchers[0]);
    int steps = 1;
    while (store_step(letter) == before)
        assert_true(++steps < 100);
    return steps;
}

static void pause_for_two_timeouts(void)
{
    start_monitor(2);
    for (int step = 0; step < 21; step++)
        store_step('p');
}

static void a_pause_is_doubtful_time_until_it_ends(void **)
{
    pause_for_two_timeouts();
    assert_int_equal(steps_to_verdict('p'), 21);
    assert_int_equal(steps_to_verdict('.'), 11);
}

static void a_watcher_that_never_returns_is_missed_for_five_minutes(void **)
{
    pause_for_two_timeouts();
    assert_int_equal(steps_to_verdict('p'), 21);
    assert_int_equal(steps_to_verdict('p'), 21);
    for (int step = 0; step < 12; step++)
        store_step('p');
    assert_int_equal(steps_to_verdict('p'), 11);
}

static void a_watcher_of_its_name_takes_the_place_of_one_that_is_missed(void **)
{
    pause_for_two_timeouts();
    assert_int_equal(steps_to_verdict('p'), 21);
    start_watcher(&watchers[1], "second");
    assert_int_equal(steps_to_verdict('.'), 11);
}

static int start_server(void **)
{
    now = 1'800'000'000 * SECOND;
    move_time(0);
    server = redis_server_start(nullptr);
    control = redis_server_connect(&server);
    return 0;
}

static int stop_server(void **)
{
    lapse_store_free(watchers[0].store), lapse_store_free(watchers[1].store);
    redisFree(control);
    redis_server_stop(&server);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_monitor_follows_the_table),
        cmocka_unit_test(the_store_follows_the_table_with_one_watcher_or_two),
        cmocka_unit_test(an_endless_flood_keeps_the_bound_and_is_no_doubtful_time),
        cmocka_unit_test(a_beat_that_a_paused_watcher_holds_has_its_two_timeouts),
        cmocka_unit_test(no_beat_is_held_for_over_a_quarter_of_the_timeout),
        cmocka_unit_test(no_time_is_reported_while_a_beat_that_waited_is_still_held),
        cmocka_unit_test(a_pause_is_doubtful_time_until_it_ends),
        cmocka_unit_test(a_watcher_that_never_returns_is_missed_for_five_minutes),
        cmocka_unit_test(a_watcher_of_its_name_takes_the_place_of_one_that_is_missed),
    };
    return cmocka_run_group_tests(tests, start_server, stop_server);
}
