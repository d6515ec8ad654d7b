/* SPDX-License-Identifier: MIT */
/* Verdicts from a monitor that many watchers share, in Valkey or Redis. */
#include "verdicts.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include <lapse/store.h>

#include "calendar.h"
#include "clock.h"
#include "refusals.h"
#include "report.h"

/* Events to a round: about a millisecond's work, after which the input has its turn. */
enum { POLL_BATCH = 2048 };

typedef struct {
    verdicts calls;
    const watch_options *options;
    printer *output;
    lapse_store *store;
    bool joined, away, left, failed;
    lapse_tick now; /* as the round began */
    inquiry *listing;
    refusals refused;
    lapse_store_event events[POLL_BATCH];
} shared;

static shared *shared_of(verdicts *calls)
{
    return lapse_container_of(calls, shared, calls);
}

static void shared_begin(verdicts *calls, lapse_tick now)
{
    shared_of(calls)->now = now;
}

static void shared_beat(verdicts *calls, lapse_beat *beats, size_t count)
{
    shared *self = shared_of(calls);
    if (lapse_store_beat_many(self->store, beats, count) > 0)
        refusals_report(&self->refused, beats, count);
}

static int64_t last_beat_of(const lapse_store_event *event)
{
    return event->last_beat == LAPSE_NEVER ? NO_BEAT : (int64_t)event->last_beat;
}

static void print_line(shared *self, const lapse_store_event *event, const char *word)
{
    transition line = {(int64_t)event->when, last_beat_of(event), {event->key, event->size}, word};
    printer_add(self->output, &line);
}

/* A refusal at the start is the user's to mend. A later one must not end a running watch. */
static void take_trouble(shared *self, const lapse_store_event *event)
{
    self->away = true;
    self->failed = event->kind == LAPSE_STORE_REFUSED && !self->joined;
    if (self->failed)
        report("cannot join the store: %s", event->message);
    else
        report("the store is away, so verdicts wait; beats are kept: %s", event->message);
}

static void take_event(shared *self, const lapse_store_event *event)
{
    switch (event->kind) {
    case LAPSE_STORE_DOWN:
    case LAPSE_STORE_UP:
        print_line(self, event, event->kind == LAPSE_STORE_UP ? "up" : "down");
        break;
    case LAPSE_STORE_STILL_DOWN:
        self->listing->tell(
            self->listing,
            &(key_report){{event->key, event->size}, LAPSE_KEY_DOWN, last_beat_of(event), NO_BEAT});
        break;
    case LAPSE_STORE_LISTED:
        self->listing->state = ANSWER_WHOLE;
        break;
    case LAPSE_STORE_JOINED:
        report(self->joined ? "the store is back" : "joined the store");
        self->joined = true;
        self->away = false;
        break;
    case LAPSE_STORE_AWAY:
    case LAPSE_STORE_REFUSED:
        take_trouble(self, event);
        break;
    case LAPSE_STORE_LEFT:
        self->left = true;
        break;
    default:
        report("%s", event->message);
    }
}

static int shared_judge(verdicts *calls, bool all_read, bool doubtful)
{
    (void)doubtful;
    shared *self = shared_of(calls);
    size_t count;
    lapse_store_set_lagging(self->store, !all_read);
    lapse_store_poll(self->store, self->now, self->events, POLL_BATCH, &count);
    for (size_t i = 0; i < count; i++)
        take_event(self, &self->events[i]);
    return printer_flush(self->output) && !self->failed ? STATUS_DONE : STATUS_FAILED;
}

static lapse_tick shared_next(verdicts *calls, struct pollfd *wait)
{
    shared *self = shared_of(calls);
    *wait = (struct pollfd){lapse_store_fd(self->store), POLLIN, 0};
    return lapse_store_next(self->store);
}

static void shared_ask(verdicts *calls, inquiry *asked)
{
    shared *self = shared_of(calls);
    self->listing = asked;
    asked->state = ANSWER_AWAITED;
    lapse_store_list(self->store);
    if (self->away)
        report("the list of keys that are down waits for the store");
}

static bool shared_is_whole_key(verdicts *calls, text key)
{
    (void)calls, (void)key;
    return false;
}

static verdict_figures shared_figures(verdicts *calls)
{
    return (verdict_figures){.refused = shared_of(calls)->refused.beats.count};
}

/* Passes on what is left for as long as the store answers. It is a failure if it never did. */
static int leave(shared *self)
{
    int status = STATUS_DONE;
    lapse_store_leave(self->store);
    while (!self->left && !self->away) {
        struct pollfd waits[2];
        lapse_tick next = shared_next(&self->calls, waits);
        clock_wait(waits, 1, next);
        self->now = clock_now();
        status = shared_judge(&self->calls, true, false);
    }
    if (self->failed || self->left)
        return self->failed ? STATUS_FAILED : status;
    if (!self->joined)
        return report_failure("the store never answered, so the beats went nowhere");
    report("the store is away, so the last beats were not passed on");
    return status;
}

static void shared_free(shared *self)
{
    lapse_store_free(self->store);
    free(self);
}

static int shared_close(verdicts *calls, bool started)
{
    shared *self = shared_of(calls);
    refusals_total(&self->refused);
    int status = started ? leave(self) : STATUS_DONE;
    shared_free(self);
    return status;
}

static const char *shared_expect(verdicts *calls, text key)
{
    shared *self = shared_of(calls);
    return refusals_explain(&self->refused, lapse_store_expect(self->store, key.data, key.size,
                                                               clock_now(), self->options->grace));
}

verdicts *shared_verdicts_open(const watch_options *options, printer *output, int *status)
{
    lapse_store_options settings = {
        .size = sizeof settings,
        .url = options->store,
        .password = getenv("LAPSE_STORE_PASSWORD"),
        .name = options->name,
        .timeout = options->timeout,
        .forget_after = options->forget,
        .max_keys = options->max_keys,
    };
    const char *problem = NULL;
    shared *self = calloc(1, sizeof *self);
    if (!self || !(self->store = lapse_store_new(&settings, clock_now(), &problem))) {
        *status = errno == EINVAL ? report_usage("watch", "--store: %s", problem)
                                  : report_failure("cannot start a monitor: %s", strerror(errno));
        free(self);
        return NULL;
    }
    self->calls = (verdicts){shared_begin,  shared_beat,    shared_judge,        shared_next,
                             shared_expect, NULL,           shared_is_whole_key, NULL,
                             shared_ask,    shared_figures, shared_close,        0};
    self->options = options;
    self->output = output;
    self->refused.max_keys = options->max_keys;
    return &self->calls;
}
