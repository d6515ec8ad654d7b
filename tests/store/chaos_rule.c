/* SPDX-License-Identifier: MIT */
#include "chaos_rule.h"

#include <inttypes.h>
#include <stdio.h>

#include "support/test.h"

constexpr size_t HISTORY = 256; /* beats of a key: far longer than any line can be held up */
constexpr int64_t JITTER = 60;  /* between sending a beat and its reaching the store */
constexpr int64_t NOTICE = 200; /* from a watcher's last word to the store, until its going */
/* For connecting, after a fault that nobody could judge through. */
constexpr int64_t RECOVERY = 400;
constexpr int64_t SLACK = 700; /* a killed watcher's backlog holds verdicts for half a second */

typedef struct {
    int64_t time;
    size_t watcher;
    int64_t settled; /* the time since then that could be judged */
    bool sure; /* its watcher stayed well for long enough to read it, and to send it if it would */
    bool
        wasted; /* its watcher had been gone for a timeout, and the store could not be missing it */
} beat;

typedef struct {
    beat beats[HISTORY];
    size_t count;
    bool is_down;            /* by the latest line of any watcher */
    bool witness[WATCHERS];  /* the present process has printed that `down` */
    bool down_may_be_lost;   /* by the store, and so known only to its witnesses */
    bool held[WATCHERS];     /* the present process has heard it since it last fell silent */
    int64_t held_for;        /* while such a process and the store were well */
    int64_t silent, beating; /* time that could be judged; a loss of data starts it again */
    int64_t wrong_since;
    int64_t counted_beat; /* the last beat of the latest death in the totals */
} key_record;

static key_record keys[KEYS];
static conditions present;
static int64_t last_well[WATCHERS], last_step, deaf_until;
static int64_t known_for[WATCHERS]; /* by the store, which then misses it if it falls silent */
static rule_totals totals;

static beat *beat_before(key_record *key, size_t back)
{
    return &key->beats[(key->count - 1 - back) % HISTORY];
}

static size_t beats_kept(const key_record *key)
{
    return key->count < HISTORY ? key->count : HISTORY;
}

static void breach(size_t index, const char *what, int64_t now)
{
    key_record *key = &keys[index];
    for (size_t back = 0; back < 20 && back < beats_kept(key); back++) {
        const beat *sent = beat_before(key, back);
        printf("beat at %" PRId64 " to %zu%s\n", sent->time, sent->watcher,
               sent->sure ? "" : ", unsure");
    }
    fail_msg("at %" PRId64 ", key %zu %s", now, index, what);
}

void rule_beat(size_t index, size_t watcher, int64_t now)
{
    key_record *key = &keys[index];
    if (key->count && now - beat_before(key, 0)->time > timeout_of(index)) {
        key->held_for = key->beating = 0;
        for (size_t i = 0; i < WATCHERS; i++)
            key->held[i] = false;
    }
    key->beats[key->count++ % HISTORY] = (beat){
        now, watcher, 0, !present.sick[watcher],
        known_for[watcher] < RECOVERY && now - last_well[watcher] > timeout_of(index) - NOTICE};
    key->held[watcher] |= !present.sick[watcher];
    key->silent = 0;
    totals.beats++;
}

void rule_restart(size_t watcher)
{
    for (key_record *key = keys; key < keys + KEYS; key++)
        key->witness[watcher] = key->held[watcher] = false;
}

/* Whether `length` passed with no beat, or no sure one, and ended after `earliest`. */
static bool had_silence(key_record *key, bool of_sure_beats, int64_t length, int64_t earliest,
                        int64_t now)
{
    int64_t end = now;
    for (size_t back = 0; back < beats_kept(key) && end >= earliest; back++) {
        const beat *sent = beat_before(key, back);
        if (of_sure_beats ? !sent->sure : sent->wasted)
            continue;
        if (end - sent->time >= length - JITTER)
            return true;
        end = sent->time;
    }
    return end >= earliest; /* its beats began only then */
}

void rule_line(size_t index, size_t watcher, bool down, int64_t last_beat, int64_t now)
{
    key_record *key = &keys[index];
    int64_t timeout = timeout_of(index);
    /* The server's clock may have been out. A line may be old, if a snapshot has brought it back.
     */
    int64_t age = ((now - last_beat + 1000) % CLOCK_STEP_MS + CLOCK_STEP_MS) % CLOCK_STEP_MS - 1000;

    int64_t earliest = now - age + timeout - JITTER;
    if (down && !had_silence(key, false, timeout, earliest, now) &&
        !had_silence(key, true, 2 * timeout, earliest, now))
        breach(index, "is accused, though the rule protects it", now);
    if (down && !key->is_down)
        key->down_may_be_lost = false;
    /* A watcher that catches up prints an old `up` and `down` again, which is no new death. */
    if (down && !key->is_down && now - age > key->counted_beat + JITTER) {
        key->counted_beat = now - age;
        totals.downs++;
        totals.deaths_judged += key->held_for >= timeout && key->silent > 0;
        int64_t share = 1000 * key->silent / timeout;
        totals.slowest =
            key->held_for >= timeout && share > totals.slowest ? share : totals.slowest;
    }
    key->is_down = down;
    for (size_t i = 0; i < WATCHERS; i++)
        key->witness[i] = down && (key->witness[i] || i == watcher);
}

static bool any_is_well(const bool *among)
{
    bool found = false;
    for (size_t i = 0; i < WATCHERS; i++)
        found |= (!among || among[i]) && !present.sick[i];
    return found;
}

static void step_key(size_t index, int64_t judged, int64_t now)
{
    key_record *key = &keys[index];
    int64_t timeout = timeout_of(index);
    for (size_t back = 0; back < beats_kept(key) && beat_before(key, back)->settled < NOTICE;
         back++) {
        beat *sent = beat_before(key, back);
        sent->sure &= !present.sick[sent->watcher];
        sent->settled += judged;
    }
    if (present.loses_data || present.clock_is_set) {
        key->silent = key->beating = key->held_for = 0;
        key->down_may_be_lost |= present.loses_data;
    }
    if (key->held_for < timeout)
        key->held_for = any_is_well(key->held) ? key->held_for + judged : 0;
    key->silent += key->held_for > 0 ? judged : 0; /* or else the store may not know of it */
    bool can_come_up = key->is_down && (!key->down_may_be_lost || any_is_well(key->witness));
    bool is_heard =
        key->count && beat_before(key, 0)->sure && now - beat_before(key, 0)->time < timeout;
    key->beating = can_come_up && is_heard ? key->beating + judged : 0;

    /* A watcher that catches up prints old lines, so a wrong state has to last. */
    bool hidden =
        key->held_for >= timeout && !key->is_down && key->silent > 9 * timeout / 4 + SLACK;
    if (!hidden || !judged)
        key->wrong_since = now;
    if (now - key->wrong_since > RECOVERY)
        breach(index, "is dead, and not reported", now);
    if (key->beating > 2 * timeout + SLACK)
        breach(index, "beats, and is still down", now);
}

void rule_step(const conditions *state, int64_t now)
{
    int64_t elapsed = last_step ? now - last_step : 0;
    last_step = now;
    present = *state;

    /* One that starts while the store is away is not yet known to it. */
    for (size_t i = 0; i < WATCHERS; i++)
        last_well[i] = state->sick[i] || state->store_sick ? last_well[i] : now;
    /* A long step means that the whole machine may have stood still. */
    if (state->store_sick || !any_is_well(nullptr) || elapsed > 200)
        deaf_until = now + RECOVERY;
    for (size_t i = 0; i < WATCHERS; i++) {
        bool forgets = state->has_left[i] || state->loses_data || state->clock_is_set;
        known_for[i] =
            forgets ? 0 : known_for[i] + (state->sick[i] || now < deaf_until ? 0 : elapsed);
    }

    for (size_t index = 0; index < KEYS; index++)
        step_key(index, now < deaf_until ? 0 : elapsed, now);
}

rule_totals rule_total(void)
{
    return totals;
}
