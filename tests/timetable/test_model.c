/* SPDX-License-Identifier: MIT */
/* test_timetable_model [SEED [ROUNDS]]: random scripts, on each variant that runs here. */
#include "cpu.h"
#include "model.h"
#include "support/random.h"
#include "support/test.h"

#include <stdlib.h>

static uint64_t first_seed = 1, rounds = 1;

static void it_agrees_with_a_plain_array(void **state)
{
    static const size_t sizes[] = {0, 1, 15, 16, 17, 100, 129, 256, 257, 1000, 4097, 70000};
    gather_variant variant = *(gather_variant *)*state;
    if (!lapse_gather_variant(variant))
        skip();
    uint64_t seed = first_seed;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t taken = 0;
        for (uint64_t left = rounds * (1 + 100000 / (sizes[i] + 200)); left > 0; left--) {
            uint8_t script[1200];
            for (size_t at = 0; at < sizeof script; at++)
                script[at] = (uint8_t)random_next(&seed);
            taken += timetable_model_run(variant, sizes[i], script, sizeof script);
        }
        assert_true(taken >= sizes[i]);
    }
}

#define ON(variant)                                                                                \
    {                                                                                              \
        .name = "it_agrees_with_a_plain_array: " #variant,                                         \
        .test_func = it_agrees_with_a_plain_array,                                                 \
        .initial_state = &(gather_variant){variant},                                               \
    }

int main(int argc, char **argv)
{
    first_seed = argc > 1 ? strtoull(argv[1], nullptr, 10) : first_seed;
    rounds = argc > 2 ? strtoull(argv[2], nullptr, 10) : rounds;
    const struct CMUnitTest tests[] = {
#if HAS_X86_VECTORS
        ON(GATHER_AVX512), ON(GATHER_AVX2),
#elif HAS_NEON
        ON(GATHER_NEON),
#endif

        ON(GATHER_PLAIN)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
