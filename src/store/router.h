/* SPDX-License-Identifier: MIT */
/*
 * Takes each shard's requests, one at a time, to the server that has the shard. Every shard starts
 * at the first seed and learns its own from MOVED, so a cluster needs no slot map. After a failure
 * it tries another server, which took over or knows who did: a seed, or a node that the cluster has
 * listed. With sentinels there is one server, the one that they name.
 */
#ifndef LAPSE_STORE_ROUTER_H
#define LAPSE_STORE_ROUTER_H

#include "sentinel.h"

constexpr unsigned SHARDS = 16;
constexpr size_t MAX_NODES = 128; /* well over the seeds, and a home and an ASK for each shard */

/* From best to worst. */
typedef enum : uint8_t { HEALTH_GOOD, HEALTH_UNKNOWN, HEALTH_AWAY, HEALTH_REFUSED } health;

typedef struct {
    server_link link;
    unsigned char awaiting[2 * SHARDS + 1]; /* whose replies are to come, in order */
    size_t awaiting_count;
    micros ask_at; /* when to ask it for the cluster's nodes, or else for its role */
    bool is_standalone;
} node;

typedef struct {
    node *home, *current; /* they differ for one request after an ASK */
    bool in_flight;
    unsigned detours, failures; /* since the last answer */
    micros retry_at;
    health health;
} route;

typedef struct {
    link_settings settings;
    micros interval; /* the longest wait between a shard's requests, and so between tries */
    sentinel_client sentinels;
    node nodes[MAX_NODES];
    size_t node_count;
    route routes[SHARDS];
    bool timeouts_differ;                           /* that was the latest refusal */
    char problems[2][MAX_HOST + PROBLEM_SIZE + 16]; /* the latest of being away, and of refusal */
} router;

/* `self` is zeroed, but for `settings` and `interval`. */
void lapse_router_init(router *self);

void lapse_router_close(router *self);

/* When lapse_router_claim is next worth calling. NO_TIME: not until a server has answered. */
micros lapse_router_free_at(const router *self, unsigned shard);

/* The link on which to send the shard's request, at once. NULL: there is none yet. */
server_link *lapse_router_claim(router *self, unsigned shard, micros now);

/* Writes out what was sent. Returns when to call lapse_router_receive if the sockets stay quiet. */
micros lapse_router_flush(router *self, micros now);

/*
 * The next reply that is no error, for freeReplyObject, or NULL. A request that gets none is simply
 * no longer in flight, and the shard may send it again.
 */
redisReply *lapse_router_receive(router *self, micros now, unsigned *shard);

/* Counts the shard as away: its reply made no sense. */
void lapse_router_reject(router *self, unsigned shard, micros now);

/* The worst of the shards' health, and for being away or refused, why. */
health lapse_router_health(const router *self, const char **problem);

#endif
