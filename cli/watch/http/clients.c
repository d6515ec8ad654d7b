/* SPDX-License-Identifier: MIT */
#include "clients.h"

#include <stdlib.h>

static void link_last(client_ring *ring, http_client *client, lapse_tick now)
{
    if (ring->count++ == 0)
        ring->idlest = client->earlier = client;
    client->later = ring->idlest;
    client->earlier = ring->idlest->earlier;
    client->earlier->later = client->later->earlier = client;
    client->active = now;
}

static void take_out(client_ring *ring, const http_client *client)
{
    client->earlier->later = client->later;
    client->later->earlier = client->earlier;
    if (--ring->count == 0)
        ring->idlest = nullptr;
    else if (ring->idlest == client)
        ring->idlest = client->later;
}

http_client *clients_add(client_ring *ring, lapse_tick now)
{
    http_client *client = calloc(1, sizeof *client);
    if (client)
        link_last(ring, client, now);
    return client;
}

void clients_mark_active(client_ring *ring, http_client *client, lapse_tick now)
{
    take_out(ring, client);
    link_last(ring, client, now);
}

void clients_remove(client_ring *ring, http_client *client)
{
    take_out(ring, client);
    free(client->exchange.lookup);
    free(client);
}
