/* SPDX-License-Identifier: MIT */
/*
 * A lapse_store. It has an exchange at a time with each shard: request.c asks, script/exchange.lua
 * runs on the server, and answer.c takes the result. A request may run twice, or late, to no harm.
 */
#ifndef LAPSE_STORE_WATCHER_H
#define LAPSE_STORE_WATCHER_H

#include "inbox.h"
#include "outbox.h"

constexpr size_t MAX_NAME = 64;
constexpr size_t MAX_CAUSE = 256;

/* In order, but that a shard which has lost track of the watcher sends it back to CATCHING_UP. */
typedef enum : uint8_t {
    SHARD_JOINING,
    SHARD_TIMING,      /* a second answer makes `offset` good enough for beats */
    SHARD_CATCHING_UP, /* it reads the stream to its end, before it sends every key again */
    SHARD_RESENDING,   /* from here on, requests carry changes */
    SHARD_STEADY,      /* and from here on, they report how far the input has been passed on */
    SHARD_LEAVING,     /* the last request is under way */
    SHARD_LEFT
} shard_phase;

/* What the watcher knows of one shard. */
typedef struct {
    shard_phase phase;

    /* The latest request. */
    micros sent, doubt;       /* by the watcher's clock */
    size_t orders_sent;       /* bytes */
    lapse_store_query *asked; /* the first of `queries`, if it went with the request */
    stream_place printed;
    uint8_t edition; /* of the settings */
    bool extra;      /* it went between ticks, for the merge, and so gives no verdicts */

    answer_numbers latest;
    char cause[MAX_CAUSE]; /* why verdicts wait; or empty */
    micros first_answer;   /* by the watcher's clock */
    micros offset;         /* the shard's clock less the watcher's */
    micros deaf;           /* since the watcher joined */

    lapse_store_query *queries, *last_query;
} shard;

struct lapse_store {
    char name[MAX_NAME + 1], watcher_name[MAX_NAME + 1];
    char id[17], label[MAX_NAME + 32]; /* for the store; for people */
    shared_settings settings;
    long long rank; /* of the settings, which script/exchange.lua explains; 0 at first */
    bool imposes, lagging, waiting, leaving;

    /*
     * Requests wait for a multiple of this on the shard's clock. Beats then travel in company, the
     * shards' requests share a packet, and all watchers report on a deadline together.
     */
    micros tick;

    uint64_t origin; /* the caller's time at the start */
    micros now;      /* of the latest poll */
    micros next;     /* when to poll, as of the latest poll and the calls since */
    micros vouched;  /* every beat before this has been given */
    micros resumed;  /* when polls last began to vouch again, after a tick or more */
    micros doubt;    /* the latest time that was doubtful here; or 0 */

    /* The shards' clocks are at least this far ahead; the reading `unproven` may add to that. */
    micros least_offset, unproven;

    known_keys keys;
    shard shards[SHARDS];
    inbox inboxes[SHARDS];
    router router;

    /* For events.c. */
    lapse_monitor_counters counters;
    health told;
    bool told_left, lost_data, changed_settings;
    uint64_t missed;
    micros waiting_since; /* for shards that may hold an earlier transition; else NO_TIME */
    micros reset_quiet_until, cause_quiet_until, clear_at;
    char told_cause[MAX_CAUSE], messages[2][MAX_CAUSE + 64];

    /* For lapse_store_list. */
    enum : uint8_t { LIST_NONE, LIST_ASKED, LIST_ANSWERED } listing;
    lapse_store_query list;
    inbox listed;
};

/* The caller's time on the watcher's clock, and no earlier than the latest poll. */
static inline micros watcher_time(const lapse_store *store, uint64_t now)
{
    return now > store->origin ? later(store->now, (micros)((now - store->origin) / 1000))
                               : store->now;
}

/* Sets the pace of requests from the settings. */
void lapse_store_fit_pace(lapse_store *store);

/* When to send the shard's next request. */
micros lapse_request_due(lapse_store *store, unsigned index);

void lapse_request_send(lapse_store *store, unsigned index, server_link *link);

/* False if it is no answer of the script's. */
bool lapse_answer_take(lapse_store *store, unsigned index, const redisReply *reply);

/* Ends the shard's first query. `cursor` is where a listing goes on. */
void lapse_queries_finish(shard *part, bool failed, uint64_t cursor);

/* Moves lapse_store_list on. Returns whether it has just ended. */
bool lapse_queries_list_on(lapse_store *store);

/* Adds `elapsed` to the counters of doubtful or deaf time, if it was such. */
void lapse_store_count_time(lapse_store *store, micros elapsed);

/* Stores the events that are ready, and returns how many. It may bring `next` forward. */
size_t lapse_store_collect(lapse_store *store, lapse_store_event *events, size_t capacity);

#endif
