/* SPDX-License-Identifier: MIT */
/* cmocka, after the headers that it needs. */
#ifndef SUPPORT_TEST_H
#define SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#ifdef WITHOUT_CMOCKA
#include "without_cmocka.h"
#else
#include <cmocka.h>

/* A program in which a test skipped, and none failed, exits with 77: ctest shows it as skipped. */
constexpr int SOME_SKIPPED = 77;
[[gnu::weak]] int some_test_skipped; /* NOLINT(misc-definitions-in-headers) */

static inline int exit_status(int failures)
{
    return failures ? 1 : some_test_skipped ? SOME_SKIPPED : 0;
}

#undef skip
#define skip() (some_test_skipped = 1, _skip(__FILE__, __LINE__))
#undef cmocka_run_group_tests
#define cmocka_run_group_tests(tests, setup, teardown)                                             \
    exit_status(cmocka_run_group_tests_name(#tests, tests, setup, teardown))
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
