/* SPDX-License-Identifier: MIT */
/* Rows and fields, against libcsv. */
#include "support/test.h"

#include "csv_oracle.h"
#include "support/random.h"

static void random_rows_split_as_libcsv_splits_them(void **)
{
    static const char *const pieces[] = {"a",  "bc",   ",",       ",",          ";",
                                         "\t", " ",    "\n",      "\r",         "\r\n",
                                         "\"", "\"\"", "\"d,e\"", ",\"f\ng\",", ",\"h\"\"i\"\n"};
    uint64_t seed = 1;
    size_t judged = 0;
    for (size_t round = 0; round < 40000; round++) {
        char input[128], *end = input;
        for (uint64_t count = 1 + random_below(&seed, 12); count; count--)
            end = stpcpy(end, pieces[random_below(&seed, COUNT_OF(pieces))]);
        csv_verdict verdict = compare_with_libcsv(text_between(input, end), ",,;\t"[round % 4],
                                                  1 + (size_t)random_below(&seed, 5));
        if (verdict == CSV_DIFFERENT)
            fail_msg("round %zu: [%s]", round, input);
        judged += verdict == CSV_SAME;
    }
    assert_true(judged > 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_rows_split_as_libcsv_splits_them)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
