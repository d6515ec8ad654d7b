/* SPDX-License-Identifier: MIT */
/* The reader on a stream: each case holds whether its lines arrive one by one or together. */
#include "support/test.h"

#include <stdlib.h>

#include "stream.h"

#define T "2020-06-30T14:05:00Z"

/* `expected` is as stream_keys has it, with a bar for each newline. "?" is any question. */
static void expect_with(const char *key, int option, const char *value, const char *lines,
                        const char *expected)
{
    input_options options = input_options_new(false);
    assert_int_equal(key ? input_option(&options, OPTION_KEY, key) : 0, 0);
    assert_int_equal(option ? input_option(&options, option, value) : 0, 0);
    for (size_t at_once = 1; at_once <= 100; at_once *= 100) {
        char *keys = stream_keys(&options, text_of(lines), at_once);
        for (char *newline; (newline = strchr(keys, '\n'));)
            *newline = '|';
        if (strcmp(expected, "?") == 0 ? !strchr(keys, '?') : strcmp(keys, expected) != 0)
            fail_msg("%s\n%zu at once: got %s, wanted %s", lines, at_once, keys, expected);
        free(keys);
    }
}

static void expect(const char *key, const char *lines, const char *expected)
{
    expect_with(key, 0, nullptr, lines, expected);
}

static void a_key_is_picked_by_number(void **)
{
    expect("2", "1,a\n1,a b\n\n2,\"c \"\"d\"\"\"\nnone\n3,\n4,\"open", "a|a b|-|c \"d\"|!|!|!|");
    expect("1", "a ok\nb ok\nc load=0,5\nd", "a|b|c|d|");
    expect("1", "a,21.5,all ok\nb,3,ok", "a|b|");
    expect("1", "a\nb\nc,1", "a|b|c|");
    expect("1", "a - [1,2] \"B (C; D)\"\nb - [3] \"E\"", "a|b|");
    expect("1", "\"a b\",\"c\"\n\"d\",e", "a b|d|");
    expect("1", "f/a {\"t\":21,\"h\":40}\nf/b [1,1593525900,3]", "f/a|f/b|");
    expect("2", "# made, by hand\n" T ",a\n#" T ",b\n", "-|a|-|");
}

static void a_time_shows_where_the_key_stands(void **)
{
    expect("1", "rack;1," T "\nrack 2," T, "rack;1|rack 2|");
    expect("1", "#7," T "\n#group,false", "#7|-|");
    expect("3", "2020-06-30 14:05:00,123 a x, y", "a|");
    expect("2", "2020-06-30 14:05:00 a x\n2020-06-30 14:05:00 b y\n  at line 7", "a|b|!|");
    expect("4", "Jun 30 14:05:00 a x, y\nJul  1 00:00:00 b x", "a|b|");
    expect("2", "2020-06-30 14:05:00,123", "123|");
    expect("3", T ",x,a\n" T ",x,a\n" T ",Doe, Jo,b\n,x,c", "a|a|!|!|");
}

static void a_key_is_picked_by_name(void **)
{
    expect("id", "#id,t\na,1", "-|a|");
    expect("id", "t id note\n2020-06-30 14:05 a all is well\n2020-06-30 14:05 b ok", "-|a|b|");
    expect("id", "t,id\n1,a\nt,id\n2,id\nid,t\nb,3\n", "-|a|-|id|-|b|");
    expect("id", "id,kind\na,fan\nb,id\nkind,id\nfan,c\n", "-|a|b|-|c|");
    expect("id", "t,id,v\n" T ",a,1\n" T ",a,1\nt,v\n" T ",1\nv,t,id\n1," T ",b", "-|a|a|-|!|-|b|");
    expect("id", "t,who,id,note\n1,Doe, Jo,a,x\n2,Al,b,x, y\n3,Al,c,x", "-|!|b|c|");
    expect("a.id", "{\"a\":{\"id\":7}}\n{\"a.id\":\"x\"}\n{\"a\":1}\n{\"a\"", "7|x|!|!|");
    expect("id", "n=1 id=a m=\"id=b, c\"\nid=\"d \\\"e\" n=2\nn=3", "a|d \"e|!|");
    expect("id", "Jun 30 14:05:00 gw: to=x, id=a, n=1\nJun 30 14:05:00 gw: to=y, id=b", "a|b|");
    expect("id", "t,id,v\n" T ",a,1\n" T ",a,1\nid,offline\n" T ",b,1", "-|a|a|!|b|");
    expect("id", "id=a,n=1\nn=2, id=b c", "a|b c|");
}

static void what_one_line_cannot_settle_is_asked(void **)
{
    expect("1", "rack;1,5", "?");
    expect_with("1", OPTION_SEPARATOR, ",", "rack;1,5", "rack;1|");
    expect("1", "pump 7,ok", "?");
    expect("1", "rack|1 ok", "?");
    expect("2", "time,id\n1,a", "?");
    expect_with("2", OPTION_HEADER, nullptr, "time,id\n1,a\ntime,id", "-|a|-|");
    expect_with("2", OPTION_NO_HEADER, nullptr, "time,id\n1,a", "id|a|");
    expect("1", "Device,Status\npump,ok", "?");
    expect("1", "Maschine,Zustand\npump,ok", "?");
    expect("1", "client_id\npump", "?");
    expect("1", "device-a,ok\ndevice,ok", "device-a|device|");
    expect("3", "2020-06-30 14:05:00 HST ok", "?");
    expect("id", "1,a\n2,a\n3,a", "?");
    expect("id", "banner", "?");
    expect("5", "a b\nc d", "?");
    expect("id", "{\"k\":1}\n{\"k\":2}", "?");
    expect("id", "id=a up t=1\nid=a up t=2", "?");
    expect("id", "cpu,id=a v=1,w=2 1593525900", "?");
    expect("2", "30.06.2020 14:05 Uhr;a;1", "?");
}

static void a_pattern_takes_its_group(void **)
{
    expect_with(nullptr, OPTION_PATTERN, "h=(?<key>\\w*)|<(?<key>.)>",
                "x\nh=a\n<b>\nh=", "-|a|b|!|");
    expect_with(nullptr, OPTION_PATTERN, "h=(?<key>\\w*)", "x\ny", "?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_is_picked_by_number),
        cmocka_unit_test(a_time_shows_where_the_key_stands),
        cmocka_unit_test(a_key_is_picked_by_name),
        cmocka_unit_test(what_one_line_cannot_settle_is_asked),
        cmocka_unit_test(a_pattern_takes_its_group),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
