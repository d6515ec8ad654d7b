/* SPDX-License-Identifier: MIT */
/* --http: each request, who may make it, and clients that are slow or too many. */
#include "client.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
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
    assert_int_equal(
        ask_with(port, "POST /keys/a+b?from=cron", "Content-Length: 2\r\n\r\nok").status, 204);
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

static void idle_connections_cannot_keep_a_beat_out(void **)
{
    constexpr size_t IDLE = 1500;
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = (rlim_t)2 * IDLE;
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0)
        skip();
    uint16_t port = start(WATCH("--timeout", "1h", "--http", "0"));
    int clients[IDLE];
    for (size_t i = 0; i < IDLE; i++)
        send_all(clients[i] = connect_to(port, SOCK_STREAM), "POST /keys/half");
    assert_int_equal(ask(port, "POST /keys/a").status, 204);
    await_message(&watcher, "HTTP clients wait for a connection");
    assert_true(metric(port, "lapse_beats_total") == 1);
    for (size_t i = 0; i < IDLE; i++)
        close(clients[i]);
    expect_quiet_end(&watcher);
}

/* Each client sends `requests` at once, of which only the last is for an expected key. */
static void expect_waiting_requests_to_count(int clients, int requests, int body_size)
{
    FILE *expected = fopen("expected", "w");
    for (int i = 0; i <= clients; i++)
        fprintf(expected, "%d\n", i);
    fclose(expected);
    uint16_t port =
        start(WATCH("--timeout", "1h", "--grace", "490ms", "--expect", "expected", "--http", "0"));
    pause_before_any_verdict(&watcher);
    int sockets[300];
    for (int i = 0; i < clients; i++) {
        sockets[i] = connect_to(port, SOCK_STREAM);
        for (int j = 1; j < requests; j++)
            send_all(sockets[i], "POST /keys/other HTTP/1.1\r\nHost: localhost\r\n\r\n");
        dprintf(sockets[i],
                "POST /keys/%d HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%*s", i + 1,
                body_size, body_size, "");
    }
    sleep_ms(600);
    kill(watcher.pid, SIGCONT);
    expect_line(&watcher, "down", "0");
    assert_true(metric(port, "lapse_transitions_total{event=\"down\"}") == 1);
    for (int i = 0; i < clients; i++)
        close(sockets[i]);
    expect_quiet_end(&watcher);
}

static void requests_that_wait_when_a_deadline_passes_are_served_first(void **)
{
    expect_waiting_requests_to_count(1, 3000, 0);
    expect_waiting_requests_to_count(20, 100, 0);
    expect_waiting_requests_to_count(300, 1, 20000);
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
        cmocka_unit_test(idle_connections_cannot_keep_a_beat_out),
        cmocka_unit_test(requests_that_wait_when_a_deadline_passes_are_served_first),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
