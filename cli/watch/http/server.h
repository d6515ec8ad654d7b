/* SPDX-License-Identifier: MIT */
/*
 * The server of --http: its sockets and connections. libmicrohttpd speaks the protocol, inside the
 * watcher's own loop, so a request sees the monitor as it is and takes no lock.
 */
#ifndef CLI_WATCH_HTTP_SERVER_H
#define CLI_WATCH_HTTP_SERVER_H

#include "../listener.h"
#include "access.h"
#include "requests.h"

enum { HTTP_MAX_CONNECTIONS = 1024, HTTP_MAX_WAITS = MAX_SOCKETS + 1 };

typedef struct {
    int socket;        /* -1: the place is free */
    lapse_tick active; /* its latest request, or its start */
    size_t body_size;  /* of the present request, so far */
} http_client;

typedef struct {
    listener place;
    struct MHD_Daemon *daemon;
    http_access access;
    http_service service;
    bool crowded; /* connections wait for a place */
    bool queued;  /* a client has sent requests ahead of its answers, and some may still wait */
    size_t client_count, last_taken;
    http_client clients[HTTP_MAX_CONNECTIONS];
} http_server;

/* Starts from all zeros, and says where it listens. Returns an exit status. */
int http_open(http_server *self, const listen_address *address, intake *beats);

/* Adds to what a poll waits for, at `*waits`. Returns when to work if all of that stays quiet. */
lapse_tick http_next(http_server *self, struct pollfd **waits);

/* Serves the requests that are waiting, and a part of each long answer. It never blocks. */
void http_work(http_server *self);

void http_close(http_server *self);

#endif
