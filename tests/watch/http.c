/* SPDX-License-Identifier: MIT */
/* --http: each request, who may make it, and clients that are slow. */
#include "client.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static process watcher;

static uint16_t start(const char *const *command)
{
    watcher = process_start(command, nullptr);
    return await_port(&watcher, "serving HTTP on ");
}

static void a_key_beats_goes_down_and_is_retired(void **)
{
    write_text("timeouts", "50ms night job/?\n");
    uint16_t port = start(WATCH("--timeout", "1h", "--timeouts", "timeouts", "--http", "0"));
    assert_int_equal(ask(port, "GET /keys/a+b").status, 404);
    assert_int_equal(ask_with(port, "POST /keys/a+b", "Content-Length: 2\r\n\r\nok").status, 204);
    assert_contains(ask(port, "GET /keys/a%2bb").body,
                    "{\"key\":\"a+b\",\"status\":\"alive\",\"last\":\"2");
    assert_contains(ask(port, "GET /keys/a+b").body, "Z\",\"deadline\":\"2");

    assert_int_equal(ask(port, "POST /keys/night%20job/%00").status, 204);
    line down = expect_line(&watcher, "down", "night job/\\x00");
    assert_int_equal(down.time, down.last_beat + 50000);
    const char *list = ask(port, "GET /down").body;
    assert_contains(list, "{\"key\":\"night job/\\u0000\",\"status\":\"down\",\"last\":\"2");
    assert_string_equal(strchr(list, 'Z'), "Z\",\"deadline\":null}\n");

    assert_int_equal(ask(port, "DELETE /keys/a+b").status, 204);
    assert_int_equal(ask(port, "DELETE /keys/night%20job%2F%00").status, 204);
    assert_int_equal(expect_line(&watcher, "gone", "night job/\\x00").last_beat, down.last_beat);
    assert_int_equal(ask(port, "DELETE /keys/a+b").status, 404);
    assert_string_equal(ask(port, "GET /down").body, "");
    assert_true(metric(port, "lapse_transitions_total{event=\"gone\"}") == 1);
    expect_quiet_end(&watcher);
}

static void with_no_input_it_runs_on_http_beats_alone(void **)
{
    watcher = process_start(WATCH("--timeout", "20ms", "--http", "localhost:0"),
                            &(process_options){.input = "/dev/null"});
    uint16_t port = await_port(&watcher, "serving HTTP on ");
    int client = connect_to(port, SOCK_STREAM);
    send_all(client, "POST /keys/hasty HTTP/1.1\r\nHost: localhost\r\n\r\n");
    close(client);
    expect_line(&watcher, "down", "hasty");
    kill(watcher.pid, SIGTERM);
    expect_quiet_end(&watcher);
}

static void metrics_count_and_keys_stay_inside_their_labels(void **)
{
    write_text("timeouts", "never alive\n");
    uint16_t port = start(WATCH("--timeout", "20ms", "--timeouts", "timeouts", "--http", "0"));
    ask(port, "POST /keys/%22%7D%201%0A%5C%09%FF");
    next_line(&watcher);
    send_text(&watcher, "alive\n");
    send_numbers(&watcher, 1500);
    for (int i = 0; i < 1500; i++)
        next_line(&watcher);
    assert_true(metric(port, "lapse_keys{status=\"down\"}") == 1501);
    assert_true(metric(port, "lapse_keys{status=\"alive\"}") == 1);
    assert_true(metric(port, "lapse_beats_total") == 1502);
    assert_true(metric(port, "lapse_last_beat_age_seconds") >= 0.02);
    assert_true(metric(port, "lapse_key_down{key=\"\\\"} 1\\n\\\\\uFFFD09\uFFFDff\"}") == 1);
    assert_int_equal(count_of(ask(port, "GET /metrics").body, "\nlapse_key_down{"), 1000);
    assert_int_equal(count_of(ask(port, "GET /down").body, "\n"), 1501);
    expect_quiet_end(&watcher);
}

static void bad_requests_are_refused_by_name(void **)
{
    static char overlong[5000] = "POST /keys/";
    memset(overlong + strlen(overlong), 'x', 4097);
    uint16_t port = start(WATCH("--timeout", "1h", "--max-keys", "1", "--http", "0"));
    assert_int_equal(ask(port, overlong).status, 414);
    assert_int_equal(ask(port, "POST /keys/").status, 400);
    assert_int_equal(ask(port, "GET /").status, 404);
    assert_contains(ask(port, "PUT /keys/a").head, "Allow: POST");
    assert_int_equal(ask(port, "POST /down").status, 405);
    assert_int_equal(ask_with(port, "POST /keys/a", "Content-Length: 65537\r\n").status, 413);
    overlong[strlen(overlong) - 1] = '\0';
    assert_int_equal(ask(port, overlong).status, 204);
    assert_contains(ask(port, "POST /keys/b").body, "--max-keys");
    assert_true(metric(port, "lapse_refused_beats_total") == 1);
    expect_quiet_end(&watcher);
}

static void loopback_refuses_what_a_web_page_could_send(void **)
{
    uint16_t port = start(WATCH("--timeout", "1h", "--http", "0"));
    static const char *const refused[] = {"Origin: null\r\n", "Host: site.example\r\n",
                                          "Host: 127.0.0.1.example:80\r\n",
                                          "Host: localhost.example\r\n"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_int_equal(ask_with(port, "POST /keys/a", refused[i]).status, 403);
    static const char *const taken[] = {"Host: LocalHost\r\n", "Host: 127.0.0.1:80\r\n",
                                        "Host: [::1]\r\n", "Host: [::1]:80\r\n"};
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        assert_int_equal(ask_with(port, "GET /keys/a", taken[i]).status, 404);
    expect_quiet_end(&watcher);
}

static void another_address_needs_the_token(void **)
{
    setenv("LAPSE_HTTP_TOKEN", "", 1);
    expect_refusal(WATCH("--timeout", "1h", "--http", "0.0.0.0:0"), 2, "needs LAPSE_HTTP_TOKEN");
    setenv("LAPSE_HTTP_TOKEN", "abab", 1);
    uint16_t port = start(WATCH("--timeout", "1h", "--http", "0"));
    unsetenv("LAPSE_HTTP_TOKEN");
    static const char *const refused[] = {"", "Authorization: Bearer ab\r\n",
                                          "Authorization: Bearer ababab\r\n",
                                          "Authorization: Bearer \r\n", "Authorization: abab\r\n"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_int_equal(ask_with(port, "GET /metrics", refused[i]).status, 401);
    assert_int_equal(ask_with(port, "POST /keys/a", "Authorization: bearer abab\r\n").status, 204);
    expect_quiet_end(&watcher);
}

static void clients_that_stop_reading_hold_up_no_verdict(void **)
{
    constexpr size_t KEYS = 200000;
    constexpr size_t LISTINGS = 16; /* a listing overfills a socket */
    uint16_t port = start(WATCH("--timeout", "2s", "--http", "0"));
    send_numbers(&watcher, KEYS);
    skip_lines(&watcher, KEYS);
    int clients[LISTINGS];
    for (size_t i = 0; i < LISTINGS; i++) {
        send_all(clients[i] = connect_to(port, SOCK_STREAM), "GET /down HTTP/1.0\r\n\r\n");
        assert_int_equal(recv(clients[i], &(char){}, 1, MSG_PEEK), 1);
    }
    assert_int_equal(ask(port, "GET /down").status, 503);
    assert_true(metric(port, "lapse_keys{status=\"down\"}") == KEYS);
    ask(port, "POST /keys/new");
    expect_line(&watcher, "down", "new");
    assert_int_equal(count_of(read_answer(clients[0]).body, "\n"), KEYS + 1);
    for (size_t i = 1; i < LISTINGS; i++)
        close(clients[i]);
    expect_quiet_end(&watcher);
}

static void a_device_s_token_can_only_beat(void **)
{
    static const char device[] = "Authorization: Bearer device\r\n";
    static const char admin[] = "Authorization: Bearer admin\r\n";
    static const char *const others[] = {"GET /keys/a", "HEAD /keys/a", "DELETE /keys/a",
                                         "GET /down",   "GET /metrics", "POST /down"};
    setenv("LAPSE_HTTP_BEAT_TOKEN", "device", 1);
    setenv("LAPSE_HTTP_TOKEN", "admin", 1);
    for (int alone = 0; alone < 2; alone++, unsetenv("LAPSE_HTTP_TOKEN")) {
        uint16_t port = start(WATCH("--timeout", "1h", "--http", "0"));
        assert_int_equal(ask_with(port, "POST /keys/a", device).status, 204);
        assert_int_equal(ask(port, "POST /keys/a").status, 401);
        for (size_t i = 0; i < COUNT_OF(others); i++) {
            assert_int_equal(ask_with(port, others[i], device).status, 403);
            assert_int_equal(ask_with(port, others[i], "Authorization: Bearer \r\n").status, 401);
        }
        assert_int_equal(ask_with(port, "DELETE /keys/a", admin).status, alone ? 401 : 204);
        expect_quiet_end(&watcher);
    }
    setenv("LAPSE_HTTP_TOKEN", "device", 1);
    expect_refusal(WATCH("--timeout", "1h", "--http", "0"), 2, "is the same as LAPSE_HTTP_TOKEN");
}

static void a_token_that_no_header_can_carry_is_refused_and_not_shown(void **)
{
    static char too_long[40000] = "hush";
    memset(too_long + 4, 'x', sizeof too_long - 5);
    static const char *const variables[] = {"LAPSE_HTTP_TOKEN", "LAPSE_HTTP_BEAT_TOKEN"};
    static const char *const tokens[] = {"hush\n", "hush\r",     "hush ",
                                         "\thush", "hush\nhush", too_long};
    for (size_t i = 0; i < COUNT_OF(variables); unsetenv(variables[i++])) {
        for (size_t j = 0; j < COUNT_OF(tokens); j++) {
            setenv(variables[i], tokens[j], 1);
            watcher = process_start(WATCH("--timeout", "1h", "--http", "0"), nullptr);
            process_result result = process_finish(&watcher, nullptr, 0);
            assert_int_equal(result.status, 2);
            assert_contains(result.errors, variables[i]);
            assert_null(strstr(result.errors, "hush"));
            process_result_free(&result);
        }
    }
}

static void an_empty_beat_token_is_refused(void **)
{
    setenv("LAPSE_HTTP_BEAT_TOKEN", "", 1);
    expect_refusal(WATCH("--timeout", "1h", "--http", "0"), 2, "LAPSE_HTTP_BEAT_TOKEN is empty");
}

static int forget_tokens(void **)
{
    return unsetenv("LAPSE_HTTP_TOKEN") | unsetenv("LAPSE_HTTP_BEAT_TOKEN");
}

static void a_query_is_refused_and_is_no_beat(void **)
{
    static const char *const requests[] = {"POST /keys/job?status=down", "POST /keys/job?fail",
                                           "DELETE /keys/job?dry_run=1", "GET /down?limit=1",
                                           "GET /metrics?name=x"};
    uint16_t port = start(WATCH("--timeout", "1h", "--http", "0"));
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        assert_int_equal(ask(port, requests[i]).status, 400);
    assert_true(metric(port, "lapse_beats_total") == 0);
    assert_int_equal(ask(port, "POST /keys/why%3F").status, 204);
    assert_contains(ask(port, "GET /keys/why%3F").body, "\"why?\"");
    expect_quiet_end(&watcher);
}

static void head_sends_no_body_and_the_connection_goes_on(void **)
{
    static const char *const paths[] = {"/metrics", "/down", "/keys/a", "/keys/absent", "/"};
    uint16_t port = start(WATCH("--timeout", "1h", "--http", "0"));
    ask(port, "POST /keys/a");
    int client = connect_to(port, SOCK_STREAM);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        dprintf(client, "HEAD %s HTTP/1.1\r\nHost: localhost\r\n\r\n", paths[i]);
        const char *head = read_head(client);
        assert_memory_equal(head, i < 3 ? "HTTP/1.1 200" : "HTTP/1.1 404", 12);
        assert_contains(head, "Content-Type: ");
        send_all(client, "POST /keys/a HTTP/1.1\r\nHost: localhost\r\n\r\n");
        assert_memory_equal(read_head(client), "HTTP/1.1 204", 12);
    }
    close(client);
    expect_quiet_end(&watcher);
}

static void a_whole_url_names_the_path_and_the_host(void **)
{
    uint16_t port = start(WATCH("--timeout", "1h", "--http", "0"));
    assert_int_equal(ask(port, "POST http://localhost/keys/x").status, 204);
    assert_int_equal(ask_with(port, "GET HTTPS://[::1]:80/keys/x", "Host: a.example\r\n").status,
                     200);
    assert_int_equal(ask(port, "GET http://127.0.0.1:80/metrics").status, 200);
    assert_int_equal(ask(port, "GET http://localhost").status, 404);
    assert_int_equal(ask_with(port, "GET http://a.example/down", "Host: localhost\r\n").status,
                     403);
    assert_int_equal(ask(port, "GET http://localhost:1@a.example/down").status, 403);
    assert_int_equal(ask(port, "POST /keys/http://a.example/").status, 204);
    expect_quiet_end(&watcher);
}

/* Beats with a head of `size` bytes, of which the header `name` fills what 99 others leave. */
static int status_of_head(uint16_t port, const char *name, size_t size)
{
    static char headers[40000];
    char *end = headers;
    for (int i = 0; i < 99; i++)
        end += sprintf(end, "X-%d: x\r\n", i);
    end += sprintf(end, "%s: a=", name);
    size_t fill = size - strlen("POST /keys/a HTTP/1.0\r\n\r\n\r\n") - (size_t)(end - headers);
    memcpy((char *)memset(end, 'x', fill) + fill, "\r\n", 3);
    return ask_with(port, "POST /keys/a", headers).status;
}

static void a_head_may_have_32_kib_of_any_header(void **)
{
    static const char *const names[] = {"Cookie", "User-Agent"};
    uint16_t port = start(WATCH("--timeout", "1h", "--http", "0"));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(status_of_head(port, names[i], 17000), 204);
        assert_int_equal(status_of_head(port, names[i], 32768), 204);
        assert_int_equal(status_of_head(port, names[i], 32769), 431);
    }
    expect_quiet_end(&watcher);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_beats_goes_down_and_is_retired),
        cmocka_unit_test(with_no_input_it_runs_on_http_beats_alone),
        cmocka_unit_test(metrics_count_and_keys_stay_inside_their_labels),
        cmocka_unit_test(bad_requests_are_refused_by_name),
        cmocka_unit_test(loopback_refuses_what_a_web_page_could_send),
        cmocka_unit_test(another_address_needs_the_token),
        cmocka_unit_test(clients_that_stop_reading_hold_up_no_verdict),
        cmocka_unit_test_teardown(a_token_that_no_header_can_carry_is_refused_and_not_shown,
                                  forget_tokens),
        cmocka_unit_test_teardown(an_empty_beat_token_is_refused, forget_tokens),
        cmocka_unit_test_teardown(a_device_s_token_can_only_beat, forget_tokens),
        cmocka_unit_test(a_query_is_refused_and_is_no_beat),
        cmocka_unit_test(head_sends_no_body_and_the_connection_goes_on),
        cmocka_unit_test(a_whole_url_names_the_path_and_the_host),
        cmocka_unit_test(a_head_may_have_32_kib_of_any_header),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
