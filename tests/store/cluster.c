/* SPDX-License-Identifier: MIT */
/* One cluster of three primaries and a replica, which each test leaves as the next one finds it. */
#include "fleet.h"

#include <stdio.h>
#include <string.h>

#define SHARD "lapse:default:{18}:" /* its slot is on the first node, which is `server` */

constexpr int SLOT = 511;
constexpr unsigned LIVING = 400;

static const char *const clustered[] = {"--cluster-enabled",
                                        "yes",
                                        "--repl-diskless-sync-delay",
                                        "0",
                                        "--cluster-node-timeout",
                                        "60000",
                                        nullptr};
static redis_server second, third, replica;
static redis_server *const nodes[] = {&server, &second, &third, &replica};
static char ids[COUNT_OF(nodes)][41];
static member *one, *other;

static int form_cluster(void **state)
{
    fleet_setup(&(void *){(void *)clustered});
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        if (i > 0)
            *nodes[i] = redis_server_start(clustered);
        redisReply *id = redis_server_call(nodes[i], "CLUSTER MYID");
        snprintf(ids[i], sizeof ids[i], "%s", id->str);
        freeReplyObject(id);
        COMMAND(nodes[i], "CLUSTER SET-CONFIG-EPOCH %d", (int)i + 1);
        if (i < 3)
            COMMAND(nodes[i], "CLUSTER ADDSLOTSRANGE %d %d", (int)i * 16384 / 3,
                    ((int)i + 1) * 16384 / 3 - 1);
        for (size_t j = 0; j < i; j++)
            COMMAND(nodes[i], "CLUSTER MEET 127.0.0.1 %d %d", nodes[j]->port.number,
                    nodes[j]->bus.number);
    }
    RUN_UNTIL(says(&replica, "CLUSTER NODES", ids[0]));
    COMMAND(&replica, "CLUSTER REPLICATE %s", ids[0]);
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        RUN_UNTIL(says(nodes[i], "CLUSTER INFO", "cluster_state:ok"));
    one = join();
    other = enlist((lapse_store_options){.url = replica.url});
    await_notice(other, LAPSE_STORE_JOINED);
    one->last = other->first = LIVING / 2;
    other->last = LIVING;
    *state = nullptr;
    return 0;
}

static int end_cluster(void **state)
{
    for (size_t i = 1; i < COUNT_OF(nodes); i++)
        redis_server_stop(nodes[i]);
    return fleet_teardown(state);
}

/* Enough new keys to meet every shard go down, for both watchers, and no living key does. */
static void expect_working(void)
{
    static unsigned next = LIVING;
    unsigned first = next;
    beat_numbers(one, first, next += 200);
    expect_numbers(one, LAPSE_STORE_DOWN, first, next);
    expect_numbers(other, LAPSE_STORE_DOWN, first, next);
}

static void shards_are_spread_evenly_and_found_from_any_node(void **)
{
    expect_working();
    expect_same_history(one, other);
    unsigned sixteenths = 0;
    for (size_t i = 0; i < 3; i++) {
        redisReply *keys = redis_server_call(nodes[i], "KEYS *");
        for (size_t j = 0; j < keys->elements; j++)
            sixteenths |=
                1U << COMMAND(&server, "CLUSTER KEYSLOT %s", keys->element[j]->str) / 1024;
        freeReplyObject(keys);
    }
    assert_int_equal(sixteenths, 0xffff);
}

static void migrate(const char *part)
{
    COMMAND(&server, "MIGRATE 127.0.0.1 %d " SHARD "%s 0 60000", second.port.number, part);
}

static void a_shard_works_at_each_stage_of_moving_to_another_node(void **)
{
    COMMAND(&second, "CLUSTER SETSLOT %d IMPORTING %s", SLOT, ids[0]);
    COMMAND(&server, "CLUSTER SETSLOT %d MIGRATING %s", SLOT, ids[1]);
    expect_working();

    static const lapse_timeout_rule rule = {"none", 2 * TIMEOUT};
    kill_member(
        join_with((lapse_store_options){.rules = &rule, .rule_count = 1, .set_timeouts = true}));
    expect_working();

    /* While its keys are in two places, neither node can serve it. */
    migrate("state"), migrate("due");
    RUN_UNTIL(one->away && says(&server, "INFO errorstats", "TRYAGAIN"));
    run_for(2 * TIMEOUT);
    migrate("keys"), migrate("down"), migrate("events"), migrate("unsorted");
    expect_working();
    assert_true(says(&server, "INFO errorstats", "errorstat_ASK"));

    for (size_t i = 0; i < 3; i++)
        COMMAND(nodes[(i + 1) % 3], "CLUSTER SETSLOT %d NODE %s", SLOT, ids[1]);
    expect_working();
    assert_int_equal(COMMAND(&second, "EXISTS " SHARD "state"), 1);
    assert_int_equal(one->notices[LAPSE_STORE_RESET], 0);
}

static void watchers_find_the_replica_that_takes_over_from_their_first_node(void **)
{
    RUN_UNTIL(says(&replica, "INFO replication", "master_link_status:up"));
    redis_server_kill(&server);
    RUN_UNTIL(one->away && other->away);
    run_for(2 * TIMEOUT);
    COMMAND(&replica, "CLUSTER FAILOVER TAKEOVER");
    RUN_UNTIL(!one->away && !other->away);
    expect_working();
    expect_no_other_verdict(one);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shards_are_spread_evenly_and_found_from_any_node),
        cmocka_unit_test(a_shard_works_at_each_stage_of_moving_to_another_node),
        cmocka_unit_test(watchers_find_the_replica_that_takes_over_from_their_first_node),
    };
    return cmocka_run_group_tests(tests, form_cluster, end_cluster);
}
