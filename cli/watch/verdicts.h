/* SPDX-License-Identifier: MIT */
/*
 * The judge: whatever decides who is down. Beats go in, and transitions come out through the
 * printer that it was opened with. Each round of the loop calls `begin`, hands over the beats that
 * were waiting by then, and calls `judge`. Times are clock_now's. An int is an exit status:
 * anything but STATUS_DONE has been reported, and ends the watch.
 */
#ifndef CLI_WATCH_VERDICTS_H
#define CLI_WATCH_VERDICTS_H

#include <poll.h>

#include <lapse/store.h>

#include "options.h"
#include "printer.h"

typedef struct rules rules;

/* Times are by the wall clock, or NO_BEAT. */
typedef struct {
    text key;
    lapse_key_status status;
    int64_t last_beat, deadline;
} key_report;

typedef enum : uint8_t {
    ANSWER_AWAITED,
    ANSWER_WHOLE,
    ANSWER_PART,  /* ask again for more */
    ANSWER_FAILED /* the store is away; one may ask again */
} answer_state;

/* About `key`; or, if its data is NULL, which keys are down. Set up to the first three members. */
typedef struct inquiry inquiry;
struct inquiry {
    text key;
    void (*tell)(inquiry *self, const key_report *key); /* runs for each key of the answer */
    void (*answered)(inquiry *self);                    /* runs if the answer had to be awaited */
    answer_state state;
    lapse_key_id cursor;
    lapse_store_query query;
};

typedef struct {
    lapse_monitor_counters monitor;
    uint64_t retired; /* keys that were down */
    uint64_t refused; /* beats */
    uint64_t failed_saves;
    bool away;      /* the store */
    lapse_tick lag; /* how far behind the clock the latest verdicts were */
} verdict_figures;

typedef struct verdicts verdicts;

struct verdicts {
    /* The round's verdicts will be as of `now`. */
    void (*begin)(verdicts *self, lapse_tick now);

    /* Takes beats that have `key`, `size` and `time`, and sets each `result`. */
    void (*beat)(verdicts *self, lapse_beat *beats, size_t count);

    /*
     * Prints every verdict that is due, and does a bounded share of its other work. Unless
     * `all_read`, beats still wait or the input has ended, and verdicts are put off; nothing has
     * been lost. If `doubtful`, beats may have been lost since the last round.
     */
    int (*judge)(verdicts *self, bool all_read, bool doubtful);

    /* The latest time for the next round. It may also fill in a descriptor to wait on. */
    lapse_tick (*next)(verdicts *self, struct pollfd *wait);

    /* Returns NULL, or why it cannot take the key. A key that it knows is left as it is. */
    const char *(*expect)(verdicts *self, text key);

    /* Drops a key, and prints "gone" if it was down. */
    void (*retire)(verdicts *self, text key);

    /* Whether it can say at once that it has the key, and no longer one that starts with it. */
    bool (*is_whole_key)(verdicts *self, text key);

    /* The table of --timeouts has other rules now. */
    void (*timeouts_changed)(verdicts *self);

    /* Answers at once or in a later round, with a part that is small enough for one round. */
    void (*ask)(verdicts *self, inquiry *asked);

    verdict_figures (*figures)(verdicts *self);

    /* Finishes its work and frees it. Unless it `started`, it leaves no trace. */
    int (*close)(verdicts *self, bool started);

    /* The time that verdicts will take, in all, if each key that has woken falls silent. */
    lapse_tick owed;

    /*
     * Set by the loop before `judge`: `all_read` is false only because senders may hold beats back.
     * That can go on for ever, so a key that has been silent for twice its timeout is down.
     */
    bool held_back;
};

/* A monitor in this process, with --state. NULL after reporting a failure. */
verdicts *local_verdicts_open(const watch_options *options, rules *files, printer *output);

/* A monitor in the store of --store. NULL after reporting a failure, with its exit `status`. */
verdicts *shared_verdicts_open(const watch_options *options, const rules *files, printer *output,
                               int *status);

static inline size_t keys_in_all(const lapse_monitor_counters *counters)
{
    return counters->expected + counters->alive + counters->down;
}

#endif
