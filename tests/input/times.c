/* SPDX-License-Identifier: MIT */
/* One time at a time: the forms that are read, and those that are refused. */
#include "support/test.h"

#include "calendar.h"
#include "input/times.h"
#include "input/zones.h"

/* `expected` is the time, or some words of the refusal. */
static void expect(const char *format_name, const char *value, const char *expected)
{
    time_format format = time_format_automatic(INT64_C(1700000000) * SECOND);
    time_reading reading;
    char time[TIME_TEXT_MAX];
    const char *problem = format_name ? time_format_parse(format_name, &format) : nullptr;
    if (!problem)
        problem = time_read(&format, text_of(value), &reading);
    if (!problem && reading.zone.size && !zone_apply_name(reading.zone, &reading.time))
        problem = "the zone is open";
    if (!problem)
        put_time(time, reading.time);
    if (problem ? !strstr(problem, expected) : strcmp(time, expected) != 0)
        fail_msg("%s: got \"%s\", wanted \"%s\"", value, problem ? problem : time, expected);
}

static void every_spelling_of_an_instant_reads_the_same(void **)
{
    static const char *const spellings[] = {"2020-06-30T14:05:00Z",
                                            "2020-06-30t14:05:00z",
                                            " 2020-06-30 14:05:00.000 ",
                                            "2020-06-30 14:05",
                                            "2020-06-30T19:35:00+05:30",
                                            "2020-06-30T10:05:00-0400",
                                            "2020-07-01 04:05:00+14",
                                            "2020-06-30 14:05:00 UTC",
                                            "2020-06-30 16:05:00 GMT+2",
                                            "2020-06-30 14:05:00 +0000 UTC",
                                            "2020/6/30 14:05",
                                            "20200630T140500Z",
                                            "20200630140500",
                                            "20200630_1405",
                                            "30/06/2020 14:05",
                                            "30.6.2020, 14:05:00",
                                            "30-06-2020 14:05",
                                            "6/30/2020 2:05 PM",
                                            "6/30/20 2:05:00pm",
                                            "6/30/2020, 2:05:00\u202fPM",
                                            "30/Jun/2020:16:05:00 +0200",
                                            "30-JUN-20 02:05 p.m.",
                                            "June 30, 2020 14:05",
                                            "Tue, 30 Jun 2020 14:05:00 GMT",
                                            "Tue Jun 30 14:05:00 2020",
                                            "Tue Jun 30 02:05:00 PM UTC 2020",
                                            "2020-06-30T14:04:60Z",
                                            "1593525900",
                                            "1593525900000",
                                            "1593525900000000",
                                            "1593525900000000000",
                                            "1593525900.0",
                                            "1.5935259E9",
                                            "1.593525900e+12"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        expect(nullptr, spellings[i], "2020-06-30T14:05:00Z");
}

static void fractions_and_edges_are_exact(void **)
{
    static const char *const cases[][2] = {
        {"1593525900.123456789", "2020-06-30T14:05:00.123456789Z"},
        {"1593525900123456789", "2020-06-30T14:05:00.123456789Z"},
        {"1593525900123.456", "2020-06-30T14:05:00.123456Z"},
        {"1593525900,5", "2020-06-30T14:05:00.500Z"},
        {"2020-06-30 14:05:00,1234567899", "2020-06-30T14:05:00.123456789Z"},
        {"631152000", "1990-01-01T00:00:00Z"},
        {"1731622400000", "2024-11-14T22:13:20Z"},
        {"Feb 29 14:05:00", "2000-02-29T14:05:00Z"},
        {"14 Mar 08:00:00", "2000-03-14T08:00:00Z"},
        {"Mar  1 8:00:00.5 +01:00", "2000-03-01T07:00:00.500Z"},
        {"2020-06-30", "2020-06-30T00:00:00Z"},
        {"2020-02-28T24:00:00", "2020-02-29T00:00:00Z"},
        {"6/30/2020 12:01 AM", "2020-06-30T00:01:00Z"},
        {"6/30/2020 12:01 PM", "2020-06-30T12:01:00Z"},
        {"1678-01-01", "1678-01-01T00:00:00Z"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect(nullptr, cases[i][0], cases[i][1]);
}

static void what_is_no_time_is_refused_with_its_cause(void **)
{
    static const char *const cases[][2] = {{"", "empty"},
                                           {"n/a", "known form"},
                                           {"-", "known form"},
                                           {"1e", "number"},
                                           {"14:05:00", "no date"},
                                           {"2020-06-30T14", "known form"},
                                           {"2020-06-30T14:0", "known form"},

                                           {"1.2.3.4", "known form"},
                                           {"1,593,525,900", "known form"},
                                           {"2021-02-29", "calendar"},
                                           {"2100-02-29", "calendar"},
                                           {"13/13/2020", "calendar"},
                                           {"2020-06-30T24:00:01", "time of day"},
                                           {"2020-06-30T14:60", "time of day"},
                                           {"6/30/2020 13:00 PM", "time of day"},
                                           {"2020-06-30T14:05+24:00", "offset"},
                                           {"2020-06-30 14:05 CST", "zone"},
                                           {"03-14 08:00:00", "known form"},
                                           {"0001-01-01T00:00:00Z", "1678"},
                                           {"0", "its unit"},
                                           {"631151999", "its unit"},
                                           {"1731622401", "its unit"},
                                           {"44012.5", "excel"},
                                           {"20200630", "%Y%m%d"},
                                           {"18446744073709551616", "its unit"},
                                           {"1.59353E+09", "spreadsheet"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect(nullptr, cases[i][0], cases[i][1]);
}

static void a_format_settles_order_unit_or_pattern(void **)
{
    static const char *const cases[][3] = {
        {"dmy", "01/02/03", "2003-02-01T00:00:00Z"},
        {"mdy", "01/02/03", "2003-01-02T00:00:00Z"},
        {"ymd", "01/02/03", "2001-02-03T00:00:00Z"},
        {"mdy", "13/02/2003", "order"},
        {"s", "-0.25", "1969-12-31T23:59:59.750Z"},
        {"s", "-9214560000", "1678-01-01T00:00:00Z"},
        {"s", "9214646399", "2261-12-31T23:59:59Z"},
        {"s", "9214646400", "2261"},
        {"ms", "1,500", "thousands"},
        {"%F %T %Z", "2020-06-30 16:05:00 CEST", "2020-06-30T14:05:00Z"},
        {"%F %T %Z", "2020-06-30 16:05:00 PST", "zone"},
        {"%T.%f (%Z) %F", "16:05:00.25 (CEST) 2020-06-30", "2020-06-30T14:05:00.250Z"},
        {"%F %T %z %Z", "2020-06-30 15:05:00 +0100 BST", "2020-06-30T14:05:00Z"},
        {"%a %Y-%j", "Tue 2020-182", "2020-06-30T00:00:00Z"},
        {"%Y-%j", "2021-366", "calendar"},
        {"%Y %U %w", "2020 26 2", "2020-06-30T00:00:00Z"},
        {"%Y %U", "2020 26", "names no day"},
        {"%G-W%V-%u", "2020-W27-2", "ISO week"},
        {"%F %H:%M %p", "2020-06-30 02:05 PM", "write %I"},
        {"%F %I:%M", "2020-06-30 02:05", "write %H"},
        {"%F %N", "2020-06-30 1", "does not know"},
        {"ms", "1500", "1970-01-01T00:00:01.500Z"},
        {"ns", "20200630140500", "1970-01-01T05:36:40.630140500Z"},
        {"excel", "44012.5868055556", "2020-06-30T14:05:00Z"},
        {"%d.%m.%Y %H.%M", "30.06.2020 14.05", "2020-06-30T14:05:00Z"},
        {"%F %I:%M:%S.%f %p %z", "2020-06-30 04:05:00.25 PM +0200", "2020-06-30T14:05:00.250Z"},
        {"%F %T CST", "2020-06-30 14:05:00 CST", "2020-06-30T14:05:00Z"},
        {"%b %d %T", "Feb 29 14:05:00", "2000-02-29T14:05:00Z"},
        {"%s", "1593525900", "2020-06-30T14:05:00Z"},
        {"%F", "2020-06-31", "calendar"},
        {"%F", "2020-06-30 and more", "match"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect(cases[i][0], cases[i][1], cases[i][2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_an_instant_reads_the_same),
        cmocka_unit_test(fractions_and_edges_are_exact),
        cmocka_unit_test(what_is_no_time_is_refused_with_its_cause),
        cmocka_unit_test(a_format_settles_order_unit_or_pattern),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
