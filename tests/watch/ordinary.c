/* SPDX-License-Identifier: MIT */
/* test_watch_ordinary [SEED]: with no fault, every verdict is right and all time is clear. */
#include "ordinary_run.h"

#include <stdlib.h>

static uint64_t seed = 1;

static void expect_right_verdicts(run_plan plan)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        run_result result = ordinary_run(plan);
        assert_int_equal(result.wrong, 0);
        assert_true(result.doubtful_seconds == 0);
        if (!result.late)
            return;
    }
    fail_msg("every try had late verdicts");
}

static void run_each_timeout(bool bursty)
{
    static const int64_t timeouts[] = {1, 1'000'000, 10'000'000, 100'000'000, 500'000'000};
    for (size_t i = 0; i < COUNT_OF(timeouts); i++)
        expect_right_verdicts((run_plan){.seed = seed + i,
                                         .timeout = timeouts[i],
                                         .length = 200'000'000 + 3 * timeouts[i],
                                         .bursty = bursty,
                                         .watchers = 1});
}

static void a_smooth_writer_gets_right_verdicts(void **)
{
    run_each_timeout(false);
}

static void a_bursty_writer_gets_right_verdicts(void **)
{
    run_each_timeout(true);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        seed = strtoull(argv[1], nullptr, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_smooth_writer_gets_right_verdicts),
        cmocka_unit_test(a_bursty_writer_gets_right_verdicts),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
