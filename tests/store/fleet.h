/* SPDX-License-Identifier: MIT */
/*
 * Watchers in this process, each on a clock of its own, around a real server. They run only inside
 * run_round, which first beats their living keys: so however slow the machine is, such a key is
 * never silent. To show that something does not happen, a test waits for a verdict that is due
 * later.
 */
#ifndef TESTS_STORE_FLEET_H
#define TESTS_STORE_FLEET_H

#include <lapse/store.h>

#include "support/redis_server.h"
#include "support/test.h"

constexpr uint64_t MS = 1'000'000;
constexpr uint64_t TIMEOUT = 200 * MS;

typedef struct {
    lapse_store_event_kind kind;
    char key[32]; /* its start */
    size_t size;
    uint64_t when, last_beat;
    uint64_t polled; /* by the wall clock */
} sighting;

typedef struct {
    lapse_store *store;
    uint64_t skew;
    bool paused;           /* neither beats nor polls */
    bool away;             /* by its latest notice */
    uint64_t ran;          /* when it was last polled, by the wall clock */
    unsigned first, last;  /* the living keys: the numbers from `first` up to `last` */
    sighting *seen;        /* every event about a key */
    size_t count, checked; /* expect_next has looked at `checked` of them */
    size_t notices[LAPSE_STORE_LEFT + 1];
    char messages[LAPSE_STORE_LEFT + 1][1024]; /* the latest of each kind */
} member;

/* The server of a test that is listed with FLEET_TEST. */
extern redis_server server;

int fleet_setup(void **state);
int fleet_teardown(void **state);
#define FLEET_TEST(test) cmocka_unit_test_setup_teardown(test, fleet_setup, fleet_teardown)

/* A new watcher. What `options` leaves at zero is the server's URL, TIMEOUT, or the default. */
member *enlist(lapse_store_options options);

/* The same, once it has joined; and with no options. */
member *join_with(lapse_store_options options);
member *join(void);

/* As by kill -9. */
void kill_member(member *watcher);

uint64_t steady_time(void);
uint64_t time_of(const member *watcher);
uint64_t wall_time(void);

void beat(member *watcher, const char *key);
void retire(member *watcher, const char *key);

/* Kills the server and starts it again, with what it last saved. */
void restart_from_snapshot(void);

/* One beat of each of the numbers from `first` up to `last`. Returns how many failed. */
size_t beat_numbers(member *watcher, unsigned first, unsigned last);

/* Fails the test if it has run for too long. */
void run_round(void);
void run_for(uint64_t nanoseconds);

#define RUN_UNTIL(condition)                                                                       \
    while (!(condition))                                                                           \
    run_round()

/* Waits for the watcher's next event about a key, and checks it. */
sighting expect_next(member *watcher, lapse_store_event_kind kind, const char *key);

/* Waits for a notice, uses it up, and returns its message. */
const char *await_notice(member *watcher, lapse_store_event_kind kind);

/* Checks the cause, and that it shows no "secret". Then kills the watcher. */
void expect_refused(member *watcher, const char *part);

/* Checks that a key that beats once now is the next to go down, and so that no living one does. */
void expect_no_other_verdict(member *watcher);

/*
 * Checks that the next events are the numbers from `first` up to `last`, once each, in any
 * order.
 */
void expect_numbers(member *watcher, lapse_store_event_kind kind, unsigned first, unsigned last);

/* Waits until both have seen as much as the first has now, and checks that it is the same. */
void expect_same_history(member *one, member *other);

/* Runs a command that must not fail, and gives its integer reply, or 0. */
#define COMMAND(target, ...) integer_of(redis_server_call(target, __VA_ARGS__))
long long integer_of(redisReply *reply);

/* Whether the text that a command gives holds `part`. */
bool says(const redis_server *node, const char *command, const char *part);

/* The sum of a command such as "HLEN" over the shards' keys that end in `part`. */
long long sum_over_shards(const redis_server *target, const char *command, const char *part);

/* How many keys the server has. */
long long stored_keys(const redis_server *target);

#endif
