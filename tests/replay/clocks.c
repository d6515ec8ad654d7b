/* SPDX-License-Identifier: MIT */
/* What one time cannot say of itself: its zone, its year, and whether its clock was right. */
#include "run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KT "--key=2 --time=1"
#define BERLIN KT " --zone=Europe/Berlin"

/* A log of the key "a" on one date, at clocks such as "01:50 02:10"; "b" before one is that key. */
static const char *night(const char *date, const char *clocks)
{
    static char log[4096];
    char *out = log;
    for (const char *at = clocks; *at; at += 5 + (at[5] == ' ')) {
        char key = (char)(*at == 'b' ? *at++ : 'a');
        out += sprintf(out, "%s %.5s,%c\n", date, at, key);
    }
    return log;
}

/* With a timeout that no gap reaches, the totals show where the times fell. */
static void expect_span(const char *options, const char *input, const char *words)
{
    char all[256];
    snprintf(all, sizeof all, "%s --timeout=36500d", options);
    expect_output(replay_with(all, input), "", words);
}

static void a_zone_gives_each_local_time_its_offset(void **)
{
    expect_output(replay_with(BERLIN, night("2024-03-31", "01:50 01:55 03:00 03:05")), "",
                  "from 2024-03-31T00:50:00Z to 2024-03-31T01:05:00Z: 0 down, 0 up\n");
    expect_span(BERLIN, "2024-01-01 12:00Z,a\n2024-07-01 12:00,a\n",
                "2024-01-01T12:00:00Z to 2024-07-01T10:00:00Z");
    expect_span(KT " --zone=-03:30", "2024-01-01 12:00,a\n", "2024-01-01T15:30:00Z");
    expect_span(KT " --zone=Australia/Lord_Howe", night("2024-04-07", "01:20 01:50 01:40 02:05"),
                "2024-04-06T14:20:00Z to 2024-04-06T15:35:00Z");
    expect_span(BERLIN " --time-format=excel", "44012.5,a\n", "2020-06-30T10:00:00Z");
    expect_span(BERLIN, "1593525900,a\n2020-06-30 17:00 Europe/Berlin,a\n",
                "2020-06-30T14:05:00Z to 2020-06-30T15:00:00Z");
    expect_span(KT, "2024-01-01 12:00,a\n", "times with no zone were read as UTC");
    expect_refusal(replay_with(BERLIN, night("2024-03-31", "01:50 02:30")), 1,
                   "input:2: its time is in an hour that the clocks of --zone skip");
}

static void a_zone_gives_its_names_their_offsets(void **)
{
    static const char log[] = "2024-11-03 01:58 PDT,a\n2024-11-03 01:01 PST,a\n";
    expect_output(replay_with(KT " --zone=America/Los_Angeles", log), "",
                  "2024-11-03T08:58:00Z to 2024-11-03T09:01:00Z");
    expect_refusal(replay_with(KT, log), 1,
                   "input:2: time '2024-11-03 01:01 PST' has a zone's name");
    expect_refusal(replay_with(BERLIN, log), 1, "that --zone does not use");
    expect_refusal(replay_with(KT " --zone=Australia/Sydney", "2012-01-01 12:00 EST,a\n"), 1,
                   "that --zone does not use");
    expect_span(KT " --zone=Europe/Moscow", "2014-10-26 00:59 MSK,a\n", "25T20:59:00Z");
    expect_span(KT " --zone=Asia/Shanghai", "2024-01-01 12:00 CST,a\n", "T04:00:00Z");
    expect_span(KT " --zone=America/Chicago", "2024-07-01 12:00 CST,a\n", "T18:00:00Z");
}

static void a_repeated_hour_is_told_apart_by_order_or_refused(void **)
{
    static const char *const settled[][2] = {
        {"01:59 02:30 02:59 02:01 02:40", "26T23:59:00Z to 2024-10-27T01:40:00Z"},
        {"03:10 02:40 02:01 02:59 02:30", "27T00:30:00Z to 2024-10-27T02:10:00Z"},
        {"02:11 02:10 02:50 02:20", "27T00:10:00Z to 2024-10-27T01:20:00Z"},
        {"02:30 b02:30 02:30 b02:30", "27T00:30:00Z to 2024-10-27T01:30:00Z"},
        {"02:50 02:10 03:00 b01:55 b02:40 b02:20", "26T23:55:00Z to 2024-10-27T02:00:00Z"}};
    for (size_t i = 0; i < COUNT_OF(settled); i++)
        expect_span(BERLIN, night("2024-10-27", settled[i][0]), settled[i][1]);
    static const char *const open[] = {
        "01:50 02:30 03:10", "01:50 02:10 02:50", "01:58 b01:58 02:02 02:06 b02:02 b02:06",
        "02:50 02:10 02:40 02:05", "01:00 01:10 03:00 02:50 02:10 04:00"};
    for (size_t i = 0; i < COUNT_OF(open); i++)
        expect_refusal(replay_with(BERLIN, night("2024-10-27", open[i])), 1,
                       "does not tell the two");
}

static void a_repeated_hour_that_turns_no_verdict_need_not_be_told_apart(void **)
{
    static const char nightly[] = "2024-10-26 02:07,a\n2024-10-27 02:07,a\n2024-10-28 02:07,a\n";
    expect_output(replay_with(BERLIN " --timeout=30h", nightly), "", "0 down");
    expect_refusal(replay_with(BERLIN " --timeout=24.5h", nightly), 1, "input:2: its time is in");
    expect_refusal(replay_with(BERLIN " --gaps", nightly), 1, "input:2: its time is in");
}

static void times_that_follow_a_clock_change_ask_for_their_zone(void **)
{
    static const char *const local[][2] = {
        {"2024-03-31", "01:50 01:55 03:00 03:05"},       {"2024-03-31", "04:05 04:00 02:55 02:50"},
        {"2024-03-31", "00:15 00:45 02:15 02:45"},       {"2024-03-10", "01:50 01:55 03:20 03:25"},
        {"2005-04-03", "01:50 01:55 03:00 03:05"},       {"2024-10-27", "02:50 02:55 02:00 02:05"},
        {"2024-11-03", "01:10 01:05 01:00 01:55 01:50"}, {"2024-11-03", "00:40 01:10 01:40 01:10"}};
    for (size_t i = 0; i < COUNT_OF(local); i++) {
        expect_refusal(replay_with(KT, night(local[i][0], local[i][1])), 1, "give --zone");
        expect_span(KT " --zone=UTC", night(local[i][0], local[i][1]), "beats");
    }
    static const char *const others[][2] = {
        {"2024-03-24", "01:50 01:55 03:00 03:05"}, {"2024-03-31", "01:50 01:55 07:00 07:05"},
        {"2024-03-31", "00:30 01:30 03:30 04:30"}, {"2024-03-31", "01:00 01:05 01:10 03:00"},
        {"2024-10-27", "01:50 01:55 03:00 03:05"}, {"2024-10-27", "02:10 02:15 02:12 02:20"}};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        expect_span(KT, night(others[i][0], others[i][1]), "read as UTC");
}

static void a_verdict_that_a_clock_change_would_turn_asks_for_the_zone(void **)
{
    static const char spring[] = "2024-03-29 09:00,a\n2024-03-30 09:00,a\n2024-03-31 10:00,a\n";
    static const char autumn[] = "2024-11-02 12:00,a\n2024-11-02 18:00,a\n2024-11-03 05:30,a\n";
    expect_refusal(replay_with(KT " --timeout=24.5h", spring), 1, "whether 'a' was down between");
    expect_output(replay_with(BERLIN " --timeout=24.5h", spring), "", "0 down");
    expect_refusal(replay_with(KT " --timeout=12h", autumn), 1, "America/New_York; give --zone");
    expect_output(replay_with(KT " --timeout=25h", spring), "", "0 down");
    expect_output(replay_with(KT " --timeout=12.5h", autumn), "", "0 down");

    expect_refusal(replay_with(KT " --timeout=150m",
                               "2024-03-30 12:00,a\n2024-03-31 00:30,a\n2024-03-31 03:30,a\n"),
                   1, "give --zone");
    expect_refusal(replay_with(KT " --timeout=24.5h", "2024-03-30 09:00,a\n2024-03-31 10:00,b\n"),
                   1, "whether 'a'");
    expect_output(replay_with(KT " --timeout=24.5h", "2024-10-26 09:00,a\n2024-10-27 09:00,a\n"),
                  "", "0 down");

    /* A steady pace; and beats in each hour that some zone skips. */
    expect_output(replay_with(KT " --timeout=24.5h",
                              "2024-10-25 09:00,a\n2024-10-26 09:00,a\n2024-10-27 09:01,a\n"),
                  "", "0 down");
    process_result result =
        replay_with(KT " --timeout=24.5h", "2024-03-30 09:00,a\n2024-03-31 10:00,a\n2024-03-31 "
                                           "01:30,b\n2024-03-31 02:30,b\n2024-03-31 03:30,b\n");
    assert_true(result.status == 0 && strstr(result.errors, "1 down"));
    process_result_free(&result);
}

static void a_missing_year_rolls_over_with_the_rows(void **)
{
    static const char *const logs[][2] = {
        {"Dec 31 23:58:00,a\nJan  1 00:01:00,a\nDec 31 23:59:00,a\n",
         "2023-12-31T23:58:00Z to 2024-01-01"},
        {"Jan 2 00:00,a\nJan 1 00:00,a\nDec 31 00:00,a\n", "2022-12-31T00:00:00Z to 2023-01-02"},
        {"Jan 10 00:00,a\nNov 20 00:00,a\n", "2023-01-10T00:00:00Z to 2023-11-20"},
        {"Oct 1 00:00,a\nFeb 29 00:00,a\n", "2023-10-01T00:00:00Z to 2024-02-29"},
        {"Mar 1 00:30 +0100,a\n", "2023-02-28T23:30:00Z"}};
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        expect_span(KT " --year=2023", logs[i][0], logs[i][1]);
    expect_span(KT " --year=2023 --time-format=%m-%d\\ %H:%M", "12-31 23:59,a\n01-01 00:00,a\n",
                "to 2024-01-01T00:00:00Z");
    expect_refusal(replay_with(KT " --year=2023", "Feb 28 00:00,a\n\nFeb 29 00:00,a\n"), 1,
                   "input:3: its time is not a day of the year");
    expect_refusal(replay_with(KT, "Jan 2 00:00,a\nFeb 9 00:00,a\nDec 1 00:00,a\nDec 31 00:00,a\n"),
                   1, "input:3: the date has no year");
    expect_refusal(replay_with(KT, "Jun 1 00:00,a\nJan 1 00:00,b\nJun 1 00:01,a\n"), 1,
                   "input:2: its time has no year");
    expect_refusal(replay_with(KT " --time-format=%T", "23:59:00,a\n00:01:00,a\n"), 1,
                   "input:2: time '00:01:00' goes back");
}

static void by_default_no_row_is_in_the_future(void **)
{
    for (int days = -3; days <= 3; days += 6) {
        struct tm parts;
        gmtime_r(&(time_t){time(nullptr) + days * 86400L}, &parts);
        if (parts.tm_mon == 1 && parts.tm_mday == 29)
            parts.tm_mday--;
        char row[64], words[64];
        assert_true(strftime(row, sizeof row, "%b %e %T,a\n", &parts));
        sprintf(words, "dates with no year start in %d", parts.tm_year + 1900 - (days > 0));
        expect_span(KT, row, words);
    }
}

static void a_time_far_from_the_others_is_a_bad_row(void **)
{
    static const char *const logs[][3] = {
        {KT, "1593525900,a\n\n2106-02-07T06:28:15Z,b\n1593525901,a\n",
         "input:3: its time is over a year"},
        {KT, "1593525900,a\n0,b\n1593525901,a\n", "input:2: time '0'"},
        {KT, "1593525900,a\n4294967295,b\n1593525901,a\n", "input:2: time '4294967295'"},
        {KT " --time-format=s", "1593525900,a\n-1,b\n1593525901,a\n",
         "input:2: its time is decades"},
        {KT, "2020-06-30T14:05Z,a\n2020-06-30T14:06Z,a\n1970-01-01T00:00:07Z,b\n",
         "input:3: its time"}};
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        char options[64];
        snprintf(options, sizeof options, "%s --skip-bad", logs[i][0]);
        expect_refusal(replay_with(logs[i][0], logs[i][1]), 1, logs[i][2]);
        expect_output(replay_with(options, logs[i][1]), "",
                      "2 beats of 1 key from 2020-06-30T14:05");
    }
    expect_span(KT, "1975-01-01,a\n1999-01-01,a\n2020-01-01,a\n", "3 beats");
    expect_span(KT, "2200-01-01,a\n2200-12-01,a\n2201-11-01,a\n", "3 beats");
    expect_refusal(replay_with(KT, "5000,a\n6000,a\n"), 1, "give its unit");
    process_result result = replay_with(KT " --skip-bad", "5000,a\n6000,a\n");
    assert_true(result.status == 1 && strstr(result.errors, "every row is bad"));
    process_result_free(&result);
}

int main(void)
{
    setenv("TZ", "Asia/Tokyo", 1); /* which must not matter */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_zone_gives_each_local_time_its_offset),
        cmocka_unit_test(a_zone_gives_its_names_their_offsets),
        cmocka_unit_test(a_repeated_hour_is_told_apart_by_order_or_refused),
        cmocka_unit_test(a_repeated_hour_that_turns_no_verdict_need_not_be_told_apart),
        cmocka_unit_test(times_that_follow_a_clock_change_ask_for_their_zone),
        cmocka_unit_test(a_verdict_that_a_clock_change_would_turn_asks_for_the_zone),
        cmocka_unit_test(a_missing_year_rolls_over_with_the_rows),
        cmocka_unit_test(by_default_no_row_is_in_the_future),
        cmocka_unit_test(a_time_far_from_the_others_is_a_bad_row),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
