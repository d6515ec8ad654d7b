/* SPDX-License-Identifier: MIT */
/*
 * One heartbeat monitor for many machines, kept in Valkey or Redis. Link liblapse-store; Linux
 * only.
 *
 * A lapse_store is one watcher. Give it beats, poll it for events, and sleep until its descriptor
 * is readable or lapse_store_next has come. No call waits for the network, and it connects again
 * by itself. Use it from one thread at a time, and after a fork only free it in the child.
 *
 *  - A key is down by the rule of lapse_monitor_set_hearing, whichever watchers heard it.
 *  - Every watcher polls every transition since it joined, once and in order, or is told otherwise.
 *  - Time is doubtful while a watcher is late: not polled for a quarter of the shortest timeout, or
 *    for 5 s. If it stays away without leaving, that lasts for 5 minutes, or until a watcher of its
 *    name joins. Time is also doubtful for one timeout after a watcher leaves or dies.
 *
 * `now` is in nanoseconds of a steady clock, such as CLOCK_MONOTONIC; watchers need not share one.
 * A time earlier than the latest poll's counts as that one. docs/store.md has the failure model.
 */
#ifndef LAPSE_STORE_H
#define LAPSE_STORE_H

#include <lapse/monitor.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LAPSE_STORE_MIN_TIMEOUT 100000000 /* 100 ms */

typedef struct lapse_store lapse_store;

/* Keys that match a shell pattern, as in fnmatch, have a timeout of their own. */
typedef struct lapse_timeout_rule {
    const char *pattern;
    uint64_t timeout; /* nanoseconds, or LAPSE_NEVER */
} lapse_timeout_rule;

/*
 * Set `size`, `url` and `timeout`. Zero is the default of every other member. Strings are
 * copied.
 */
typedef struct lapse_store_options {
    size_t size;     /* sizeof(lapse_store_options) */
    const char *url; /* redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]; docs/store.md has more */
    const char *password; /* used if the URL has none */
    const char *name;     /* of the monitor: 1 to 64 of A-Z a-z 0-9 . _ -; NULL: "default" */

    /* In nanoseconds. The store keeps these and `rules`, and refuses a watcher that has others. */
    uint64_t timeout;
    uint64_t forget_after; /* forget a key this long after it went down; 0: never */

    size_t max_keys; /* this watcher refuses new keys beyond this many; 0: LAPSE_MAX_KEYS */

    const lapse_timeout_rule
        *rules; /* the first that matches a key wins; `timeout` serves the rest */
    size_t rule_count;
    bool set_timeouts; /* replace the store's with this watcher's; running watchers follow */

    /*
     * A watcher with a name, made like `name`, goes on with the transitions where the last one of
     * that name stopped. Each poll marks the previous poll's transitions as handled.
     */
    const char *watcher_name;

    /* For rediss://, in PEM. With no `ca_file`, the system's authorities vouch for the server. */
    const char *ca_file, *cert_file, *key_file; /* with no `key_file`, it is in `cert_file` */

    const char *sentinel_password;
    const char *sentinel_user; /* NULL: their default user */

    /* For rediss://: the host name that every server's certificate is for. NULL: its own host. */
    const char *tls_name;
} lapse_store_options;

/*
 * A watcher, which starts to connect at its first poll. NULL, with errno: EINVAL for bad options,
 * or why the system gave no memory, descriptor or random bytes. `*problem`, unless `problem` is
 * NULL, is then a few words in static storage, which quote nothing from the options.
 */
LAPSE_API lapse_store *lapse_store_new(const lapse_store_options *options, uint64_t now,
                                       const char **problem);

/* NULL is fine. Unless the watcher has left, the others find it gone as if it had been killed. */
LAPSE_API void lapse_store_free(lapse_store *store);

/*
 * A beat of `key`. Returns 0, or LAPSE_EINVAL for an empty key, LAPSE_EKEYSIZE, LAPSE_EFULL,
 * LAPSE_ENOMEM, or LAPSE_ESHUTDOWN after lapse_store_leave. O(1), with no I/O. Of a key that beats
 * often, the store hears about four times per timeout; no beat is held for over a quarter of one.
 */
LAPSE_API int lapse_store_beat(lapse_store *store, const void *key, size_t size, uint64_t now);

/*
 * lapse_store_beat for the `key`, `size` and `time` of each of `beats`, setting its `result`; the
 * other members are ignored. With many keys, a thousand at a time go several times as fast as
 * single calls. Returns how many failed.
 */
LAPSE_API size_t lapse_store_beat_many(lapse_store *store, lapse_beat *beats, size_t count);

/*
 * Names a key that should beat: it goes down if no watcher has heard it within `grace` (0: the
 * timeout). A key that the store knows keeps its status and its deadline. Either way, the key is
 * not forgotten while this watcher runs, unless it is retired. Returns as lapse_store_beat.
 */
LAPSE_API int lapse_store_expect(lapse_store *store, const void *key, size_t size, uint64_t now,
                                 uint64_t grace);

/*
 * Drops a key from the whole monitor, unless it beats after `now`. If it was down, every watcher
 * polls LAPSE_STORE_GONE. Returns as lapse_store_beat.
 */
LAPSE_API int lapse_store_retire(lapse_store *store, const void *key, size_t size, uint64_t now);

typedef enum {
    /* About a key. */
    LAPSE_STORE_DOWN,
    LAPSE_STORE_UP,
    LAPSE_STORE_STILL_DOWN, /* part of the answer to lapse_store_list */

    /* Notices, which have only a `message`. */
    LAPSE_STORE_JOINED,  /* the whole store answers, for the first time or again */
    LAPSE_STORE_AWAY,    /* some or all of it does not; beats are still taken */
    LAPSE_STORE_REFUSED, /* it turns down the login or the options; the watcher keeps trying */
    LAPSE_STORE_BEHIND,  /* verdicts wait, or no longer do; the message says for whom */
    LAPSE_STORE_MISSED,  /* transitions left the stream before this watcher read them */
    LAPSE_STORE_RESET,   /* the store lost data, which the watchers now put back */
    LAPSE_STORE_LISTED,  /* the answer to lapse_store_list is complete */
    LAPSE_STORE_LEFT,    /* lapse_store_leave is complete */

    LAPSE_STORE_GONE /* about a key: it was down, and has been retired */
} lapse_store_event_kind;

/*
 * Pointers are good until the next poll. Times are nanoseconds since 1970 by the server's clock;
 * that of a beat is rounded up to a millisecond.
 */
typedef struct lapse_store_event {
    lapse_store_event_kind kind;
    const void *key;
    size_t size;
    uint64_t when;       /* down: the deadline; up: the beat; still down: the listing */
    uint64_t last_beat;  /* the last one before `when`; LAPSE_NEVER if none is known */
    const char *message; /* one line, which never holds the password; NULL for a key's event */
} lapse_store_event;

/*
 * Talks to the store as far as it can without waiting, stores up to `capacity` events (at least 1)
 * and sets `count`. Returns whether it caught up; if not, call it again. Its work is bounded, and
 * it cannot fail. It vouches that every beat before `now` has been given, so read your input first.
 */
LAPSE_API bool lapse_store_poll(lapse_store *store, uint64_t now, lapse_store_event *events,
                                size_t capacity, size_t *count);

/*
 * For a caller that cannot read all of its input before a poll. While input is `waiting`, polls
 * vouch for nothing, which puts every watcher's verdicts off: until a poll vouches again, or at
 * most until a key has been silent for twice its timeout. Time stays clear.
 */
LAPSE_API void lapse_store_set_waiting(lapse_store *store, bool waiting);

/*
 * For a caller that may have lost some input. While it is `lagging`, polls vouch for nothing, and
 * time is doubtful for the whole monitor.
 */
LAPSE_API void lapse_store_set_lagging(lapse_store *store, bool lagging);

/* Whether the watcher is refused because the store has other timeouts; see `set_timeouts`. */
LAPSE_API bool lapse_store_timeouts_differ(const lapse_store *store);

/* When to poll next, if the descriptor stays quiet. Ask again after beats. O(1). */
LAPSE_API uint64_t lapse_store_next(const lapse_store *store);

/* Readable when a poll has work to do. It stays the same, and belongs to the watcher. */
LAPSE_API int lapse_store_fd(const lapse_store *store);

/*
 * Asks who is down, whoever heard them. Polls then yield LAPSE_STORE_STILL_DOWN for each, in no set
 * order, and LAPSE_STORE_LISTED. A key may be named twice if many come up meanwhile. While a
 * listing is under way, this does nothing.
 */
LAPSE_API void lapse_store_list(lapse_store *store);

/* A question about one key; or, with no `key`, for the next few keys that are down. */
typedef struct lapse_store_query lapse_store_query;
struct lapse_store_query {
    const void *key;
    size_t size;

    /*
     * Runs inside a poll, and must not call the watcher: once for each key of the answer, and then
     * with NULL. Times are as in events, and `id` and `data` are not set.
     */
    void (*tell)(lapse_store_query *query, const lapse_key_info *key);
    bool failed; /* set by then: the store is away */
    bool more;   /* set by then: ask again, for more keys that are down */

    unsigned shard; /* the rest is the watcher's, and starts as zeros */
    uint64_t cursor;
    lapse_store_query *next;
};

/*
 * Asks. The query and its key must last until it is answered or cancelled. The last beat that the
 * store knows may be a quarter of a timeout older than another watcher's.
 */
LAPSE_API void lapse_store_ask(lapse_store *store, lapse_store_query *query);

/* Withdraws a query, if it is still to be answered. */
LAPSE_API void lapse_store_cancel(lapse_store *store, lapse_store_query *query);

/*
 * The whole monitor's keys, as of the latest answers; and this watcher's beats, transitions, and
 * doubtful and deaf nanoseconds. Sets `lag`, unless NULL, to how long a verdict has been waiting.
 */
LAPSE_API lapse_monitor_counters lapse_store_count(const lapse_store *store, uint64_t *lag);

/*
 * Stops taking beats and deciding, and passes on the latest beat of each key. Poll until
 * LAPSE_STORE_LEFT, which cannot come while the store is away.
 */
LAPSE_API void lapse_store_leave(lapse_store *store);

#ifdef __cplusplus
}
#endif

#endif
