/* SPDX-License-Identifier: MIT */
/* `lapse watch --store`, as real processes. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/redis_server.h"
#include "watch/client.h"

#define SHARED(...) WATCH("--timeout", "300ms", "--store", __VA_ARGS__)

static redis_server server;

static int start_server(void **)
{
    server = redis_server_start(nullptr);
    return unsetenv("LAPSE_STORE_PASSWORD");
}

static int stop_server(void **)
{
    redis_server_stop(&server);
    return 0;
}

static process start_joined(const char *const *arguments)
{
    process watcher = process_start(arguments, nullptr);
    await_message(&watcher, "joined the store");
    return watcher;
}

static void watchers_print_the_same_lines_and_outlive_each_other(void **)
{
    process one = start_joined(SHARED(server.url)), other = start_joined(SHARED(server.url));
    send_text(&one, "a\n");
    line down = expect_line(&one, "down", "a");
    assert_int_equal(down.time, down.last_beat + 300000);
    assert_int_equal(expect_line(&other, "down", "a").time, down.time);
    assert_contains(catch_up(&other), "keys down: 1");
    assert_int_equal(expect_line(&other, "silent", "a").last_beat, down.last_beat);

    send_text(&one, "a\n");
    line up = expect_line(&other, "up", "a");
    kill(one.pid, SIGKILL);
    expect_end(&one, 128 + SIGKILL);
    assert_true(expect_line(&other, "down", "a").time >= up.time + 299000);
    expect_quiet_end(&other);
}

static void beats_at_the_end_of_input_are_passed_on_and_not_judged(void **)
{
    process stays = start_joined(SHARED(server.url, "--name", "ships"));
    char second[64];
    snprintf(second, sizeof second, "redis://127.0.0.1:%d,127.0.0.1:%d", server.bus.number,
             server.port.number);
    process_result result = process_run(SHARED(second, "--name", "ships", "--key", "2"), "1,a\n");
    assert_string_equal(result.output, "");
    assert_int_equal(result.status, 0);
    process_result_free(&result);
    expect_line(&stays, "down", "a");
    expect_quiet_end(&stays);
}

static void the_other_options_work_with_a_store(void **)
{
    char text[256];
    write_file("expected", "x\n", 2);
    process watcher = start_joined(SHARED(server.url, "--expect", "expected", "--grace", "1ms",
                                          "--json", "--forget", "1h", "--max-keys", "1"));
    assert_true(process_read_line(watcher.output, text, sizeof text, PATIENCE_MS));
    assert_contains(text, "\"down\"");
    assert_contains(text, "null");
    send_text(&watcher, "y\n");
    await_message(&watcher, "beat of 'y' refused: the limit of 1 keys");
    expect_quiet_end(&watcher);
}

#define FORGETFUL(...) SHARED(server.url, "--forget", "1ms", "--http", "0", __VA_ARGS__)

static void await_forgetting(uint16_t port, const char *request)
{
    for (int waited = 0; ask(port, request).status != 404; waited += 5, sleep_ms(5))
        assert_true(waited < PATIENCE_MS);
}

/* "other" goes down last, so once it is forgotten, the time has come for the rest. */
static void expect_down_after_forgetting(const process *watcher, uint16_t port, size_t count)
{
    send_text(watcher, "other\n");
    expect_line(watcher, "down", "other");
    await_forgetting(port, "GET /keys/other");
    assert_int_equal(count_of(ask(port, "GET /down").body, "\n"), count);
}

static void a_key_is_not_forgotten_while_any_watcher_expects_it(void **)
{
    write_text("kept", "absent\nbeaten\nreturned\n");
    write_text("fewer", "absent\n");
    process one = process_start(FORGETFUL("--expect", "kept"), nullptr);
    uint16_t port = await_port(&one, "serving HTTP");
    skip_lines(&one, 3);
    expect_down_after_forgetting(&one, port, 3);
    assert_int_equal(ask(port, "DELETE /keys/returned").status, 204);
    expect_line(&one, "gone", "returned");
    send_text(&one, "beaten\nreturned\n");
    expect_line(&one, "up", "beaten");
    skip_lines(&one, 2);
    expect_down_after_forgetting(&one, port, 3);

    freeReplyObject(redis_server_call(&server, "FLUSHALL"));
    await_message(&one, "lost data");
    expect_down_after_forgetting(&one, port, 3);
    expect_quiet_end(&one);

    one = process_start(FORGETFUL("--expect", "kept"), nullptr);
    expect_down_after_forgetting(&one, await_port(&one, "serving HTTP"), 3);
    process other = process_start(FORGETFUL("--expect", "fewer"), nullptr);
    port = await_port(&other, "serving HTTP");
    await_message(&other, "joined the store");
    expect_down_after_forgetting(&other, port, 3);
    expect_line(&one, "down", "other");
    expect_quiet_end(&one);
    await_forgetting(port, "GET /keys/beaten");
    await_forgetting(port, "GET /keys/returned");
    expect_down_after_forgetting(&other, port, 1);
    expect_quiet_end(&other);
}

static void a_watcher_says_when_the_store_goes_and_returns(void **)
{
    redis_server_kill(&server);
    process watcher = process_start(SHARED(server.url), nullptr);
    assert_contains(await_message(&watcher, "the store is away"), "Connection refused");
    send_text(&watcher, "a\n");
    redis_server_restart(&server, nullptr);
    expect_line(&watcher, "down", "a");

    kill(server.process.pid, SIGSTOP);
    await_message(&watcher, "it does not answer");
    send_numbers(&watcher, 100000); /* far more than a pipe holds */
    kill(watcher.pid, SIGTERM);
    await_message(&watcher, "the last beats were not passed on");
    expect_quiet_end(&watcher);
}

static void any_watcher_answers_over_http_for_the_whole_monitor(void **)
{
    write_text("timeouts", "never job\n");
    const char *const *command = SHARED(server.url, "--timeouts", "timeouts", "--http", "0");
    process one = process_start(command, nullptr), other = process_start(command, nullptr);
    uint16_t near = await_port(&one, "serving HTTP"), far = await_port(&other, "serving HTTP");
    assert_int_equal(ask(near, "POST /keys/job").status, 204);
    send_numbers(&one, 5000);
    skip_lines(&one, 5000), skip_lines(&other, 5000);
    assert_contains(ask(far, "GET /keys/job").body, "\"status\":\"alive\"");
    assert_int_equal(ask(far, "GET /keys/none").status, 404);
    assert_int_equal(count_of(ask(far, "GET /down").body, "\"status\":\"down\""), 5000);
    assert_int_equal(count_of(ask(far, "GET /metrics").body, "\nlapse_key_down{"), 1000);
    assert_int_equal(ask(far, "DELETE /keys/7").status, 204);
    expect_line(&one, "gone", "7");
    assert_true(metric(near, "lapse_keys{status=\"down\"}") == 4999);

    /* A request that waits for the store holds up neither the others nor the end. */
    kill(server.process.pid, SIGSTOP);
    assert_int_equal(ask(far, "GET /keys/job").status, 503);
    assert_int_equal(ask(far, "GET /down").status, 503);
    assert_true(metric(far, "lapse_deaf_seconds_total") > 0);
    expect_end(&one, 0), expect_end(&other, 0);
}

static void timeouts_change_only_on_purpose(void **)
{
    process first = start_joined(SHARED(server.url, "--timeout", "1h"));
    send_text(&first, "a\n");
    expect_refusal(SHARED(server.url), 1, "--set-timeouts changes them");
    process_result result = process_run(SHARED(server.url, "--set-timeouts"), nullptr);
    assert_int_equal(result.status, 0);
    process_result_free(&result);
    await_message(&first, "this watcher follows");
    line down = expect_line(&first, "down", "a");
    assert_int_equal(down.time, down.last_beat + 300000);
    expect_quiet_end(&first);
}

static void lines_that_a_killed_watcher_could_not_print_come_from_the_next(void **)
{
    constexpr size_t KEYS = 3000; /* their lines overfill a pipe */
    bool printed[KEYS] = {false};
    process watcher = start_joined(SHARED(server.url));
    send_numbers(&watcher, KEYS);
    printed[strtoul(next_line(&watcher).key, nullptr, 10)] = true;
    sleep_ms(1000);
    kill(watcher.pid, SIGKILL);
    process_result result = process_finish(&watcher, nullptr, 0);
    size_t count = 1;
    for (char *rest = result.output, *text; (text = strsep(&rest, "\n")) && *text; count++)
        printed[strtoul(parse_line(text).key, nullptr, 10)] = true;
    process_result_free(&result);
    assert_true(count < KEYS);
    for (watcher = start_joined(SHARED(server.url)); count < KEYS;) {
        bool *seen = &printed[strtoul(next_line(&watcher).key, nullptr, 10)];
        count += !*seen;
        *seen = true;
    }
    expect_end(&watcher, 0);
}

static void datagrams_that_waited_out_a_pause_bring_no_dead_key_up(void **)
{
    process well = start_joined(SHARED(server.url));
    process paused = process_start(SHARED(server.url, "--udp", "0"), nullptr);
    int sender = connect_to(await_port(&paused, "listening on "), SOCK_DGRAM);
    await_message(&paused, "joined the store");
    pause_watcher(&paused);
    send_text(&well, "a\n");
    sleep_ms(100);
    send_all(sender, "a");
    expect_line(&well, "down", "a");
    sleep_ms(300);
    send_all(sender, "marker");
    kill(paused.pid, SIGCONT);
    expect_line(&well, "down", "marker");
    kill(paused.pid, SIGTERM);
    close(sender);
    expect_end(&paused, 0), expect_quiet_end(&well);
}

static void expect_discreet_refusal(const char *const *arguments, int status, const char *part)
{
    process_result result = process_run(arguments, nullptr);
    assert_contains(result.errors, part);
    assert_null(strstr(result.errors, "secret"));
    assert_int_equal(result.status, status);
    process_result_free(&result);
}

static void mistakes_get_clear_errors_that_hide_the_password(void **)
{
    char url[64], secure[64], misspelt[80];
    snprintf(url, sizeof url, "redis://:secret@127.0.0.1:%d", server.port.number);
    snprintf(secure, sizeof secure, "rediss://:secret@127.0.0.1:%d", server.port.number);
    snprintf(misspelt, sizeof misspelt, "--stroe=%s", url);
    expect_discreet_refusal(SHARED(secure, "--tls-ca", "missing"), 2, "the CA file cannot be read");
    expect_discreet_refusal(WATCH("--timeout", "1s", "--state", url), 2, "--state takes a file");
    expect_discreet_refusal(WATCH("--timeout", url), 2, "'redis://...'");
    expect_discreet_refusal(WATCH("--timeout", "1s", "--sotre", url), 2, "unknown option");
    expect_discreet_refusal(WATCH("--timeout", "1s", "-store", url), 2, "unknown option");
    expect_discreet_refusal(SHARED(url + strlen("redis://")), 2, "must start with redis://");
    expect_discreet_refusal(SHARED(url, "--name", "a b"), 2, "the name must be");
    expect_discreet_refusal(SHARED(url, "--state", "file"), 2, "--state cannot go with --store");
    expect_discreet_refusal(SHARED(url, "--store", url), 2, "--store is given twice");
    expect_discreet_refusal(SHARED(url, "--timeout", "99ms"), 2, "at least 100ms");
    expect_discreet_refusal(WATCH("--timeout", "1s", "--name", "a"), 2, "--name needs --store");
    expect_discreet_refusal(WATCH("--timeout", "1s", url), 2, "--store");
    expect_discreet_refusal(WATCH("--timeout", "1s", misspelt), 2, "unknown option '--stroe'");

    setenv("LAPSE_STORE_TLS_NAME", "a b", 1);
    expect_discreet_refusal(SHARED(secure), 2, "the TLS name must be");
    setenv("LAPSE_STORE_TLS_NAME", "", 1);
    setenv("LAPSE_SENTINEL_USER", "secret", 1);
    expect_discreet_refusal(SHARED(url), 2, "the sentinels' user needs a password");
    unsetenv("LAPSE_SENTINEL_USER");

    freeReplyObject(redis_server_call(&server, "CONFIG SET requirepass other-secret"));
    expect_discreet_refusal(SHARED(url, "--timeout", "1h"), 1, "wrong user or password");
    setenv("LAPSE_STORE_PASSWORD", "other-secret", 1);
    expect_discreet_refusal(SHARED(server.url, "--timeout", "1h"), 0, "joined the store");
    redis_server_kill(&server);
    expect_discreet_refusal(SHARED(url), 1, "the store never answered");
}

#define SERVER_TEST(test) cmocka_unit_test_setup_teardown(test, start_server, stop_server)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVER_TEST(watchers_print_the_same_lines_and_outlive_each_other),
        SERVER_TEST(beats_at_the_end_of_input_are_passed_on_and_not_judged),
        SERVER_TEST(the_other_options_work_with_a_store),
        SERVER_TEST(a_key_is_not_forgotten_while_any_watcher_expects_it),
        SERVER_TEST(a_watcher_says_when_the_store_goes_and_returns),
        SERVER_TEST(any_watcher_answers_over_http_for_the_whole_monitor),
        SERVER_TEST(timeouts_change_only_on_purpose),
        SERVER_TEST(lines_that_a_killed_watcher_could_not_print_come_from_the_next),
        SERVER_TEST(datagrams_that_waited_out_a_pause_bring_no_dead_key_up),
        SERVER_TEST(mistakes_get_clear_errors_that_hide_the_password),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
