/* SPDX-License-Identifier: MIT */
/* Logs as people have them: each gives the result of the clean one, or a message with the cause. */
#include "run.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *key, *time, *input;
    const char *words; /* of a refusal */
} sample;

/* Two beats of "a", a minute apart. */
#define T1 "2020-06-30T14:05:00Z"
#define T2 "2020-06-30T14:06:00Z"
#define OUTAGE(key) "2020-06-30T14:05:30Z\tdown\t" key "\t" T1 "\n" T2 "\tup\t" key "\t" T1 "\n"

static process_result replay(const char *key, const char *time, const char *input)
{
    return process_run(REPLAY("--timeout", "30s", "--key", key, "--time", time), input);
}

static void expect_all(const sample *samples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        process_result result = replay(samples[i].key, samples[i].time, samples[i].input);
        if (result.status != (samples[i].words != nullptr) ||
            (!result.status && strcmp(result.output, OUTAGE("a")) != 0))
            print_error("%s\n", samples[i].input);
        if (samples[i].words)
            expect_refusal(result, 1, samples[i].words);
        else
            expect_output(result, OUTAGE("a"), "2 beats of 1 key ");
    }
}

static void a_table_reads_the_same_however_it_was_saved(void **)
{
    static const char *const tables[] = {
        "t,k\n" T1 ",a\n" T2 ",a",
        "\xef\xbb\xbfT,K\r\n" T1 ",a\r\n" T2 ",a\r\n\x1a",
        "t,k\r" T1 ",a\n" T2 ",a\r",
        "t\tk\tv\n" T1 "\ta\t1,5\n" T2 "\ta\t\n",
        "sep=;\nt;k;v\n" T1 ";a;1,5\n;;\n" T2 ";a;2,5\n;;\n",
        "t | k\n---+---\n" T1 " | a\n" T2 " | a\n",
        "  t   k\n" T1 "  a\n \t \n" T2 " a\t\n",
        "\"t\",\"k\"\n\"" T1 "\", \"a\"\n\"\",\"\"\n\"" T2 "\",\"a\" \n",
        "t,k,v\n" T1 ",a,\"two\nlines, \"\"quoted\"\"\"\n" T2 ",a,12\" pipe\n",
        "t,k,v\n" T1 ",a,\"so\" he said\n" T2 ",a,x;y|z\n",
        "Beats of t and k in 2020\n\nt , k \n" T1 ", a\n" T2 ",a \n",
        "Report,,\nExported,by someone,\n,,\nt,k,v\n" T1 ",a,1\n" T2 ",a,2\n",
        "# made by a logger\n# t k\n" T1 " a\n" T2 " a\n",
        "t,k\n# exported," T2 "\n" T1 ",a\n" T2 ",a\n",
        "t,k\n" T1 ",a\n\xef\xbb\xbft,k\n" T2 ",a\n",
        "t k note\n2020-06-30 14:05:00 a all is well\n2020-06-30 14:06:00 a ok\n",
        "t k\n6/30/2020 2:05 PM a\n6/30/2020 2:06 PM a\n"};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        expect_all((sample[]){{"k", "t", tables[i], nullptr}, {"2", "1", tables[i], nullptr}}, 2);
}

static void logs_need_no_option_beyond_their_columns(void **)
{
    static const char access[] =
        "a - - [30/Jun/2020:16:05:00 +0200] \"GET /x,y;z HTTP/1.1\" 200 5 \"-\" \"A \\\" B\" a\n"
        "a - me [30/Jun/2020:10:06:00 -0400] \"GET /\\\\\" 200 5 \"-\" \"C (D; E, F)\" a\n";
    static const char python[] = "2020-06-30 14:05:00,000 a up\n2020-06-30 14:06:00,000 a up\n";
    static const char apart[] = "date,time,k\n30/06/2020,14:05,a\n30/06/2020,14:06,a\n";
    static const sample samples[] = {
        {"1", "4", access, nullptr},
        {"10", "4", access, nullptr},
        {"3", "1", python, nullptr},
        {"2", "1", python, nullptr},
        {"k", "date", apart, nullptr},
        {"k", "time", apart, nullptr},
        {"2", "1", "A title\n\n" T1 ",a\n" T2 ",a\n", nullptr},
        {"2", "1", "sep=;\n" T1 ";a\n" T2 ";a\n", nullptr},
        {"1", "2", "a,1593525900,x;1\na,1593525960,x;2\n", nullptr},
        {"1", "2", "a 2020-06-30 14:05:00,000\na 2020-06-30 14:06:00,000\n", nullptr},
        {"1", "2", "a 1593525900\na 1593525960\n", nullptr},
        {"2", "1", "1593525900,0;a\n1593525960,0;a\n", nullptr},
        {"c-ip", "date",
         "#Version: 1.0\n#Fields: date time c-ip\n2020-06-30 14:05:00 a\n2020-06-30 14:06:00 a\n",
         nullptr},
        {"k", "t", "{\"t\":\"" T1 "\",\"k\":\"a\"}\r\n\n{\"K\":\"\\u0061\",\"t\":1593525960.0}",
         nullptr},
        {"at.k", "t",
         "{\"t\":1593525900000,\"at\":{\"k\":\"a\"}}\n{\"t\":\"" T2 "\",\"at.k\":\"a\"}\n",
         nullptr}};
    expect_all(samples, COUNT_OF(samples));
}

static void numbers_side_by_side_are_not_a_date(void **)
{
    expect_refusal(replay("2", "1", "10 5 20\n"), 1, "time '10' is not a count");
}

static void comments_later_headers_and_pairs_read_as_they_are(void **)
{
    static const char zeek[] =
        "#separator \\x09\n#fields\tt\tk\n#types\ttime\taddr\n1593525900.0\ta\n"
        "#close\t2020\n#fields\tn\tk\tt\n1\ta\t1593525960.0\n#close\t2020\n";
    static const sample samples[] = {
        {"k", "t", zeek, nullptr},
        {"2", "1", zeek, "input:7: below the header on line 6, column 1 is 'n' where it was 't'"},
        {"2", "1", "# note\n" T1 ",a\n#" T1 ",b\n# \"open\n" T2 ",a\n", nullptr},
        {"k", "t", "t,k\n" T1 ",a\n\nv;k;t\n1;a;" T2 "\n", nullptr},
        {"k", "t",
         T1 ",a\n"
            "t,k\n" T2 ",a\n",
         nullptr},
        {"k", "t", "t,k,v\n" T1 ",a,1\nt,v\n" T2 ",1\n",
         "input:4: below the header on line 3, no column"},
        {"k", "t", "t=" T1 " m=\"k=b \\\" k=c\" k=a\nk=\"a\" t=2020-06-30 14:06:00 n=1\n",
         "input:2"},
        {"k", "t", "t=2020-06-30 14:05:00 k=a\nk=\"a\" m=\"k=b \\\" k=c\" t=2020-06-30 14:06:00\n",
         nullptr},
        {"k", "t", "t=" T1 ", k=a, n=1\nt=" T2 ", k=a, n=2\n", nullptr},
        {"k", "1", T1 " INFO k=a is up\n" T2 " WARN k=a\n", nullptr},
        {"k", "d",
         "d=2020-06-30 c=16:05:00 tz=\"+0200\" k=a\nd=2020-06-30 c=14:06:00 tz=+0000 k=a\n",
         nullptr},
        {"k", "t", "t=" T1 " k=bay 2 n=1\n", "where the key 'bay' ends"},
        {"k", "1", T1 " k=rack 1 n=3\n", "where the key 'rack' ends"},
        {"k", "1", T1 " beat k=a, v=1\n" T2 " beat k=a\n", nullptr},
        {"k", "d", "<189>d=2020-06-30 c=14:05 k=a\n<189>d=2020-06-30 c=14:06 k=a\n", nullptr},
        {"1", "2",
         "a," T1 "\n\xef\xbb\xbf"
         "a," T2 "\n",
         nullptr},
        {"3", "1", T1 " [x[1] y] a\n-- Reboot --\n" T2 " [x] a\n", nullptr},
        {"1", "2", "a,ok\nb,ok\nc,ok\n", "time 'ok'"},
        {"k", "t", "t Power State k v\n" T1 " on a 1\n", "the header has more words"},
        {"k", "t", "t=" T1 " k=a k=b\n", "named twice"}};
    expect_all(samples, COUNT_OF(samples));
    expect_output(replay("1", "2", "# 2," T1 "\n# 2," T2 "\n"), OUTAGE("# 2"), "");
    expect_output(replay("1", "2", "#7," T1 "\n#7," T2 "\n"), OUTAGE("#7"), "");
}

static void no_part_of_a_time_is_dropped(void **)
{
    static const sample samples[] = {
        {"4", "1", "2020-06-30 14:05:00, Info a ok\n2020-06-30 14:06:00, Info a ok\n", nullptr},
        {"k", "c", "d,c,h,k\n2020-06-30,2:05,PM,a\n2020-06-30,02:06,pm,a\n", nullptr},
        {"k", "t", "t,o,k\n2020-06-30 16:05,+02:00,a\n2020-06-30 14:06,,a\n", nullptr},
        {"k", "t", "t,tz,k\n2020-06-30 16:05,CEST,a\n2020-06-30 14:06,UTC,a\n", nullptr},
        {"k", "t", "t,land,k\n2020-06-30 14:05,EST,a\n2020-06-30 14:06,EST,a\n", nullptr},
        {"k", "t", "t,v,k\n2020-06-30 14:05,-1200,a\n2020-06-30 14:06,-7,a\n",
         "may be the time's zone"},
        {"k", "d", "d,k,c\n2020-06-30,a,14:05\n", "input:2: time '2020-06-30' has no clock"},
        {"k", "d", "d,h,k\n2020-06-30,14,a\n2020-06-30,15,a\n", "has no clock"},
        {"k", "d", "{\"d\":\"2020-06-30\",\"k\":\"a\",\"c\":\"14:05\"}\n", "has no clock"},
        {"k", "t", "t,k,h\n2020-06-30 2:05,a,PM\n", "'PM' may be part of the time"},
        {"k", "t", "t,k,o\n2020-06-30 2:05,a,+0200\n", "'+0200' may be the time's zone"},
        {"k", "t", "t,utc_offset,k\n2020-06-30 2:05,120,a\n", "'120' may be the time's zone"},
        {"k", "t", "t,offset,k\n2020-07-01 00:05,+10,a\n2020-07-01 01:06,+11,a\n", nullptr},
        {"7", "1", "Wed Jul 1 01:05:00 +11 2020 a\nWed Jul 1 01:06:00 +11 2020 a\n", nullptr},
        {"k", "t", "t,delta,k\n2020-06-30 14:05,-05,a\n", "'-05' may be the time's zone"},
        {"k", "t", "t,k,zone\n2020-06-30 14:05,a,PDT\n", "'PDT' may be the time's zone"},
        {"k", "t", "t,k,zone\n2020-06-30 14:05,a,north\n2020-06-30 14:06,a,3\n", nullptr},
        {"k", "t", "t,year,k\nJun 30 14:05:00,2019,a\n", "'2019' may be the time's year"},
        {"1", "2", "a Jun 30 14:00:00 2011\na Jun 30 14:01:00 2012\n", "may be the time's year"},
        {"k", "d", "d,x,k\n2020-06-30,010000,a\n", "has no clock"},
        {"2", "1", "30/06/2020 2:05:00 p. m.,a,1\n", "give --separator"},
        {"k", "c", "d,c,k\n20200630,140500,a\n", "give its unit"},
        {"3", "1", "2020-06-30 14.05.00 a\n2020-06-30 14.06.00 a\n", "has no clock"},
        {"3", "1", "2020-06-30 14:05:00:123 a\n", "input:1:"},
        {"3", "1", "2020-06-30 14:05 a\n2020-06-30 16:06 +0200 a\n",
         "input:2: '+0200' may be part"}};
    expect_all(samples, COUNT_OF(samples));
}

static void each_guess_has_an_option(void **)
{
    static const char *const cases[][3] = {
        {"--key=k --time=d", "d,k,c\n2020-06-30,a,14:05\n2020-06-30,a,14:06\n", "--time=c"},
        {"--key=k --time=d",
         "{\"d\":\"2020-06-30\",\"k\":\"a\",\"c\":\"14:05\"}\n{\"d\":\"2020-06-30\",\"k\":\"a\","
         "\"c\":\"14:06\"}\n",
         "--time=c"},
        {"--key=2 --time=1", T1 ", a b\n" T2 ", a b\n", "--separator=blanks"},
        {"--key=2 --time=1", T1 "^a\n" T2 "^a\n", "--separator=^"},
        {"--key=2 --time=1", "0,1\n" T1 ",a\n" T2 ",a\n", "--header"},
        {"--key=2 --time=1", "t,a\n" T1 ",a\n" T2 ",a\n", "--header"},
        {"--key=3 --time=1", "200630 140500 a\n200630 140600 a\n",
         "--time-format=%y%m%d\\ %H%M%S"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char options[128];
        snprintf(options, sizeof options, "%s %s --timeout=30s", cases[i][0], cases[i][2]);
        expect_refusal(replay_with(cases[i][0], cases[i][1]), 1, "input:");
        expect_output(replay_with(options, cases[i][1]), OUTAGE("a"), "2 beats");
    }
    expect_refusal(replay_with("--key=2 --time=1 --no-header", "t,k\n" T1 ",a\n"), 1,
                   "input:1: time 't'");
    expect_output(replay("1", "2", "rack|1,1593525900\nrack|1,1593525960\n"), OUTAGE("rack|1"), "");
}

static void a_pattern_reads_any_other_shape(void **)
{
    expect_output(replay_with("--timeout=30s --pattern=h=(?<key>\\w+).*@(?<time>\\S+)",
                              "env,h=a,x=1 @" T1 "\n\nnoise\nh=a @1593525960000\n"),
                  OUTAGE("a"), "1 line did not match");
    expect_output(replay_with("--timeout=30s --pattern=(?<time>.{10})/(?<key>.)/(?<time>.*)",
                              "2020-06-30/a/14:05\r\n2020-06-30/a/14:06\r\n"),
                  OUTAGE("a"), "");
    expect_refusal(replay_with("--pattern=(?<key>x)(?<time>y)", "a\nb\n"), 1,
                   "none of the 2 lines");
    expect_refusal(replay_with("--pattern=(?<key>x)", ""), 2, "named time");
    expect_refusal(replay_with("--pattern=(?<key>x", ""), 2, "at byte 8: missing closing");
    expect_refusal(replay_with("--pattern=(?<key>.)(?<time>.+)", "a?\n"), 1, "input:1: time '?'");

    static char line[500000];
    memset(line, 'a', sizeof line - 3);
    stpcpy(line + sizeof line - 3, "!x");
    expect_refusal(
        replay_with("--skip-bad --pattern=(?<key>(a+)+)(?<time>x)", line + sizeof line - 99), 1,
        "input:1: --pattern backtracks");
    expect_refusal(replay_with("--pattern=(?<key>a(?:a|b){9})[ab]*(?<time>\\d)", line), 1,
                   "backtracks");
    stpcpy(line + sizeof line - 30, " h=a @" T1);
    expect_output(replay_with("--pattern=(*UTF)(?x)h=(?<key>.).*@(?<time>.*)#note", line), "",
                  "1 beat");
}

static void a_key_keeps_its_bytes(void **)
{
    expect_output(replay("2", "1", T1 ",\"x,\"\"y\"\"\n\\\"\n" T2 ",\"x,\"\"y\"\"\n\\\"\n"),
                  OUTAGE("x,\"y\"\\n\\\\"), "");
    expect_output(replay("k", "t", "{\"t\":\"" T1 "\",\"k\":7}\n{\"t\":\"" T2 "\",\"k\":\"7\"}\n"),
                  OUTAGE("7"), "");
}

static void a_row_that_may_be_a_beat_is_never_passed_over(void **)
{
    static const sample samples[] = {
        {"k", "t", "t,k\n" T1 ",a\nsoon,a\n", "input:3: time 'soon'"},
        {"k", "t", "t,k,v\n" T1 ",a,\"1\r\n2\"\r\n" T2 ",,\n", "input:4: the key is empty"},
        {"k", "t", "t,k\n" T1 ",a\n" T2 "\n", "input:3: there is no column 2"},
        {"k", "t", "t,k\n" T1 ",a\n2020,a\n", "input:3: time '2020' is not a count"},
        {"k", "t", "t,k\n" T1 ",\"a\n" T2 ",a\n", "input:2: a quote is not closed"},
        {"k", "t", "t,k\n" T1 ",\"a\n" T2 ",\"a\"\n", "input:2: a quote is not closed"},
        {"k", "d", "d,t,k\n2020-06-30,14:05,a\n2020-06-30,,a\n", "input:3: time"},
        {"2", "1", "2020-06-31T00:00:00,b\n" T1 ",a\n", "input:1: time"},
        {"1", "2", "a,1593525900\na,159352596", "input:2: time '159352596' is not a count"},
        {"1", "2", "a," T1 "\na,2020-06-30T14:06", "input:2: the time is shorter"},
        {"k", "t", "t,k,v\n" T1 ",ab,1\n" T2 ",a", "input:3: the row ends in its key"},
        {"2", "1", "2020-06-31,b\nnever,c\n" T1 ",a\n", "input:1: time"},
        {"k", "t", "n,t,k\n1,14:05:00,a\n", "input:2: time '14:05:00'"},
        {"2", "1", "2020-06-30 14:05:00 CST,a\n", "zone's name"},
        {"2", "1", "2020-06-30 14:05:00 IST\ta\n", "zone's name"},
        {"2", "1", "never,a\n" T1 ",a\n", "input:1: time"},
        {"2", "1", ",b\n" T1 ",a\n", "input:1: time"},
        {"2", "1", "b\n" T1 ",a\n", "input:1:"},
        {"2", "1", ",b\nt,k\n" T1 ",\n", "input:3: the key"},
        {"2", "1", "t,k\nnever,b\n" T1 ",a\n", "input:2: time"},
        {"2", "1", "2020-06-30 14:05:00,a\n2020-06-30 25:00:00,a\n2020-06-30 26:00:00,a\n",
         "input:2: time"},
        {"k", "t", "{\"t\":1593525900,\"k\":\"a\"}\n{\"t\":2,\"k\":\"a\n",
         "input:2: JSON is cut short"},
        {"k", "t", "{\"t\":1593525900,\"k\":\"a\"}{\"t\":2,\"k\":\"a\"}\n",
         "input:1: more follows"},
        {"k", "t", "{\"t\":1593525900,\"k\":[]}\n", "'k' is neither"},
        {"k", "t", "{\"t\":1593525900,\"k\":0000000007}\n", "not valid JSON"},
        {"k", "t", "{\"t\":1593525900,\"k\":99999999999999999999}\n", "beyond 64 bits"},
        {"k", "t", "{\"t\":1593525900,\"k\":-9223372036854775809}\n", "beyond 64 bits"}};
    expect_all(samples, COUNT_OF(samples));
}

static void an_unused_json_member_may_be_an_integer_of_any_size(void **)
{
    static const sample samples[] = {
        {"k", "t",
         "{\"id\":340282366920938463463374607431768211455,\"t\":\"" T1 "\",\"k\":\"a\"}\n"
         "{\"t\":\"" T2 "\",\"é\":[-9223372036854775809,1e5,\"\\u00301234567890é\"],\"k\":\"a\"}\n",
         nullptr},
        {"k", "t", "{\"id\":99999999999999999999,\"t\":\"" T1 "\",\"k\":\"é\",}\n",
         "not valid JSON"}};
    expect_all(samples, COUNT_OF(samples));
}

static void json_that_would_merge_keys_is_refused(void **)
{
    static const sample samples[] = {
        {"k", "t", "{\"t\":1593525900,\"k\":\"\\ud800\"}\n", "input:1: member 'k' has a surrogate"},
        {"k", "t", "{\"t\":1593525900,\"k\":\"x\\uDC01\"}\n",
         "input:1: member 'k' has a surrogate"},
        {"k", "t", "{\"t\":1593525900,\"k\":007}\n", "input:1: not valid JSON"},
        {"k", "t", "{\"t\":1593525900,\"k\":-007}\n", "needless sign or zeros"},
        {"k", "t", "{\"t\":1593525900,\"k\":00}\n", "needless sign or zeros"},
        {"k", "t", "{\"t\":1593525900,\"k\":1e}\n", "input:1: not valid JSON"},
        {"k", "t", "{\"t\":1593525900,\"k\":\"a\",\"k\\u0000\\\"\" :\"b\"}\n",
         "name holds \\u0000"},
        {"k", "t",
         "{\"t\":\"" T1 "\",\"k\":\"a\",\"\\\\u0000\":\"\\u0000\\\":\\ud800\"}\n"
         "{\"t\":\"" T2 "\",\"k\":\"a\",\"v\":NaN}\n",
         nullptr}};
    expect_all(samples, COUNT_OF(samples));
    expect_output(
        replay("k", "t",
               "{\"t\":1593525900,\"k\":\"\\ud83d\\ude00\"}\n{\"t\":1593525900,\"k\":\"\\ufffd\"}"),
        "", "2 keys");

    /* Some versions of json-c lose these pairs. They must never become one key. */
    process_result result = replay(
        "k", "t",
        "{\"t\":1593525900,\"k\":\"\\ud876\\udc00\"}\n{\"t\":1593525900,\"k\":\"\\ud836\\udc00\"}");
    assert_non_null(strstr(result.errors, result.status ? "surrogate" : "2 keys"));
    process_result_free(&result);
}

static void a_first_row_is_not_taken_for_the_header_in_silence(void **)
{
    static const char *const headers[] = {"b,Created_At,", "Device ID,garbage,", "b,garbage,volts"};
    static const char *const beats[] = {"b,garbage", "b,timeout,3", "device-b,garbage,NULL"};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        char log[256];
        snprintf(log, sizeof log, "%s\na," T1 ",1\na," T2 ",2\n", headers[i]);
        expect_output(replay("1", "2", log), OUTAGE("a"), "input:1: took '");
        snprintf(log, sizeof log, "%s\na," T1 ",1\na," T2 ",2\n", beats[i]);
        expect_refusal(replay("1", "2", log), 1, "give --header if");
    }
    expect_refusal(replay("1", "2", "b,NULL\na," T1 "\n"), 1, "input:1: time 'NULL'");

    static const sample samples[] = {
        {"1", "2", "# Exported,2020-07-01T00:00Z\na," T1 "\na," T2 "\n", nullptr},
        {"1", "2", "Exported,2020-07-01T00:00Z\ndevice,time\na," T1 "\na," T2 "\n", nullptr},
        {"1", "2", "a," T1 "\ndevice,time\na," T2 "\n", nullptr},
        {"2", "1", "last_heartbeat,service\n" T1 ",a\n" T2 ",a\n", nullptr},
        {"2", "1", "no data,b\n" T1 ",a\n", "give --header"},
        {"2", "1", "0,1\n" T1 ",a\n", "give --header"},
        {"k", "t", "t,k\n" T1 ",a\n#VALUE!,a\n", "input:3: time '#VALUE!'"},
        {"k", "t", "t,k\n" T1 ",a\n########,a\n", "input:3: time '########'"}};
    expect_all(samples, COUNT_OF(samples));

    char input[32768], *end = stpcpy(input, "b,time\n");
    for (int i = 0; i < 1000; i++)
        end = stpcpy(end, "a," T1 "\n");
    stpcpy(end, "b," T2 "\n");
    expect_refusal(replay("1", "2", input), 1, "input:1: time 'time'");
}

static void a_stray_separator_cannot_move_the_key(void **)
{
    static const char moved[] = "input:2: the row has 4 fields and the header 3";
    static const sample samples[] = {
        {"k", "t", "t,name,k\n" T1 ",Doe, Jo,a\n", moved},
        {"3", "1", "t,name,k\n" T1 ",Doe, Jo,a\n" T2 ",Al,a\n", moved},
        {"k", "t", "t,v,k\n" T1 ",1,5,a\n", moved},
        {"k", "t", "t,k,v\n" T1 ",Doe, Jo,1\n", moved},
        {"k", "t", "t,k,v\n2020-06-30 14:05:00,250,a,1\n", moved},
        {"k", "t", "t,k,v\n\"1\"," T1 ",a,1\n", "input:2: time '1'"},
        {"k", "t", "k,v,t\na,1,5,1593525900\n", "input:2: time '5'"},
        {"k", "t", "k,v,from,t\na,1,5," T1 "," T2 "\n", "input:2: the row has 5"},
        {"k", "t", "t,v,k,note\n" T1 ",1,a,\n" T2 ",1,5,a,\n", "input:3: the row has 5"},
        {"k", "t", "t,v,k,note\n" T1 ",1,a,,\n" T2 ",1,a,,\n", nullptr},
        {"k", "t", "t,v,k\n" T1 ",1,a\n" T2 ",1,a,,\n", nullptr},
        {"k", "t", "t,v,k,note\n" T1 ",\"1,5\",a,\"x,y\"\n" T2 ",1,a,well, thanks, you\n", nullptr},
        {"k", "t", "t,k,v\n" T1 ",a,1,5\n" T2 ",a,2,5\n", nullptr},
        {"k", "t", "t,k,v\n" T1 ",a,1\n" T2 ",a,{\"x\":1,\"y\":2}\n", nullptr},
        {"k", "t", "t,k,v\n" T1 ",rack,1,5\n" T2 ",a,1\n", moved},
        {"k", "t", "t,k,v\n" T1 ",Doe,Jo,ok\n" T2 ",Doe,Al,ok\n", moved},
        {"2", "1", T1 ",Doe,Jo,1\n" T1 ",Doe,Al,2\n" T1 ",a,3\n" T2 ",a,3\n",
         "input:1: the row has 4"},
        {"k", "t", "t,k,v\n" T1 ",Hall,1,ok\n" T1 ",Hall,2,ok\n" T2 ",a,ok\n", moved},
        {"k", "t", "t,k\n" T1 ",rack,1\n" T2 ",rack,2\n", "input:2: the row has 3"},
        {"k", "t", "t k\n" T1 " a\n" T2 " bay 2\n", "input:3: the row has 3"},
        {"3", "1", T1 ",x,a\n" T1 ",x, y,a\n" T2 ",x, z,a\n", "input:2: the row has 4"},
        {"k", "t", "k,t,v\na,1593525900,1,5\na," T2 ",x,y\n", nullptr},
        {"3", "1", T1 ",1,a\n" T2 ",1,a,more\n", "input:2: the row has 4"}};
    expect_all(samples, COUNT_OF(samples));
}

static void a_zone_name_is_neither_dropped_nor_the_key(void **)
{
    static const char zoned[] = "2020-06-30 16:05:00 CEST a\n2020-06-30 10:06:00 EDT a\n";
    static const sample samples[] = {
        {"2", "1", zoned, nullptr},
        {"4", "1", zoned, nullptr},
        {"1", "2", "a 2020-06-30T16:05:00 CEST\na 2020-06-30T14:06:00 UTC\n", nullptr},
        {"2", "1", "Tue Jun 30 16:05:00 CEST 2020 a\nTue Jun 30 23:06:00 JST 2020 a\n", nullptr},
        {"2", "1", "2020-06-30 15:05:00 +0100 BST a\n2020-06-30 15:06:00 +0100 BST a\n", nullptr},
        {"2", "1", "2020-06-30 15:05:00 CET,a\n2020-06-30 16:06:00 CEST,a\n", nullptr},
        {"k", "date", "date time v k\n2020-06-30 16:05 CEST 1 a\n2020-06-30 16:06 CEST 1 a\n",
         nullptr},
        {"k", "date", "date time tz k\n2020-06-30 16:05 CEST a\n2020-06-30 16:06 CEST a\n",
         nullptr},
        {"4", "1", "2020-06-30 14:05:00 INFO a\n2020-06-30 14:06:00 WARN a\n", nullptr},
        {"2", "1", "2020-06-30 11:05:00 -03 a\n2020-06-30 11:06:00 -03 a\n", nullptr},
        {"3", "1", T1 " Asia/dc1 a\n" T2 " Asia/dc2 a\n", nullptr},
        {"3", "1", "2020-06-30 16:05:00 CEST a\n", "input:1: 'CEST' may be the key"},
        {"3", "1", "2020-06-30 14:05 a x\n2020-06-30 16:06 CEST a x\n",
         "input:2: 'CEST' may be part"},
        {"3", "1", T1 " HST a\n" T2 " HST a\n", nullptr},
        {"2", "1", "2020-06-30 14:05:00\n", "input:1: there is no column"},
        {"2", "1", "2020-06-30 14:05:00 Europe/Paris a\n", "zone's name"},
        {"2", "1", "2020-06-30 16:05:00 (CEST) a\n2020-06-30 16:06:00 (CEST) a\n", nullptr},
        {"2", "1", "2020-06-30 14:05:00 CST a\n",
         "input:1: time '2020-06-30 14:05:00 CST' has a zone"},
        {"1", "2", "a 2020-06-30 14:05:00 IST\n",
         "input:1: time '2020-06-30 14:05:00 IST' has a zone"}};
    expect_all(samples, COUNT_OF(samples));
    expect_output(replay("3", "1", "2020-06-30 14:05:00 WEST\n2020-06-30 14:06:00 WEST\n"),
                  OUTAGE("WEST"), "");
    expect_output(
        replay("3", "1",
               "2020-06-30 14:05 EST 1\n2020-06-30 14:05 FIN 2\n2020-06-30 14:05 SWE 3\n"),
        "", "3 keys from 2020-06-30T14:05:00Z");
}

static void a_column_that_is_not_there_lists_those_that_are(void **)
{
    static const sample samples[] = {
        {"id", "t", "A title\nt;k\n1;a\n",
         "no column is named 'id'; give a number, or one of 't', 'k'"},
        {"id", "when", "t,k\n1,a\n", "one of 't', 'k'"},
        {"id", "t", "A title\nt k\n1 a\n", "one of 't', 'k'"},
        {"k", "t", "t,k,k\n1,a,b\n", "more than one column is named 'k'"},
        {"id", "t", "{\"t\":1593525900,\"k\":\"a\"}\n", "'id' is missing; the row has 't', 'k'"},
        {"k", "t", "[\n{\"t\":1593525900,\"k\":\"a\"},\n{\"t\":1593525900,\"k\":\"a\"}\n]\n",
         "JSON array"},
        {"3", "1", "t,k\n1,a\n", "no column 3"}};
    expect_all(samples, COUNT_OF(samples));
}

static void a_later_row_settles_day_against_month(void **)
{
    expect_output(replay("2", "1", "01/02/2020 00:30 +0100,a\n13/01/2020,b\n"),
                  "2020-01-13T00:00:30Z\tdown\tb\t2020-01-13T00:00:00Z\n",
                  "to 2020-01-31T23:30:00Z");
    expect_output(
        replay("2", "1", "01/02/2020 00:30 +0100,a\n2020-01-13,b\n1/13/2020,b\n1/3/2020,c\n"),
        "2020-01-01T23:30:30Z\tdown\ta\t2020-01-01T23:30:00Z\n"
        "2020-01-03T00:00:30Z\tdown\tc\t2020-01-03T00:00:00Z\n",
        "");
    expect_output(replay("2", "1", "05/05/2020,a\n"), "", "from 2020-05-05T");
}

static void what_the_file_cannot_settle_is_not_guessed(void **)
{
    static const sample samples[] = {
        {"2", "1", "01/01/2020,a\n01/02/2020,a\n", "input:2: nothing in the file settles"},
        {"2", "1", "01.02.2020,a\n", "--time-format dmy or mdy"},
        {"2", "1", "13/01/2020,a\n01/13/2020,a\n", "on line 1 disagree"},
        {"2", "1", "20/06/30 14:05:00,a\n", "--time-format dmy, mdy or ymd"},
        {"2", "1", "44012.5,a\n44012.75,a\n", "--time-format s, ms, us, ns or excel"},
        {"2", "1", "202006301405,a\n", "a pattern such as"}};
    expect_all(samples, COUNT_OF(samples));
    expect_output(process_run(REPLAY("--timeout=1s", "--key=2", "--time=1", "--time-format=mdy"),
                              "01/02/2020,a\n"),
                  "", "from 2020-01-02T");
}

static void skipped_rows_are_counted_and_the_rest_are_kept(void **)
{
    expect_output(process_run(REPLAY("--timeout=30s", "--key=k", "--time=t", "--skip-bad"),
                              "t,k\n(UTC),\n" T1 ",a\n\n,\n1,\"open\nsoon,a\n" T2 ",a\nTotal,2\n"),
                  OUTAGE("a"), "4 bad rows skipped");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unused_json_member_may_be_an_integer_of_any_size),
        cmocka_unit_test(a_table_reads_the_same_however_it_was_saved),
        cmocka_unit_test(logs_need_no_option_beyond_their_columns),
        cmocka_unit_test(numbers_side_by_side_are_not_a_date),
        cmocka_unit_test(comments_later_headers_and_pairs_read_as_they_are),
        cmocka_unit_test(no_part_of_a_time_is_dropped),
        cmocka_unit_test(each_guess_has_an_option),
        cmocka_unit_test(a_pattern_reads_any_other_shape),
        cmocka_unit_test(a_key_keeps_its_bytes),
        cmocka_unit_test(a_row_that_may_be_a_beat_is_never_passed_over),
        cmocka_unit_test(json_that_would_merge_keys_is_refused),
        cmocka_unit_test(a_first_row_is_not_taken_for_the_header_in_silence),
        cmocka_unit_test(a_stray_separator_cannot_move_the_key),
        cmocka_unit_test(a_zone_name_is_neither_dropped_nor_the_key),
        cmocka_unit_test(a_column_that_is_not_there_lists_those_that_are),
        cmocka_unit_test(a_later_row_settles_day_against_month),
        cmocka_unit_test(what_the_file_cannot_settle_is_not_guessed),
        cmocka_unit_test(skipped_rows_are_counted_and_the_rest_are_kept),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
