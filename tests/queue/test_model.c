/* SPDX-License-Identifier: MIT */
/* Seeded random scripts for the model. LAPSE_TEST_SEED picks other seeds than the usual. */
#include "kinds.h"
#include "model.h"
#include "support/random.h"

#include <stdlib.h>

static void run_scripts(lapse_kind kind, size_t timers, size_t length, unsigned scripts)
{
    const char *chosen = getenv("LAPSE_TEST_SEED");
    uint64_t seed = chosen ? strtoull(chosen, nullptr, 10) : 1;
    uint8_t *script = test_malloc(length);
    size_t fired = 0;
    for (unsigned run = 0; run < scripts; run++) {
        for (size_t i = 0; i < length; i++)
            script[i] = (uint8_t)random_next(&seed);
        fired += model_run(kind, timers, script, length);
    }
    test_free(script);
    assert_true(fired > scripts * length / 1000);
}

static void a_few_timers_behave_as_the_model(void **state)
{
    run_scripts(kind_of(state), 6, 4000, 500);
    run_scripts(kind_of(state), 45, 8000, 250);
}

static void a_hundred_timers_behave_as_the_model(void **state)
{
    run_scripts(kind_of(state), 100, 40000, 200);
}

static void a_thousand_timers_behave_as_the_model(void **state)
{
    run_scripts(kind_of(state), 1000, 200000, kind_of(state) == LAPSE_WHEEL ? 60 : 8);
}

/* Enough that the wheel drains ahead of need, wakes to do so, and scouts. */
static void a_crowd_behaves_as_the_model(void **state)
{
    run_scripts(kind_of(state), 20000, 600000, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(a_few_timers_behave_as_the_model),
        ON_EACH_KIND(a_hundred_timers_behave_as_the_model),
        ON_EACH_KIND(a_thousand_timers_behave_as_the_model),
        ON_KIND(a_crowd_behaves_as_the_model, LAPSE_WHEEL),
    };
#if defined(LAPSE_CHECKED)
    cmocka_set_test_filter("*_hundred_timers_*");
#elif defined(WHEEL_CROWD) || defined(LAPSE_SMALL_WHEEL)
    cmocka_set_test_filter("*_timers_* on LAPSE_WHEEL");
#endif
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
