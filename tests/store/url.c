/* SPDX-License-Identifier: MIT */
/* Reading URLs and redirections. Nothing here connects. */
#include "store/url.h"

#include <stdio.h>
#include <string.h>

#include "support/test.h"

static store_url url;

static void urls_are_read_as_people_write_them(void **)
{
    const char *cases[][2] = {
        {"redis://localhost", "||localhost|6379|0"},
        {"REDIS://localhost/", "||localhost|6379|0"},
        {"valkey://127.0.0.1:65535/15", "||127.0.0.1|65535|15"},
        {"rediss://localhost:1,[::1],127.0.0.2:3/4", "||127.0.0.2|3|4"},
        {"valkeys+sentinel://:pw@localhost/main/2", "|pw|localhost|26379|2"},
        {"redis://[::1]:7000", "||::1|7000|0"},
        {"redis://:pw@localhost", "|pw|localhost|6379|0"},
        {"redis://me:p%40ss%2f@localhost:1", "me|p@ss/|localhost|1|0"},
        {"redis://me:a:b/c@d?e#f@localhost/2", "me|a:b/c@d?e#f|localhost|6379|2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char parts[3 * MAX_CREDENTIAL];
        assert_null(lapse_url_parse(cases[i][0], nullptr, &url));
        snprintf(parts, sizeof parts, "%s|%s|%s|%u|%u", url.user, url.password,
                 url.seeds[url.seed_count - 1].host, url.seeds[url.seed_count - 1].port,
                 url.database);
        assert_string_equal(parts, cases[i][1]);
    }
}

static void a_bad_url_gets_its_cause_and_no_quotation(void **)
{
    const char *cases[][2] = {
        {"", "must start with redis://"},
        {"localhost:6379", "must start with redis://"},
        {"redis+sentinel://:secret@localhost", "/NAME"},
        {"redis://a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q", "limit of 16"},
        {"redis://", "host name"},
        {"redis://:secret", "host name"},
        {"redis://::1", "[brackets]"},
        {"redis://[::1", "[brackets]"},
        {"redis://localhost ", "host name"},
        {"redis://me:secret", "port"},
        {"redis://localhost:", "port"},
        {"redis://localhost:0", "port"},
        {"redis://localhost:65536", "port"},
        {"redis://localhost:18446744073709557995", "port"},
        {"redis://localhost:1,", "host name"},
        {"redis://localhost/secret", "database number"},
        {"redis://localhost/-1", "database number"},
        {"redis://localhost/0?password=secret", "no ?options"},
        {"redis://secret@localhost", ":PASSWORD@"},
        {"redis://:secret%@localhost", "%25"},
        {"redis://:secret%00@localhost", "%00"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *problem = lapse_url_parse(cases[i][0], nullptr, &url);
        if (!problem || !strstr(problem, cases[i][1]) || strstr(problem, "secret"))
            fail_msg("%s: %s", cases[i][0], problem ? problem : "accepted");
    }
}

static void a_password_may_be_as_long_as_the_limit(void **)
{
    static char password[MAX_CREDENTIAL + 2], text[2 * MAX_CREDENTIAL];
    for (size_t size = MAX_CREDENTIAL; size <= MAX_CREDENTIAL + 1; size++) {
        memset(password, 'x', size);
        snprintf(text, sizeof text, "redis://:%s@localhost", password);
        assert_int_equal(!lapse_url_parse(text, nullptr, &url), size == MAX_CREDENTIAL);
        assert_int_equal(!lapse_url_parse("redis://localhost", password, &url),
                         size == MAX_CREDENTIAL);
    }
}

static void a_redirection_splits_at_its_last_colon_and_may_lack_a_host(void **)
{
    address target;
    assert_true(lapse_url_parse_redirection("::1:7001", &target));
    assert_true(lapse_url_parse_redirection(":7002", &target));
    assert_string_equal(target.host, "::1");
    assert_int_equal(target.port, 7002);
    assert_false(lapse_url_parse_redirection("?:7003", &target));
    assert_false(lapse_url_parse_redirection("localhost", &target));
    assert_false(lapse_url_parse_redirection("localhost:0", &target));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_are_read_as_people_write_them),
        cmocka_unit_test(a_bad_url_gets_its_cause_and_no_quotation),
        cmocka_unit_test(a_password_may_be_as_long_as_the_limit),
        cmocka_unit_test(a_redirection_splits_at_its_last_colon_and_may_lack_a_host),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
