/* SPDX-License-Identifier: MIT */
/* As much of cmocka as the tests under Wine use, since Debian has no cmocka for Windows. */
#ifndef SUPPORT_WITHOUT_CMOCKA_H
#define SUPPORT_WITHOUT_CMOCKA_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct CMUnitTest {
    const char *name;
    void (*test_func)(void **state);
    int (*setup_func)(void **state), (*teardown_func)(void **state);
};

#define cmocka_unit_test(test) cmocka_unit_test_setup_teardown(test, nullptr, nullptr)
#define cmocka_unit_test_setup_teardown(test, setup, teardown) {#test, test, setup, teardown}

static inline void check_range(uintmax_t value, uintmax_t least, uintmax_t most, int line)
{
    if (value < least || value > most) {
        fprintf(stderr, "the assertion on line %d failed\n", line);
        exit(1);
    }
}

#define assert_in_range(value, least, most)                                                        \
    check_range((uintmax_t)(value), (uintmax_t)(least), (uintmax_t)(most), __LINE__)
#define assert_true(condition) assert_in_range(!(condition), 0, 0)
#define assert_false(condition) assert_true(!(condition))
#define assert_int_equal(a, b) assert_true((uintmax_t)(a) == (uintmax_t)(b))
#define assert_null assert_false
#define assert_non_null assert_true

static inline int run_each(const struct CMUnitTest *tests, size_t count)
{
    for (const struct CMUnitTest *test = tests; test < tests + count; test++) {
        void *state = nullptr;
        fprintf(stderr, "%s\n", test->name);
        assert_true(!test->setup_func || test->setup_func(&state) == 0);
        test->test_func(&state);
        assert_true(!test->teardown_func || test->teardown_func(&state) == 0);
    }
    return 0;
}

#define cmocka_run_group_tests(tests, setup, teardown) run_each(tests, COUNT_OF(tests))

#endif
