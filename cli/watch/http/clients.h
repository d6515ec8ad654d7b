/* SPDX-License-Identifier: MIT */
/* The open connections, in a ring from the one that has been idle longest to the latest active. */
#ifndef CLI_WATCH_HTTP_CLIENTS_H
#define CLI_WATCH_HTTP_CLIENTS_H

#include "requests.h"

typedef struct http_client {
    http_exchange exchange;
    struct http_client *earlier, *later;
    int socket;
    lapse_tick active;     /* its latest request, or its start */
    size_t body_size;      /* of the present request, so far */
    uint64_t served, owed; /* bytes of requests; those that had come by its first turn in `round` */
    uint64_t round;
} http_client;

/* All zeros has none. */
typedef struct {
    http_client *idlest;
    size_t count;
} client_ring;

/* A client that is active `now`, and otherwise all zeros. NULL: no memory. */
http_client *clients_add(client_ring *ring, lapse_tick now);

void clients_mark_active(client_ring *ring, http_client *client, lapse_tick now);

/* Frees it, too. */
void clients_remove(client_ring *ring, http_client *client);

#endif
