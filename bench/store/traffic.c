/* SPDX-License-Identifier: MIT */
#include "traffic.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <lapse/store.h>

#include "measure.h"
#include "support/random.h"
#include "watch/detector.h"

constexpr size_t PERIODS_PER_TIMEOUT = 10;
constexpr size_t SILENT_PER_PERIOD = 1000;
constexpr size_t MAX_SILENT = 200 * SILENT_PER_PERIOD;
constexpr size_t BATCH = 1024;

constexpr uint64_t MILLISECOND = 1'000'000;

typedef struct {
    lapse_store *store;
    size_t count;
    lapse_beat beats[BATCH];
    char keys[BATCH][KEY_SIZE + 1];
} watcher;

typedef struct {
    uint64_t beat, reported;
    unsigned seen_by; /* a bit for each watcher */
} silent_key;

typedef struct {
    traffic_plan plan;
    uint64_t timeout, period, start, now, seed;
    uint32_t *order;
    uint64_t beats;
    unsigned first_alive; /* the watchers before it were killed */
    watcher watchers[MAX_WATCHERS];
    silent_key silent[MAX_SILENT];
    size_t silent_count, settled; /* the first `settled` have reached every watcher */
    uint64_t watcher_time, longest_poll;
} fleet;

static void flush_beats(fleet *self, watcher *to)
{
    uint64_t before = measure_clock(CLOCK_MONOTONIC);
    if (lapse_store_beat_many(to->store, to->beats, to->count) > 0)
        measure_fail("a beat was refused");
    self->watcher_time += measure_clock(CLOCK_MONOTONIC) - before;
    to->count = 0;
}

static void send_beat(fleet *self, char initial, size_t number)
{
    static const detector bare = {};
    unsigned all = self->plan.watchers;
    if (all == 0)
        measure_fail("a fleet needs a watcher");
    uint64_t index = self->plan.sticky ? number % all : random_below(&self->seed, all);
    if (index < self->first_alive)
        index = self->first_alive + number / all % (all - self->first_alive);
    watcher *to = &self->watchers[index];
    detector_format(&bare, to->keys[to->count], initial, number);
    to->beats[to->count] = (lapse_beat){to->keys[to->count], KEY_SIZE, .time = self->now};
    if (++to->count == BATCH)
        flush_beats(self, to);
}

static void take_event(fleet *self, unsigned index, const lapse_store_event *event)
{
    if (event->kind == LAPSE_STORE_AWAY) /* a busy machine spoils the figures, not the verdicts */
        fprintf(stderr, "bench: %s\n", event->message);
    if (event->kind == LAPSE_STORE_JOINED || event->kind == LAPSE_STORE_AWAY ||
        event->kind == LAPSE_STORE_BEHIND)
        return;
    if (event->kind != LAPSE_STORE_DOWN || *(const char *)event->key != 's')
        measure_fail("unexpected: %s", event->message ? event->message : "a living key's verdict");
    char digits[KEY_SIZE] = "";
    memcpy(digits, (const char *)event->key + 1, KEY_SIZE - 1);
    silent_key *key = &self->silent[strtoul(digits, nullptr, 10)];
    key->reported = measure_clock(CLOCK_MONOTONIC);
    if (key->reported < key->beat + self->timeout || key->seen_by >> index & 1)
        measure_fail("a verdict came early, or twice");
    key->seen_by |= 1U << index;
}

static bool poll_watcher(fleet *self, unsigned index)
{
    static lapse_store_event events[BATCH];
    size_t count;
    flush_beats(self, &self->watchers[index]);
    uint64_t before = measure_clock(CLOCK_THREAD_CPUTIME_ID);
    bool idle = lapse_store_poll(self->watchers[index].store, self->now, events, BATCH, &count);
    uint64_t spent = measure_clock(CLOCK_THREAD_CPUTIME_ID) - before;
    self->watcher_time += spent;
    self->longest_poll = spent > self->longest_poll ? spent : self->longest_poll;
    for (size_t i = 0; i < count; i++)
        take_event(self, index, &events[i]);
    return idle;
}

static void run_round(fleet *self)
{
    self->now = measure_clock(CLOCK_MONOTONIC);
    double periods = (double)(self->now - self->start) / (double)self->period;
    if (periods * SILENT_PER_PERIOD >= MAX_SILENT)
        measure_fail("the server does not keep up");
    double rounds = periods * self->plan.beats_per_timeout / PERIODS_PER_TIMEOUT;
    for (; (double)self->beats < rounds * (double)self->plan.keys; self->beats++)
        send_beat(self, 'k', self->order[self->beats % self->plan.keys]);
    for (; (double)self->silent_count < periods * SILENT_PER_PERIOD; self->silent_count++) {
        self->silent[self->silent_count].beat = self->now;
        send_beat(self, 's', self->silent_count);
    }

    struct pollfd waits[MAX_WATCHERS];
    unsigned count = 0, everyone = 0;
    bool idle = true;
    for (unsigned i = self->first_alive; i < self->plan.watchers; i++) {
        idle &= poll_watcher(self, i);
        waits[count++] = (struct pollfd){lapse_store_fd(self->watchers[i].store), POLLIN, 0};
        everyone |= 1U << i;
    }
    while ((self->silent[self->settled].seen_by & everyone) == everyone)
        self->settled++;
    poll(waits, count, idle);
}

/*
 * Runs until the silent keys up to `last` are settled, and gives the delays of those from
 * `first`.
 */
static double *delays_of(fleet *self, size_t first, size_t last)
{
    while (self->settled < last)
        run_round(self);
    double *delays = measure_alloc(last - first, sizeof *delays);
    for (size_t i = first; i < last; i++)
        delays[i - first] =
            (double)(self->silent[i].reported - self->silent[i].beat - self->timeout);
    return delays;
}

/* For 1.5 timeouts: renewals come in waves, and that holds a whole number of them. */
static void measure_steady(fleet *self, const redis_server *server, traffic_figures *figures)
{
    double cpu = redis_server_cpu(server);
    uint64_t beats = self->beats, watcher_time = self->watcher_time;
    size_t count = SILENT_PER_PERIOD * PERIODS_PER_TIMEOUT * 3 / 2, first = self->settled;
    double *delays = delays_of(self, first, first + count);
    beats = self->beats - beats;
    figures->server_per_beat = (redis_server_cpu(server) - cpu) * 1e9 / (double)beats;
    figures->watcher_per_beat = (double)(self->watcher_time - watcher_time) / (double)beats;
    figures->median_delay = measure_percentile(delays, count, 0.5);
    figures->p99_delay = measure_percentile(delays, count, 0.99);
    free(delays);
}

/* The victim takes the keys of its last moments with it: nobody else ever hears of them. */
static double measure_kill(fleet *self)
{
    lapse_store_free(self->watchers[self->first_alive++].store);
    size_t first = self->settled, last = self->silent_count - SILENT_PER_PERIOD;
    double *delays = delays_of(self, first, last);
    double longest = measure_percentile(delays, last - first, 1);
    free(delays);
    return longest;
}

traffic_figures traffic_run(const traffic_plan *plan)
{
    traffic_figures figures = {};
    redis_server server = redis_server_start(nullptr);
    double memory = redis_server_info(&server, "used_memory");
    fleet *self = measure_alloc(1, sizeof *self);
    self->plan = *plan;
    self->timeout = plan->timeout_ms * MILLISECOND;
    self->period = self->timeout / PERIODS_PER_TIMEOUT;
    self->order = measure_alloc(plan->keys, sizeof *self->order);
    random_order(&self->seed, self->order, plan->keys);
    self->start = measure_clock(CLOCK_MONOTONIC);
    lapse_store_options options = {sizeof options, server.url, .timeout = self->timeout};
    for (unsigned i = 0; i < plan->watchers; i++)
        if (!(self->watchers[i].store = lapse_store_new(&options, self->start, nullptr)))
            measure_fail("cannot make a watcher");

    /* The first verdict shows that every watcher has passed on its backlog of first beats. */
    while (self->settled == 0)
        run_round(self);
    free(delays_of(self, 0, self->silent_count - SILENT_PER_PERIOD * (PERIODS_PER_TIMEOUT - 1)));
    figures.warm_cpu = redis_server_cpu(&server);
    measure_steady(self, &server, &figures);
    figures.bytes_per_key = (redis_server_info(&server, "used_memory") - memory) /
                            (double)(plan->keys + self->silent_count);
    if (plan->kills)
        figures.delay_after_kill = measure_kill(self);
    figures.longest_poll = (double)self->longest_poll;

    for (unsigned i = self->first_alive; i < plan->watchers; i++)
        lapse_store_free(self->watchers[i].store);
    free(self->order);
    free(self);
    redis_server_stop(&server);
    return figures;
}
