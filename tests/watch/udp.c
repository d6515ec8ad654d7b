/* SPDX-License-Identifier: MIT */
/* --udp, on loopback ports that the system picks. */
#include "watcher.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    process process;
    char listening[256];
    uint16_t port;
} udp_watcher;

static udp_watcher start_listening(const char *timeout, const char *address)
{
    udp_watcher watcher = {
        .process = process_start(WATCH("--timeout", timeout, "--udp", address), nullptr)};
    end_input(&watcher.process);
    snprintf(watcher.listening, sizeof watcher.listening, "%.255s",
             await_message(&watcher.process, "listening on "));
    watcher.port = (uint16_t)strtoul(strrchr(watcher.listening, ':') + 1, nullptr, 10);
    return watcher;
}

static void send_datagram(const udp_watcher *watcher, int family, const char *text)
{
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(watcher->port)};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = four.sin_port};
    four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    six.sin6_addr = in6addr_loopback;
    int sender = socket(family, SOCK_DGRAM, 0);
    const struct sockaddr *address = family == AF_INET ? (void *)&four : (void *)&six;
    assert_int_equal(sendto(sender, text, strlen(text), 0, address,
                            family == AF_INET ? sizeof four : sizeof six),
                     strlen(text));
    close(sender);
}

static void stop(udp_watcher *watcher)
{
    kill(watcher->process.pid, SIGTERM);
    expect_quiet_end(&watcher->process);
}

static void datagrams_are_beats_on_loopback_only(void **)
{
    udp_watcher watcher = start_listening("20ms", "0");
    char four[64], both[64];
    snprintf(four, sizeof four, "lapse: listening on 127.0.0.1:%u", watcher.port);
    snprintf(both, sizeof both, "lapse: listening on [::1]:%u and 127.0.0.1:%u", watcher.port,
             watcher.port);
    bool has_six = strcmp(watcher.listening, four) != 0;
    assert_string_equal(watcher.listening, has_six ? both : four);

    send_datagram(&watcher, AF_INET, "");
    send_datagram(&watcher, AF_INET, "a\r\nb");
    expect_line(&watcher.process, "down", "a");
    expect_line(&watcher.process, "down", "b");
    send_datagram(&watcher, has_six ? AF_INET6 : AF_INET, "b\n");
    expect_line(&watcher.process, "up", "b");
    expect_line(&watcher.process, "down", "b");
    stop(&watcher);
}

static void a_port_in_use_is_an_error(void **)
{
    udp_watcher watcher = start_listening("1h", "127.0.0.1:0");
    char port[8];
    snprintf(port, sizeof port, "%u", watcher.port);
    expect_refusal(WATCH("--timeout", "1h", "--udp", port), 1, "Address already in use");
    stop(&watcher);
}

static void every_datagram_is_read_or_reported_as_dropped(void **)
{
    constexpr size_t SENT = 80000; /* more than the largest buffer that it asks for holds */
    udp_watcher watcher = start_listening("1h", "127.0.0.1:0");
    catch_up(&watcher.process);
    pause_watcher(&watcher.process);
    for (unsigned key = 0; key < SENT; key++) {
        char text[16];
        snprintf(text, sizeof text, "%u", key);
        send_datagram(&watcher, AF_INET, text);
    }
    kill(watcher.process.pid, SIGCONT);

    uint64_t dropped =
        number_after(await_message(&watcher.process, "dropped"), "the kernel dropped ");
    uint64_t taken = number_after(catch_up(&watcher.process), "keys down: 0 of ");
    assert_int_equal(taken + dropped, SENT);
    stop(&watcher);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(datagrams_are_beats_on_loopback_only),
        cmocka_unit_test(a_port_in_use_is_an_error),
        cmocka_unit_test(every_datagram_is_read_or_reported_as_dropped),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
