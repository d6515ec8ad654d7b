/* SPDX-License-Identifier: MIT */
/* What the example servers share: sockets, the command line and a clock. */
#ifndef EXAMPLES_TCP_SERVER_H
#define EXAMPLES_TCP_SERVER_H

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>

static inline int listen_on(const char *host, uint16_t port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    socklen_t length = sizeof address;
    if (inet_pton(AF_INET, host, &address.sin_addr) != 1)
        errx(2, "ADDRESS must be an IPv4 address, not '%s'", host);
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, (struct sockaddr *)&address, length) || listen(listener, SOMAXCONN) ||
        getsockname(listener, (struct sockaddr *)&address, &length))
        err(1, "cannot listen on %s:%d", host, port);
    printf("listening on %s:%d\n", host, ntohs(address.sin_port));
    return listener;
}

static inline uint64_t number(const char *name, const char *text, long least, long most)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < least || value > most)
        errx(2, "%s must be a number from %ld to %ld, not '%s'", name, least, most, text);
    return (uint64_t)value;
}

/* Reads the command line, and returns a socket that listens. */
static inline int listen_as_told(int argc, char **argv, uint64_t *timeout_ms)
{
    if (argc > 4)
        errx(2, "arguments: [PORT [TIMEOUT_MS [ADDRESS]]]");
    uint16_t port = (uint16_t)number("PORT", argc > 1 ? argv[1] : "7070", 0, UINT16_MAX);
    *timeout_ms = number("TIMEOUT_MS", argc > 2 ? argv[2] : "5000", 1, 1000000000);
    setvbuf(stdout, nullptr, _IOLBF, 0);
    return listen_on(argc > 3 ? argv[3] : "127.0.0.1", port);
}

/* Linux also passes on the network errors of a connection that failed while it waited. */
static inline bool may_accept_next(int error)
{
    return error == EAGAIN || error == ECONNABORTED || error == ENETDOWN || error == EPROTO ||
           error == ENOPROTOOPT || error == EHOSTDOWN || error == ENONET || error == EHOSTUNREACH ||
           error == EOPNOTSUPP || error == ENETUNREACH;
}

static inline void print_dropped(struct sockaddr_in peer)
{
    printf("dropped %s:%d\n", inet_ntoa(peer.sin_addr), ntohs(peer.sin_port));
}

static inline void print_dropped_peer(int fd)
{
    struct sockaddr_in peer = {};
    getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    print_dropped(peer);
}

static inline uint64_t now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / 1000000;
}

/* The clock is rounded down, so one more millisecond keeps the deadline from being early. */
static inline uint64_t deadline_ms(uint64_t delay_ms)
{
    return now_ms() + delay_ms + 1;
}

/* A timeout for poll. */
static inline int ms_until(uint64_t deadline)
{
    uint64_t now = now_ms();
    return deadline <= now ? 0 : deadline - now < INT_MAX ? (int)(deadline - now) : INT_MAX;
}

#endif
