/* SPDX-License-Identifier: MIT */
/* test_watch_ordinary_store [SEED]: the runs with no fault, by watchers that share a store. */
#include "ordinary_run.h"

#include <stdio.h>
#include <stdlib.h>

#include "support/redis_server.h"

static uint64_t seed = 1;
static redis_server server;

/* A busy machine may delay verdicts, or hold a watcher up for a timeout. That run is repeated. */
static void expect_right_verdicts(run_plan plan)
{
    static unsigned runs;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        char name[16];
        snprintf(name, sizeof name, "run%u", runs++);
        plan.arguments = ARGUMENTS("--store", server.url, "--name", name);
        plan.ready = "joined the store";
        run_result result = ordinary_run(plan);
        if (result.wrong == 0 && !result.late)
            return;
        assert_true(result.wrong == 0 || result.doubtful_seconds * 1e9 >= (double)plan.timeout);
    }
    fail_msg("every try had wrong or late verdicts");
}

static void run_each_timeout(size_t watchers, bool bursty)
{
    static const int64_t timeouts[] = {100'000'000, 500'000'000};
    for (size_t i = 0; i < COUNT_OF(timeouts); i++)
        expect_right_verdicts((run_plan){.seed = seed + i,
                                         .timeout = timeouts[i],
                                         .length = 1'500'000'000,
                                         .bursty = bursty,
                                         .watchers = watchers});
}

static void one_watcher_gives_a_smooth_writer_right_verdicts(void **)
{
    run_each_timeout(1, false);
}

static void one_watcher_gives_a_bursty_writer_right_verdicts(void **)
{
    run_each_timeout(1, true);
}

static void three_watchers_give_a_smooth_writer_right_verdicts(void **)
{
    run_each_timeout(3, false);
}

static void three_watchers_give_a_bursty_writer_right_verdicts(void **)
{
    run_each_timeout(3, true);
}

/* At this timeout, a watcher is late only after seconds. */
static void a_full_pipe_is_not_doubtful_time(void **)
{
    process watcher =
        process_start(WATCH("--timeout", "20s", "--http", "0", "--store", server.url), nullptr);
    uint16_t port = await_port(&watcher, "serving HTTP on ");
    await_message(&watcher, "joined the store");
    for (int burst = 0; burst < 4; burst++) {
        send_burst(&watcher, 100000, 1000);
        sleep_ms(250);
        catch_up(&watcher);
    }
    assert_true(metric(port, "lapse_doubtful_seconds_total") == 0);
    expect_quiet_end(&watcher);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        seed = strtoull(argv[1], nullptr, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_watcher_gives_a_smooth_writer_right_verdicts),
        cmocka_unit_test(one_watcher_gives_a_bursty_writer_right_verdicts),
        cmocka_unit_test(three_watchers_give_a_smooth_writer_right_verdicts),
        cmocka_unit_test(three_watchers_give_a_bursty_writer_right_verdicts),
        cmocka_unit_test(a_full_pipe_is_not_doubtful_time),
    };
    server = redis_server_start(nullptr);
    int status = cmocka_run_group_tests(tests, nullptr, nullptr);
    redis_server_stop(&server);
    return status;
}
