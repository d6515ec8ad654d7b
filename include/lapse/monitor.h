/* SPDX-License-Identifier: MIT */
/*
 * Heartbeats by key: who went silent, and who came back.
 *
 * Like a queue, a monitor has no clock, thread or lock. Calls take the caller's time, and a time
 * earlier than one already given counts as that one. Feed it beats, poll it for transitions, and
 * sleep until lapse_monitor_next.
 *
 *  - A key's deadline is its last beat plus the timeout. It is down once time is past the deadline,
 *    so a beat exactly at the deadline is in time.
 *  - That is so in clear time. Where beats may be lost, see lapse_monitor_set_hearing.
 *  - Each transition is polled exactly once, and those of one key in the order they happened.
 *  - A call that fails changes no key and loses no transition.
 *  - Keys are any bytes, and may come from strangers: they are hashed with a secret. The table
 *    grows a small piece at a time.
 */
#ifndef LAPSE_MONITOR_H
#define LAPSE_MONITOR_H

#include <lapse/lapse.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LAPSE_MAX_KEY_SIZE 4096  /* bytes in a key; a key may be empty */
#define LAPSE_MAX_KEYS 100000000 /* keys in a monitor */

typedef struct lapse_monitor lapse_monitor;

/*
 * A handle that saves hashing a key again, good until the key is removed or forgotten. Ids count up
 * from 0 as keys are added, and freed ones are used again, so they can index the caller's arrays.
 * They stay below `max_keys`. An id that a poll has reported is not reused before the next poll,
 * unless the monitor is at `max_keys`.
 */
typedef uint32_t lapse_key_id;

/* Set `size` and `timeout`. Zero is the default of every other member. */
typedef struct lapse_monitor_options {
    size_t size;        /* sizeof(lapse_monitor_options) */
    lapse_tick timeout; /* the silence that a key is allowed; at least 1 */

    /* Forget a key this long after it was found down. 0: never. */
    lapse_tick forget_after;

    /*
     * The stall guard. While any key is awaited, a gap of more than `stall` between the times that
     * the caller gives is a pause of the caller's own, and counts as only `stall / 2` of silence.
     * lapse_monitor_next is then at most `stall / 2` away, so sleeping until it is never a stall;
     * and as each stall counts a little, a dead key is found in the end. 0: off; else at least 2.
     */
    lapse_tick stall;

    /*
     * Refuse new keys beyond this many. A removed key may count until the transitions that were
     * waiting then are polled. 0: LAPSE_MAX_KEYS, which is also the most.
     */
    size_t max_keys;

    /*
     * Only a poll finds a key down: a beat that comes after the deadline but before that poll is in
     * time. For callers that time beats as they read them from a buffer where they may have waited.
     */
    bool forgive_late;
} lapse_monitor_options;

/*
 * A monitor whose time is `now`. NULL, with errno: EINVAL for bad options, ENOMEM, or why the
 * system gave no random bytes.
 */
LAPSE_API lapse_monitor *lapse_monitor_new(const lapse_monitor_options *options, lapse_tick now);

/* Frees the monitor and its keys, but not what their `data` points to. NULL is fine. */
LAPSE_API void lapse_monitor_free(lapse_monitor *monitor);

/* ---- Beats ---- */

/* What a beat found. */
enum {
    LAPSE_BEAT_ALIVE,    /* it came in time */
    LAPSE_BEAT_NEW,      /* it is the key's first, and the key was not down */
    LAPSE_BEAT_RECOVERED /* the key was down; LAPSE_WENT_UP waits to be polled */
};

/*
 * A beat of `key`, which is copied if it is new. `timeout` is for this beat alone; 0 is the
 * key's own. A beat after the deadline but before a poll still yields down, then up. Returns
 * LAPSE_BEAT_*, or LAPSE_EKEYSIZE, LAPSE_EFULL or LAPSE_ENOMEM. O(1).
 */
LAPSE_API int lapse_monitor_beat(lapse_monitor *monitor, const void *key, size_t size,
                                 lapse_tick now, lapse_tick timeout);

/* One of many beats. */
typedef struct lapse_beat {
    const void *key; /* NULL: the key is the one that `id` names */
    size_t size;
    lapse_tick time;
    lapse_tick timeout; /* 0: the key's own */
    lapse_key_id id;    /* set on success, where `key` is given */
    int result;         /* set as by lapse_monitor_beat; LAPSE_EINVAL if `id` names no key */
} lapse_beat;

/*
 * Applies `beats` in order, overlapping their cache misses: with many keys, a few hundred at a time
 * go several times as fast as single calls. One that fails does not stop the rest; but once a new
 * key has found no memory, the batch refuses others that need as much without asking again. Returns
 * how many failed.
 */
LAPSE_API size_t lapse_monitor_beat_many(lapse_monitor *monitor, lapse_beat *beats, size_t count);

/* ---- When beats may be lost ---- */

/*
 * The rule: a key is down once it has been silent for its timeout of clear time in a row, or for
 * twice its timeout of clear and doubtful time in all. So one lost beat accuses nobody, and no
 * pattern of losses hides a dead key. Deaf time hides one for as long as it lasts.
 */
typedef enum {
    LAPSE_TIME_CLEAR,    /* every beat that is sent is heard */
    LAPSE_TIME_DOUBTFUL, /* beats may be lost; it ends the row */
    LAPSE_TIME_DEAF      /* nobody can judge; it ends the row, and is no silence at all */
} lapse_hearing;

/*
 * Says what kind of time follows `now`; a monitor starts clear. The row ends for every key that has
 * not yet been found down, so a loss that you learn of late still counts if you tell it before you
 * poll. O(1), but see lapse_monitor_vouch.
 */
LAPSE_API void lapse_monitor_set_hearing(lapse_monitor *monitor, lapse_hearing hearing,
                                         lapse_tick now);

/*
 * For a caller that takes a while to read the beats that wait. Call it before reading them: from
 * then on, polls find down only those keys that were silent too long at the latest such `now`,
 * whatever later times the beats and polls give. It goes with `forgive_late`.
 */
LAPSE_API void lapse_monitor_judge_at(lapse_monitor *monitor, lapse_tick now);

/*
 * For beats that are held back and not lost, as behind a full pipe. While `waiting`, a poll finds a
 * key down only at twice its timeout. The row goes on, so the verdicts that were put off are due as
 * soon as the wait ends. It goes with `forgive_late`. O(1).
 */
LAPSE_API void lapse_monitor_set_waiting(lapse_monitor *monitor, bool waiting);

/*
 * For a source that can fail unnoticed: says that it has worked up to `now`. From the first call
 * on, polls and lapse_monitor_get_silence count time only up to the latest one. O(1). If the
 * hearing then turns deaf, so does the time since the latest call, at the cost of a pass over all
 * keys.
 */
LAPSE_API void lapse_monitor_vouch(lapse_monitor *monitor, lapse_tick now);

/* Changes the option `stall`; 1 counts as 2. */
LAPSE_API void lapse_monitor_set_stall(lapse_monitor *monitor, lapse_tick stall);

/* ---- Transitions ---- */

typedef enum {
    LAPSE_WENT_DOWN,
    LAPSE_WENT_UP,
    LAPSE_FORGOTTEN /* `forget_after` has passed: the key is gone, so release its `data` */
} lapse_change;

typedef struct lapse_transition {
    lapse_change change;
    lapse_key_id id;
    const void *key; /* good until the next poll, even if the key is removed meanwhile */
    size_t size;
    void *data;           /* as it is at the poll */
    lapse_tick when;      /* down: the deadline, as stalls and doubt left it; up: the beat's time */
    lapse_tick last_beat; /* the last one before `when`; LAPSE_NEVER if there was none */
} lapse_transition;

/*
 * Moves time to `now`, stores up to `capacity` transitions (at least 1) and sets `count`. Its work
 * is bounded by `capacity`, so it may store few or none and yet have more to do. Returns whether it
 * caught up; if not, call it again. Any call is legal in between. It cannot fail. After most keys
 * were removed, one poll also passes over 8 bytes for each.
 *
 * Transitions that beats caused come first, in the order of those beats; then the keys that are
 * still silent, in clear time by deadline.
 */
LAPSE_API bool lapse_monitor_poll(lapse_monitor *monitor, lapse_tick now,
                                  lapse_transition *transitions, size_t capacity, size_t *count);

/*
 * When to poll next: the present until a poll has caught up with all there is, LAPSE_NEVER when
 * only a beat can change anything, else no later than the next transition. Ask again after beats.
 * O(1) amortised.
 */
LAPSE_API lapse_tick lapse_monitor_next(lapse_monitor *monitor);

/* ---- Keys ---- */

/* A key's status as of the latest beat or poll that concerned it. */
typedef enum {
    LAPSE_KEY_EXPECTED, /* it has never beaten, and is not yet down */
    LAPSE_KEY_ALIVE,
    LAPSE_KEY_DOWN
} lapse_key_status;

typedef struct lapse_key_info {
    lapse_key_status status;
    lapse_key_id id;
    const void *key; /* good until the key is removed or forgotten */
    size_t size;
    void *data;
    lapse_tick last_beat; /* LAPSE_NEVER if there was none */
    lapse_tick deadline;  /* if time is clear from now on; for a key that is down, LAPSE_NEVER */
} lapse_key_info;

/*
 * Adds a key that should beat: until it does, `grace` is its timeout (0: the monitor's
 * timeout). A key that is already there is left as it is. Returns 0, or fails as a beat does.
 */
LAPSE_API int lapse_monitor_expect(lapse_monitor *monitor, const void *key, size_t size,
                                   lapse_tick now, lapse_tick grace);

/*
 * Puts back a key that an earlier monitor knew, from the `key`, `size`, `status`, `last_beat` and
 * `data` of `info`, with no transition. A key that is alive has its timeout to beat, or `grace` if
 * that is longer. Otherwise as lapse_monitor_expect; LAPSE_EINVAL for an unknown status.
 */
LAPSE_API int lapse_monitor_restore(lapse_monitor *monitor, const lapse_key_info *info,
                                    lapse_tick now, lapse_tick grace);

/* What a key carries from one monitor to the next, beside its lapse_key_info. */
typedef struct lapse_silence {
    lapse_tick timeout;   /* the key's own; to lapse_monitor_resume, 0 is the monitor's */
    lapse_tick length;    /* clear and doubtful time since its last beat; 0 if it is down */
    lapse_tick grace_end; /* the length that a grace allows it; 0 if this silence has had none */
} lapse_silence;

/* Whether `id` names a key; if so, fills `silence`. Save it together with the last beat. O(1). */
LAPSE_API bool lapse_monitor_get_silence(const lapse_monitor *monitor, lapse_key_id id,
                                         lapse_silence *silence);

/*
 * lapse_monitor_restore for a key whose silence goes on where it stopped, so that restarts cannot
 * hide it. The time between the two monitors is deaf. `grace` lengthens a silence only once.
 */
LAPSE_API int lapse_monitor_resume(lapse_monitor *monitor, const lapse_key_info *info,
                                   const lapse_silence *silence, lapse_tick now, lapse_tick grace);

/*
 * Gives a key its own timeout, which holds for its present silence too. 0 is the monitor's; with
 * LAPSE_NEVER it never goes down, and its silence is not counted. Returns whether `id` names a key.
 * O(1). Beats are fastest while the monitor has seen under 255 different timeouts.
 */
LAPSE_API bool lapse_monitor_set_timeout(lapse_monitor *monitor, lapse_key_id id,
                                         lapse_tick timeout);

/* Exempts a key from `forget_after` until it is removed. Returns whether `id` names a key. O(1). */
LAPSE_API bool lapse_monitor_keep(lapse_monitor *monitor, lapse_key_id id);

/*
 * Finds the `id` of each `key` in `beats`, as fast as lapse_monitor_beat_many, but applies no beat
 * and ignores the times. A new key is added as expected, with no deadline. Sets each `result` to 0
 * or an error, and returns how many failed.
 */
LAPSE_API size_t lapse_monitor_intern(lapse_monitor *monitor, lapse_beat *beats, size_t count);

/* Whether `key` is there; if so, fills `info`. O(1). */
LAPSE_API bool lapse_monitor_find(const lapse_monitor *monitor, const void *key, size_t size,
                                  lapse_key_info *info);

/* Whether `id` names a key; if so, fills `info`. O(1). */
LAPSE_API bool lapse_monitor_get(const lapse_monitor *monitor, lapse_key_id id,
                                 lapse_key_info *info);

/*
 * Walks the keys in order of id: set `cursor` to 0, and call until it returns false. Any call is
 * legal in between, and a key that stays throughout is met once. A call costs a step for each
 * 4,096 free ids that it passes.
 */
LAPSE_API bool lapse_monitor_each(const lapse_monitor *monitor, lapse_key_id *cursor,
                                  lapse_key_info *info);

/* lapse_monitor_each for the keys that are down, at no cost for the others. */
LAPSE_API bool lapse_monitor_each_down(const lapse_monitor *monitor, lapse_key_id *cursor,
                                       lapse_key_info *info);

/* Sets a key's user pointer, which starts as NULL. Returns whether `id` names a key. O(1). */
LAPSE_API bool lapse_monitor_set_data(lapse_monitor *monitor, lapse_key_id id, void *data);

/*
 * Removes a key, with no transition. Those that its beats already caused are still polled, with
 * NULL as their `data`. Returns whether `id` named a key. O(1).
 */
LAPSE_API bool lapse_monitor_remove(lapse_monitor *monitor, lapse_key_id id);

/* ---- Counters ---- */

typedef struct lapse_monitor_counters {
    size_t expected, alive, down;   /* keys, now */
    uint64_t beats;                 /* applied */
    uint64_t downs, ups, forgotten; /* transitions, polled or waiting */
    uint64_t stalls;
    lapse_tick stalled;        /* the time that stalls kept from counting as silence */
    lapse_tick doubtful, deaf; /* time of those kinds */
} lapse_monitor_counters;

/* The monitor's own counters, which stay current for as long as it lives. */
LAPSE_API const lapse_monitor_counters *lapse_monitor_count(const lapse_monitor *monitor);

#ifdef __cplusplus
}
#endif

#endif
