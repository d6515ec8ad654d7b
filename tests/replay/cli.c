/* SPDX-License-Identifier: MIT */
/* The pieces that the commands share. */
#include "support/test.h"

#include <stdlib.h>
#include <time.h>

#include "calendar.h"
#include "duration.h"
#include "escape.h"
#include "transition.h"

static void durations_are_exact_and_print_back(void **)
{
    static const struct {
        const char *typed, *printed;
        uint64_t value;
    } cases[] = {{"400s", "6m40s", 400 * SECOND},
                 {"1.5h", "1h30m", 90 * MINUTE},
                 {"1h 30 min", "1h30m", 90 * MINUTE},
                 {".25s", "250ms", 250 * MILLISECOND},
                 {"1500µs", "1.5ms", 1500 * MICROSECOND},
                 {"1m1ns", "1m0.000000001s", MINUTE + 1},
                 {"0s", "0s", 0},
                 {"36500d", "36500d", DURATION_MAX}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t value;
        assert_null(duration_parse(cases[i].typed, &value));
        assert_int_equal(value, cases[i].value);
        assert_string_equal(duration_format(value).string, cases[i].printed);
    }
}

static void a_bad_duration_names_its_fault(void **)
{
    static const char *const cases[][2] = {
        {"30", "unit"},          {"1h30", "unit"},       {"1M", "unit"},
        {"1e3s", "unit"},        {"", "not a duration"}, {"-1s", "not a duration"},
        {"0.5ns", "nanosecond"}, {"36500d1ns", "limit"}, {"18446744073709551617ns", "limit"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t value;
        const char *problem = duration_parse(cases[i][0], &value);
        assert_true(problem && strstr(problem, cases[i][1]));
    }
}

static void the_calendar_agrees_with_libc_on_every_day(void **)
{
    int64_t time, last, midnight;
    assert_true(calendar_midnight(FIRST_YEAR, 1, 1, &time));
    assert_true(calendar_midnight(LAST_YEAR, 12, 31, &last));
    for (; time <= last; time += DAY) {
        char ours[TIME_TEXT_MAX], theirs[TIME_TEXT_MAX];
        struct tm parts;
        time_t second = (time_t)(time / SECOND + 86399);
        assert_true(strftime(theirs, sizeof theirs, "%FT%TZ", gmtime_r(&second, &parts)));
        put_time(ours, second * SECOND);
        assert_string_equal(ours, theirs);
        assert_true(
            calendar_midnight(parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, &midnight));
        assert_int_equal(midnight, time);
    }
}

static void expect_line(transition change, bool json, const char *expected)
{
    char line[TRANSITION_MAX(32)];
    line[transition_format(line, &change, json)] = '\0';
    assert_string_equal(line, expected);
}

static void a_fraction_has_three_six_or_nine_digits(void **)
{
    expect_line((transition){SECOND / 2, 10 * MICROSECOND, text_of("k"), "up"}, false,
                "1970-01-01T00:00:00.500Z\tup\tk\t1970-01-01T00:00:00.000010Z\n");
    expect_line((transition){-1, NO_BEAT, text_of("k"), "down"}, false,
                "1969-12-31T23:59:59.999999999Z\tdown\tk\t-\n");
}

static void a_key_cannot_break_out_of_its_line(void **)
{
    static const char bytes[] = "\t\n\r\\\"\0\x1b\x7f é\xe9\xed\xa0\x80\xc2\x9b\xc3";
    transition change = {0, NO_BEAT, {bytes, sizeof bytes - 1}, "down"};
    expect_line(change, false,
                "1970-01-01T00:00:00Z\tdown\t"
                "\\t\\n\\x0d\\\\\"\\x00\\x1b\\x7f é\xe9\xed\xa0\\x80\\xc2\\x9b\xc3\t-\n");
    expect_line(change, true,
                "{\"time\":\"1970-01-01T00:00:00Z\",\"event\":\"down\",\"key\":\"\\t\\n\\u000d\\\\"
                "\\\"\\u0000\\u001b\\u007f "
                "é\ufffde9\ufffded\ufffda0\ufffd80\\u009b\ufffdc3\",\"last\":null}\n");
}

static int by_string(const void *left, const void *right)
{
    return strcmp(left, right);
}

/* Every key of up to five pieces, among them those that could pass for another's escape. */
static void no_two_keys_print_alike(void **)
{
    static const char *const pieces[] = {"\xe9", "é", "\ufffd", "e9", "\\", "x9b", "\x9b", "ef"};
    constexpr size_t KEYS = 8 * 8 * 8 * 8 * 8;
    static char printed[KEYS][96];
    for (int json = 0; json < 2; json++) {
        for (size_t i = 0; i < KEYS; i++) {
            char key[32], *end = key;
            for (size_t rest = i + KEYS; rest > 1; rest /= 8)
                end = stpcpy(end, pieces[rest % 8]);
            *(json ? put_json_key : put_key)(printed[i], text_between(key, end)) = '\0';
        }
        qsort(printed, KEYS, sizeof *printed, by_string);
        for (size_t i = 1; i < KEYS; i++)
            assert_string_not_equal(printed[i - 1], printed[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_exact_and_print_back),
        cmocka_unit_test(a_bad_duration_names_its_fault),
        cmocka_unit_test(the_calendar_agrees_with_libc_on_every_day),
        cmocka_unit_test(a_fraction_has_three_six_or_nine_digits),
        cmocka_unit_test(a_key_cannot_break_out_of_its_line),
        cmocka_unit_test(no_two_keys_print_alike),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
