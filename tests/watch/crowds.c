/* SPDX-License-Identifier: MIT */
/* Many clients of --http. Those that wait lose nothing; only a real loss makes time doubtful. */
#include "client.h"

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "duration.h"

constexpr int CLIENTS = 2000;

static process watcher;
static int sockets[SOMAXCONN + 2];

static uint16_t start(const char *const *command)
{
    watcher = process_start(command, nullptr);
    return await_port(&watcher, "serving HTTP on ");
}

static void close_sockets(size_t count)
{
    while (count > 0)
        close(sockets[--count]);
}

static void two_thousand_clients_keep_their_connections_and_time_stays_clear(void **)
{
    allow_descriptors(CLIENTS + 100);
    /* That is the usual soft limit, which the watcher has to raise. */
    uint16_t port = start(ARGUMENTS(
        "sh", "-c", "ulimit -Sn 1024 && exec \"$0\" watch --timeout 1h --http 0", lapse_program));
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < CLIENTS; i++) {
            if (round == 0)
                sockets[i] = connect_to(port, SOCK_STREAM);
            dprintf(sockets[i], "POST /keys/%d HTTP/1.1\r\nHost: localhost\r\n\r\n", i);
        }
        for (int i = 0; i < CLIENTS; i++)
            assert_null(strstr(read_head(sockets[i]), "close"));
    }
    assert_true(metric(port, "lapse_beats_total") == 3 * CLIENTS);
    assert_true(metric(port, "lapse_doubtful_seconds_total") == 0);
    close_sockets(CLIENTS);
    expect_quiet_end(&watcher);
}

/*
 * Each client sends `requests` at once, of which only the last is for an expected key. Returns
 * false if the machine was so slow that twice the grace passed, after which no verdict waits.
 */
static bool waiting_requests_count(int clients, int requests, int body_size)
{
    constexpr int64_t GRACE = 490000;
    static char expected[(CLIENTS + 1) * sizeof "9999\n"];
    for (int i = 0, size = 0; i <= clients; i++)
        size += sprintf(expected + size, "%d\n", i);
    write_text("expected", expected);
    int64_t deadline = wall_microseconds() + GRACE;
    uint16_t port =
        start(WATCH("--timeout", "1h", "--grace", "490ms", "--expect", "expected", "--http", "0"));
    pause_before_any_verdict(&watcher, deadline);
    int64_t paused = wall_microseconds();
    for (int i = 0; i < clients; i++) {
        sockets[i] = connect_to(port, SOCK_STREAM);
        for (int j = 1; j < requests; j++)
            send_all(sockets[i], "POST /keys/other HTTP/1.1\r\nHost: localhost\r\n\r\n");
        dprintf(sockets[i],
                "POST /keys/%d HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%*s", i + 1,
                body_size, body_size, "");
    }
    sleep_until(paused + GRACE + 10000);
    kill(watcher.pid, SIGCONT);
    line first = next_line(&watcher);
    bool right = metric(port, "lapse_transitions_total{event=\"down\"}") == 1;
    assert_true(right || wall_microseconds() >= deadline + GRACE);
    close_sockets((size_t)clients);
    if (right) {
        assert_string_equal(first.key, "0");
        expect_quiet_end(&watcher);
    } else {
        expect_end(&watcher, 0);
    }
    return right;
}

static void expect_waiting_requests_to_count(int clients, int requests, int body_size)
{
    for (int tries = 0; tries < 5; tries++)
        if (waiting_requests_count(clients, requests, body_size))
            return;
    skip();
}

static void requests_that_wait_when_a_deadline_passes_are_served_first(void **)
{
    allow_descriptors(CLIENTS + 100);
    expect_waiting_requests_to_count(CLIENTS, 1, 0);
    expect_waiting_requests_to_count(1, 3000, 0);
    expect_waiting_requests_to_count(20, 100, 0);
    expect_waiting_requests_to_count(300, 1, 20000);
}

constexpr size_t PLACES = 100;

static uint16_t start_with_few_places(void)
{
    return start(ARGUMENTS("sh", "-c", "ulimit -n 164 && exec \"$0\" watch --timeout 1h --http 0",
                           lapse_program));
}

static void idle_connections_cannot_keep_a_beat_out(void **)
{
    uint16_t port = start_with_few_places();
    for (size_t i = 0; i < 2 * PLACES; i++)
        send_all(sockets[i] = connect_to(port, SOCK_STREAM), "POST /keys/half");
    assert_int_equal(ask(port, "POST /keys/a").status, 204);
    assert_contains(await_message(&watcher, "time is doubtful"), "closed to make room");
    assert_true(metric(port, "lapse_beats_total") == 1);
    assert_int_equal(read_answer(sockets[0]).status, 0);
    sockets[0] = -1;
    close_sockets(2 * PLACES);
    expect_quiet_end(&watcher);
}

/* Two losses with clear time between them are told as one spell, which is longer than they are. */
static void standard_error_and_the_metric_agree_on_the_doubtful_time(void **)
{
    uint16_t port = start_with_few_places();
    for (int loss = 0; loss < 2; loss++) {
        for (size_t i = 0; i < PLACES; i++)
            sockets[i] = connect_to(port, SOCK_STREAM);
        assert_int_equal(ask(port, "POST /keys/a").status, 204);
        close_sockets(PLACES);
    }
    double counted = 0;
    for (int i = 0; i < 3; i++) /* the first may still find the places taken */
        counted = metric(port, "lapse_doubtful_seconds_total");
    process_result result = process_finish(&watcher, nullptr, 0);
    uint64_t told = 0, spell;
    for (const char *at = result.errors; (at = strstr(at, "doubtful time ended")); at++) {
        char length[40];
        assert_int_equal(sscanf(at, "%*[^0-9]%39s", length), 1);
        assert_null(duration_parse(length, &spell));
        told += spell;
    }
    assert_true(told > 0);
    assert_int_equal(told, (uint64_t)(counted * 1e9 + 0.5));
    process_result_free(&result);
}

static void a_full_queue_of_connections_makes_time_doubtful(void **)
{
    allow_descriptors(COUNT_OF(sockets) + 100);
    uint16_t port = start(WATCH("--timeout", "1h", "--http", "0"));
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    catch_up(&watcher);
    pause_watcher(&watcher);
    for (size_t i = 0; i < COUNT_OF(sockets); i++) {
        sockets[i] = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        assert_true(
            sockets[i] >= 0 &&
            (connect(sockets[i], (void *)&address, sizeof address) == 0 || errno == EINPROGRESS));
    }
    kill(watcher.pid, SIGCONT);
    assert_contains(await_message(&watcher, "time is doubtful"), "queue of HTTP connections");
    close_sockets(COUNT_OF(sockets));
    expect_quiet_end(&watcher);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_thousand_clients_keep_their_connections_and_time_stays_clear),
        cmocka_unit_test(requests_that_wait_when_a_deadline_passes_are_served_first),
        cmocka_unit_test(idle_connections_cannot_keep_a_beat_out),
        cmocka_unit_test(standard_error_and_the_metric_agree_on_the_doubtful_time),
        cmocka_unit_test(a_full_queue_of_connections_makes_time_doubtful),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
