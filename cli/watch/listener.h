/* SPDX-License-Identifier: MIT */
/* The sockets of --udp or --http: one for each address of its host. */
#ifndef CLI_WATCH_LISTENER_H
#define CLI_WATCH_LISTENER_H

#include <poll.h>

#include "options.h"

/* A name such as localhost has several addresses, and senders pick any. */
constexpr size_t MAX_SOCKETS = 8;

typedef struct {
    size_t count;
    int sockets[MAX_SOCKETS]; /* they never block */
    bool loopback;            /* all of them */
} listener;

/*
 * Starts from all zeros, and says where it listens. `type` is SOCK_DGRAM or SOCK_STREAM. Unless
 * `refusal` is NULL, it is why only loopback will do. Returns 0, or reports a failure.
 */
int listener_open(listener *self, const listen_address *address, int type, const char *refusal);

/* Adds its sockets to what a poll waits for, and returns the end of them. */
struct pollfd *listener_waits(const listener *self, struct pollfd *waits);

void listener_close(listener *self);

#endif
