/* SPDX-License-Identifier: MIT */
/*
 * The server of --http: its sockets and connections. libmicrohttpd speaks the protocol, inside the
 * watcher's own loop, so a request sees the monitor as it is and takes no lock.
 */
#ifndef CLI_WATCH_HTTP_SERVER_H
#define CLI_WATCH_HTTP_SERVER_H

#include "../listener.h"
#include "access.h"
#include "clients.h"

constexpr size_t HTTP_MAX_WAITS = MAX_SOCKETS + 1;

typedef struct {
    listener place;
    struct MHD_Daemon *daemon;
    http_access access;
    http_service service;
    bool crowded;          /* connections wait for a place */
    uint64_t round, turns; /* a turn is a call for some part of a request */
    size_t owed_clients;   /* that have not been served all that they had sent, in this round */
    size_t most_clients;
    client_ring clients;
} http_server;

/* Starts from all zeros, and says where it listens. Returns an exit status. */
int http_open(http_server *self, const watch_options *options, intake *beats);

/* Adds to what a poll waits for, at `*waits`. Returns when to work if all of that stays quiet. */
lapse_tick http_next(http_server *self, struct pollfd **waits);

/* Serves the requests that are waiting, and a part of each long answer. It never blocks. */
void http_work(http_server *self);

void http_close(http_server *self);

#endif
