/* SPDX-License-Identifier: MIT */
/* Clients of the example server, for its test and its benchmark. */
#ifndef TESTS_REAL_TIME_LOOPBACK_H
#define TESTS_REAL_TIME_LOOPBACK_H

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/process.h"

/* The port in the server's next line, "<words> 127.0.0.1:<port>". -1: no such line. */
static inline int loopback_read_port(const process *server, const char *words, int timeout_ms)
{
    static const char host[] = " 127.0.0.1:";
    char line[80];
    if (!process_read_line(server->output, line, sizeof line, timeout_ms))
        return -1;
    const char *address = strstr(line, host);
    if (!address || strncmp(line, words, (size_t)(address - line)) != 0)
        return -1;
    return (int)strtol(address + strlen(host), nullptr, 10);
}

/* A connected socket, or -1. */
static inline int loopback_connect(int port)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)port),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

static inline int loopback_own_port(int fd)
{
    struct sockaddr_in address = {};
    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    return ntohs(address.sin_port);
}

#endif
