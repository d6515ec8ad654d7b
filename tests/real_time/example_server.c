/* SPDX-License-Identifier: MIT */
/* The example server that SERVER names, with real clients on loopback. */
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "loopback.h"
#include "support/test.h"
#include "timing.h"

static const char program[] = BIN_DIR "/" SERVER;

constexpr int PATIENCE_MS = 60000;
constexpr size_t CLIENTS = 30;

typedef struct {
    uint64_t beat_ns; /* just before its latest heartbeat */
    int fd, port;
    bool silent, dropped;
    bool stalled; /* the test itself once left it silent for the whole timeout */
} client;

static const uint64_t timeout_ns = 300 * MILLISECOND;
static process server;
static int server_port;

/* *state is the program, if it is not the usual one. */
static int start_server(void **state)
{
    server = process_start(ARGUMENTS(*state ? *state : program, "0", "300"), nullptr);
    server_port = loopback_read_port(&server, "listening on", PATIENCE_MS);
    return server_port > 0 ? 0 : -1;
}

static int stop_server(void **)
{
    kill(server.pid, SIGTERM);
    process_result result = process_finish(&server, nullptr, 0);
    bool clean = result.status == 128 + SIGTERM && result.output_size == 0;
    process_result_free(&result);
    return clean ? 0 : -1;
}

static client join(bool silent)
{
    client self = {.silent = silent, .beat_ns = now_ns()};
    self.fd = loopback_connect(server_port);
    assert_true(self.fd >= 0);
    self.port = loopback_own_port(self.fd);
    return self;
}

static void beat(client *self)
{
    uint64_t before = now_ns();
    send(self->fd, "", 1, MSG_NOSIGNAL);
    self->stalled |= now_ns() - self->beat_ns >= timeout_ns;
    self->beat_ns = before;
}

/* Checks that the server was right to drop `self`, and hung up. */
static void check_drop(client *self)
{
    assert_false(self->dropped);
    assert_true(self->stalled || now_ns() - self->beat_ns >= timeout_ns);
    assert_true(read(self->fd, &(char){}, 1) <= 0);
    self->dropped = true;
    close(self->fd);
}

/* Keeps the living alive for at least `time_ns`, and until every silent client is dropped. */
static void run(client *clients, size_t count, uint64_t time_ns)
{
    for (uint64_t end = now_ns() + time_ns, waiting = 1; waiting || now_ns() < end;) {
        int port = loopback_read_port(&server, "dropped", 20);
        waiting = 0;
        for (client *each = clients; each < clients + count; each++) {
            if (each->port == port) {
                check_drop(each);
                port = -1;
            }
            if (!each->dropped && !each->silent)
                beat(each);
            waiting += !each->dropped && each->silent;
        }
        assert_int_equal(port, -1);
    }
}

static void exactly_the_silent_clients_are_dropped_and_none_early(void **)
{
    client clients[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = join(i % 3 == 0);
    run(clients, CLIENTS, 2 * timeout_ns);
    for (size_t i = 1; i < CLIENTS; i += 3)
        clients[i].silent = true;
    run(clients, CLIENTS, 2 * timeout_ns);
    for (size_t i = 2; i < CLIENTS; i += 3)
        clients[i].silent = true;
    run(clients, CLIENTS, 0);
}

/* More clients than the server takes events at once, so it meets deadlines before heartbeats. */
static void a_server_that_was_paused_reads_waiting_heartbeats_first(void **)
{
    static client clients[600];
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = join(false);
    run(clients, COUNT_OF(clients), timeout_ns / 3);
    kill(server.pid, SIGSTOP);
    waitpid(server.pid, nullptr, WUNTRACED);
    sleep_ns(timeout_ns + 50 * MILLISECOND);
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        struct pollfd hung_up = {.fd = clients[i].fd, .events = POLLIN};
        bool excused = clients[i].stalled || (!clients[i].dropped && poll(&hung_up, 1, 0));
        if (!clients[i].dropped)
            beat(&clients[i]);
        clients[i].stalled = excused;
        clients[i].silent = true;
    }
    kill(server.pid, SIGCONT);
    run(clients, COUNT_OF(clients), 0);
}

static void a_server_out_of_descriptors_rests_and_then_accepts_again(void **)
{
    assert_int_equal(prlimit(server.pid, RLIMIT_NOFILE, &(struct rlimit){20, 20}, nullptr), 0);
    client clients[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = join(true);
    run(clients, CLIENTS, 0);
}

static void one_connections_network_error_does_not_rest_the_listener(void **state)
{
    *state = BIN_DIR "/unlucky_" SERVER;
    assert_int_equal(start_server(state), 0);
    client only = join(true);
    run(&only, 1, 0);
    kill(server.pid, SIGTERM);
    process_result result = process_finish(&server, nullptr, 0);
    assert_string_equal(result.errors, "");
    process_result_free(&result);
}

static void bad_arguments_are_named(void **)
{
    const char *const cases[][5] = {
        {"PORT", program, "65536"},
        {"TIMEOUT_MS", program, "0", "5s"},
        {"ADDRESS", program, "0", "1", "loopback"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *c = cases[i];
        process_result result = process_run(ARGUMENTS(c[1], c[2], c[3], c[4]), nullptr);
        assert_int_equal(result.status, 2);
        assert_non_null(strstr(result.errors, c[0]));
        process_result_free(&result);
    }
}

#define SERVER_TEST(name) cmocka_unit_test_setup_teardown(name, start_server, stop_server)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVER_TEST(exactly_the_silent_clients_are_dropped_and_none_early),
        SERVER_TEST(a_server_that_was_paused_reads_waiting_heartbeats_first),
        SERVER_TEST(a_server_out_of_descriptors_rests_and_then_accepts_again),
        cmocka_unit_test(one_connections_network_error_does_not_rest_the_listener),
        cmocka_unit_test(bad_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
