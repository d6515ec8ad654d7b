/* SPDX-License-Identifier: MIT */
/* Talks to a watcher's --udp or --http, on loopback. */
#ifndef TESTS_WATCH_CLIENT_H
#define TESTS_WATCH_CLIENT_H

#include "watcher.h"

/* Reads standard error up to the line that holds `part`, and returns the port at its end. */
uint16_t await_port(const process *watcher, const char *part);

/* `type` is SOCK_DGRAM or SOCK_STREAM. */
int connect_to(uint16_t port, int type);

void send_all(int socket, const char *text);

typedef struct {
    int status; /* 0: the connection closed with no answer */
    const char *head, *body;
} http_answer;

/* Reads until the server closes, and closes too. The answer lasts until the next one. */
http_answer read_answer(int socket);

/* The head of the next answer on a connection that stays open. It lasts until the next call. */
const char *read_head(int socket);

/* `request` is a method and a path, and `headers` are whole lines. */
http_answer ask_with(uint16_t port, const char *request, const char *headers);
http_answer ask(uint16_t port, const char *request);

/* The value of one series of /metrics. */
double metric(uint16_t port, const char *series);

/* Lets this process have `count` descriptors, or skips the test. */
void allow_descriptors(unsigned count);

#endif
