/* SPDX-License-Identifier: MIT */
/* Verdicts from a monitor that many watchers share, in Valkey or Redis. */
#include "verdicts.h"

#include <errno.h>
#include <stdlib.h>

#include "clock.h"
#include "rules.h"

/* Events to a round: about a millisecond's work, after which the input has its turn. */
constexpr size_t POLL_BATCH = 2048;

typedef struct {
    verdicts calls;
    const watch_options *options;
    const rules *files;
    printer *output;
    lapse_store *store;
    bool joined, away, left, failed;
    lapse_tick now; /* as the round began */
    uint64_t retired;
    refusals refused;
    lapse_store_event events[POLL_BATCH];
} shared;

static shared *shared_of(verdicts *calls)
{
    return lapse_container_of(calls, shared, calls);
}

static int64_t wall_time(uint64_t time)
{
    return time == LAPSE_NEVER ? NO_BEAT : (int64_t)time;
}

/* ---- A round ---- */

static void shared_begin(verdicts *calls, lapse_tick now)
{
    shared_of(calls)->now = now;
}

static void shared_beat(verdicts *calls, lapse_beat *beats, size_t count)
{
    shared *self = shared_of(calls);
    if (lapse_store_beat_many(self->store, beats, count) > 0)
        refusals_report(&self->refused, beats, count);
    if (!self->options->forget || !self->options->expect)
        return;
    /* A retirement ends the store's expectation, but the key may be back and still in the file. */
    for (const lapse_beat *beat = beats; beat < beats + count; beat++)
        if (beat->result >= 0 &&
            key_set_find(self->files->expected, (text){beat->key, beat->size}) >= 0)
            lapse_store_expect(self->store, beat->key, beat->size, beat->time, 0);
}

/* A refusal at the start is the user's to mend. A later one must not end a running watch. */
static void take_trouble(shared *self, const lapse_store_event *event)
{
    self->away = true;
    self->failed = event->kind == LAPSE_STORE_REFUSED && !self->joined;
    const char *hint =
        lapse_store_timeouts_differ(self->store) ? "; --set-timeouts changes them" : "";
    if (self->failed)
        report("cannot join the store: %s%s", event->message, hint);
    else
        report("the store is away, so verdicts wait; beats are kept: %s", event->message);
}

static void take_event(shared *self, const lapse_store_event *event)
{
    static const char *const words[] = {
        [LAPSE_STORE_DOWN] = "down", [LAPSE_STORE_UP] = "up", [LAPSE_STORE_GONE] = "gone"};
    if (!event->message) {
        printer_add(self->output, &(transition){wall_time(event->when),
                                                wall_time(event->last_beat),
                                                {event->key, event->size},
                                                words[event->kind]});
        self->retired += event->kind == LAPSE_STORE_GONE;
    } else if (event->kind == LAPSE_STORE_JOINED) {
        report(self->joined ? "the store is back" : "joined the store");
        self->joined = true;
        self->away = false;
    } else if (event->kind == LAPSE_STORE_AWAY || event->kind == LAPSE_STORE_REFUSED) {
        take_trouble(self, event);
    } else if (event->kind == LAPSE_STORE_LEFT) {
        self->left = true;
    } else {
        report("%s", event->message);
    }
}

static int shared_judge(verdicts *calls, bool all_read, bool doubtful)
{
    shared *self = shared_of(calls);
    size_t count;
    lapse_store_set_waiting(self->store, !all_read);
    lapse_store_set_lagging(self->store, doubtful);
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

/* ---- Keys ---- */

static const char *shared_expect(verdicts *calls, text key)
{
    shared *self = shared_of(calls);
    return refusals_explain(&self->refused, lapse_store_expect(self->store, key.data, key.size,
                                                               clock_now(), self->options->grace));
}

static void shared_retire(verdicts *calls, text key)
{
    int error = lapse_store_retire(shared_of(calls)->store, key.data, key.size, clock_now());
    if (error)
        report("cannot retire %s: %s", quote(key).string, lapse_strerror(error));
}

static bool shared_is_whole_key(verdicts *, text)
{
    return false;
}

static void shared_timeouts_changed(verdicts *)
{
    report("the store keeps its timeouts until a watcher starts with --set-timeouts");
}

static void take_answer(lapse_store_query *query, const lapse_key_info *key)
{
    inquiry *asked = lapse_container_of(query, inquiry, query);
    if (key) {
        asked->tell(asked, &(key_report){{key->key, key->size},
                                         key->status,
                                         wall_time(key->last_beat),
                                         wall_time(key->deadline)});
        return;
    }
    asked->state = query->failed ? ANSWER_FAILED : query->more ? ANSWER_PART : ANSWER_WHOLE;
    if (asked->answered)
        asked->answered(asked);
}

static void shared_ask(verdicts *calls, inquiry *asked)
{
    asked->state = ANSWER_AWAITED;
    asked->query.key = asked->key.data;
    asked->query.size = asked->key.size;
    asked->query.tell = take_answer;
    lapse_store_ask(shared_of(calls)->store, &asked->query);
}

static verdict_figures shared_figures(verdicts *calls)
{
    const shared *self = shared_of(calls);
    verdict_figures figures = {
        .retired = self->retired, .refused = self->refused.beats.count, .away = self->away};
    figures.monitor = lapse_store_count(self->store, &figures.lag);
    return figures;
}

/* ---- Opening and closing ---- */

/* Passes on what is left for as long as the store answers. It is a failure if it never did. */
static int leave(shared *self)
{
    int status = STATUS_DONE;
    lapse_store_leave(self->store);
    /* A poll after a failure to print would tell the store that those lines are out. */
    while (!self->left && !self->away && !self->output->failed) {
        struct pollfd waits[2];
        lapse_tick next = shared_next(&self->calls, waits);
        clock_wait(waits, 1, next);
        self->now = clock_now();
        status = shared_judge(&self->calls, false, false);
    }
    if (self->failed || self->output->failed || self->left)
        return self->failed ? STATUS_FAILED : status;
    if (!self->joined)
        return report_failure("the store never answered, so the beats went nowhere");
    report("the store is away, so the last beats were not passed on");
    return status;
}

static int shared_close(verdicts *calls, bool started)
{
    shared *self = shared_of(calls);
    refusals_total(&self->refused);
    int status = started ? leave(self) : STATUS_DONE;
    lapse_store_free(self->store);
    free(self);
    return status;
}

verdicts *shared_verdicts_open(const watch_options *options, const rules *files, printer *output,
                               int *status)
{
    const char *tls_name = getenv("LAPSE_STORE_TLS_NAME");
    lapse_store_options settings = {
        .size = sizeof settings,
        .url = options->store,
        .password = getenv("LAPSE_STORE_PASSWORD"),
        .name = options->name,
        .timeout = options->timeout,
        .forget_after = options->forget,
        .max_keys = options->max_keys,
        .rules = files->timeouts.rules,
        .rule_count = files->timeouts.count,
        .set_timeouts = options->set_timeouts,
        .watcher_name = options->watcher,
        .ca_file = options->tls_ca,
        .cert_file = options->tls_cert,
        .key_file = options->tls_key,
        .sentinel_password = getenv("LAPSE_SENTINEL_PASSWORD"),
        .sentinel_user = getenv("LAPSE_SENTINEL_USER"),
        .tls_name = tls_name && tls_name[0] ? tls_name : nullptr,
    };
    const char *problem = nullptr;
    shared *self = calloc(1, sizeof *self);
    if (!self || !(self->store = lapse_store_new(&settings, clock_now(), &problem))) {
        *status = errno == EINVAL ? report_usage("watch", "--store: %s", problem)
                                  : report_failure("cannot start a monitor: %s", strerror(errno));
        free(self);
        return nullptr;
    }
    self->calls =
        (verdicts){shared_begin,  shared_beat,    shared_judge,        shared_next,
                   shared_expect, shared_retire,  shared_is_whole_key, shared_timeouts_changed,
                   shared_ask,    shared_figures, shared_close,        0,
                   false};
    self->options = options;
    self->files = files;
    self->output = output;
    self->refused.max_keys = options->max_keys;
    return &self->calls;
}
