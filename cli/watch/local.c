/* SPDX-License-Identifier: MIT */
/* Verdicts from a monitor in this process. */
#include "verdicts.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "calendar.h"
#include "canary.h"
#include "clock.h"
#include "duration.h"
#include "refusals.h"
#include "rules.h"
#include "state_file.h"

constexpr size_t POLL_BATCH = 4096;   /* transitions that are put in order together */
constexpr size_t SLICE_KEYS = 256;    /* that a round lists, or matches against new timeouts */
constexpr size_t SLICE_BYTES = 16384; /* of the keys that it lists */

/*
 * To report a key and forget it, with some to spare. Beside a long timeout, all the verdicts that
 * can pile up take little time, so keys may then come as fast as they can be read.
 */
constexpr uint64_t VERDICT_TIME = 625; /* nanoseconds */
constexpr int64_t PACED_TIMEOUT = MINUTE;

typedef struct {
    verdicts calls;
    const watch_options *options;
    rules *files;
    printer *output;
    lapse_monitor *monitor; /* of every key but the canary */
    canary source;
    const lapse_monitor_counters *counters;
    state_file *state;     /* or NULL */
    lapse_tick now;        /* as the round, or the run, began */
    lapse_hearing hearing; /* as the input has it */
    lapse_tick unjudged_since, lag;
    lapse_tick between_runs;
    bool retiming; /* keys from `retimed` on may have a timeout by the old rules */
    lapse_key_id retimed;
    uint64_t ups_printed, canary_ups_printed, retired;
    lapse_tick stall_reported;
    complaint stalls;
    refusals refused;
    lapse_transition polled[POLL_BATCH];
    transition lines[POLL_BATCH];
} local;

static local *local_of(verdicts *calls)
{
    return lapse_container_of(calls, local, calls);
}

static lapse_monitor *monitor_of(const local *self, text key)
{
    return is_canary(&self->source, key) ? self->source.monitor : self->monitor;
}

/* ---- Timeouts ---- */

/* Of the keys but the canary. */
static lapse_tick shortest_timeout(const local *self)
{
    lapse_tick listed = self->files->timeouts.shortest;
    return sooner(self->options->timeout, listed ? listed : LAPSE_NEVER);
}

static lapse_tick canary_timeout(const local *self)
{
    return (shortest_timeout(self) + 3) / 4;
}

static lapse_tick timeout_for(const local *self, const void *key, size_t size)
{
    return is_canary(&self->source, (text){key, size})
               ? canary_timeout(self)
               : timeouts_match(&self->files->timeouts, (text){key, size});
}

/*
 * An unnoticed pause must be small beside the timeout, yet the watcher must still sleep. The canary
 * has the same guard as the others, or it would vouch for pauses that only they had counted.
 */
static void fit_shortest_timeout(local *self)
{
    lapse_tick shortest = self->source.monitor ? canary_timeout(self) : shortest_timeout(self);
    lapse_tick stall = sooner(shortest / 4, SECOND), least = 2 * MILLISECOND;
    stall = stall < least ? least : stall;
    lapse_monitor_set_stall(self->monitor, stall);
    if (self->source.monitor) {
        lapse_monitor_set_stall(self->source.monitor, stall);
        lapse_monitor_set_timeout(self->source.monitor, 0, shortest);
    }
}

static void local_timeouts_changed(verdicts *calls)
{
    local *self = local_of(calls);
    fit_shortest_timeout(self);
    if (self->source.monitor)
        canary_announce(&self->source, canary_timeout(self));
    self->retiming = true;
    self->retimed = 0;
}

static void set_hearing(local *self, lapse_tick now)
{
    if (self->source.monitor)
        canary_pass_on(&self->source, self->hearing, now);
    else
        lapse_monitor_set_hearing(self->monitor, self->hearing, now);
}

/* For a few milliseconds. It tells the monitor the time, so that this is never a hold-up. */
static void retime_slice(local *self)
{
    lapse_key_info info;
    lapse_tick now = clock_now();
    for (lapse_tick end = now + 5 * MILLISECOND; self->retiming && now < end;) {
        for (size_t left = SLICE_KEYS; self->retiming && left > 0; left--)
            if ((self->retiming = lapse_monitor_each(self->monitor, &self->retimed, &info)))
                lapse_monitor_set_timeout(self->monitor, info.id,
                                          timeout_for(self, info.key, info.size));
        set_hearing(self, now = clock_now());
    }
}

/* ---- A round ---- */

static void local_begin(verdicts *calls, lapse_tick now)
{
    local *self = local_of(calls);
    lapse_monitor_judge_at(self->monitor, self->now = now);
    if (self->source.monitor)
        lapse_monitor_judge_at(self->source.monitor, now);
    self->unjudged_since = sooner(self->unjudged_since, now);
}

/* --forget passes over the keys of --expect, which leave only by being retired. */
static bool spares_expected(const local *self)
{
    return self->options->forget && self->options->expect;
}

static void beat_others(local *self, lapse_beat *beats, size_t count)
{
    size_t known = keys_in_all(self->counters), alive = self->counters->alive;
    if (lapse_monitor_beat_many(self->monitor, beats, count) > 0)
        refusals_report(&self->refused, beats, count);
    if (shortest_timeout(self) < PACED_TIMEOUT)
        self->calls.owed += (self->counters->alive - alive) * VERDICT_TIME;
    if ((!self->files->timeouts.shortest && !spares_expected(self)) ||
        keys_in_all(self->counters) == known)
        return;
    for (const lapse_beat *beat = beats; beat < beats + count; beat++) {
        if (beat->result != LAPSE_BEAT_NEW)
            continue;
        lapse_monitor_set_timeout(self->monitor, beat->id,
                                  timeout_for(self, beat->key, beat->size));
        if (spares_expected(self) &&
            key_set_find(self->files->expected, (text){beat->key, beat->size}) >= 0)
            lapse_monitor_keep(self->monitor, beat->id);
    }
}

static void local_beat(verdicts *calls, lapse_beat *beats, size_t count)
{
    local *self = local_of(calls);
    size_t first = 0;
    for (size_t i = 0; self->source.monitor && i < count; i++) {
        if (is_canary(&self->source, (text){beats[i].key, beats[i].size})) {
            beat_others(self, beats + first, i - first);
            canary_beat(&self->source, &beats[i]);
            first = i + 1;
        }
    }
    beat_others(self, beats + first, count - first);
}

/* A down is stamped as in a replay, even if a pause or a doubt put off the verdict. */
static lapse_tick stamp_of(const local *self, const lapse_monitor *monitor,
                           const lapse_transition *change)
{
    lapse_silence silence = {.timeout = self->options->timeout};
    if (change->change == LAPSE_WENT_UP || change->last_beat == LAPSE_NEVER ||
        ((self->options->timeouts || monitor != self->monitor) &&
         !lapse_monitor_get_silence(monitor, change->id, &silence)))
        return change->when;
    return change->last_beat + sooner(silence.timeout, change->when - change->last_beat);
}

/* Polls and prints. Returns whether the poll caught up. */
static bool print_batch(local *self, lapse_monitor *monitor, size_t capacity, uint64_t *ups_printed)
{
    size_t polled, count = 0;
    bool caught_up = lapse_monitor_poll(monitor, clock_now(), self->polled, capacity, &polled);
    for (const lapse_transition *next = self->polled; next < self->polled + polled; next++) {
        if (next->change == LAPSE_FORGOTTEN)
            continue;
        bool up = next->change == LAPSE_WENT_UP;
        self->lines[count++] = (transition){clock_to_wall(stamp_of(self, monitor, next)),
                                            clock_to_wall(next->last_beat),
                                            {next->key, next->size},
                                            up ? "up" : "down"};
        *ups_printed += up;
    }
    qsort(self->lines, count, sizeof *self->lines, transition_order);
    for (size_t i = 0; i < count; i++)
        printer_add(self->output, &self->lines[i]);
    return caught_up;
}

static void print_verdicts(local *self, lapse_monitor *monitor, uint64_t *ups_printed,
                           bool all_read)
{
    lapse_monitor_set_waiting(monitor, !all_read);
    /* Ups come first in a poll, so one with room for nothing else declares nobody down. */
    for (uint64_t ups; (ups = lapse_monitor_count(monitor)->ups - *ups_printed) > 0;)
        print_batch(self, monitor, ups < POLL_BATCH ? (size_t)ups : POLL_BATCH, ups_printed);
    while ((all_read || self->calls.held_back) &&
           !print_batch(self, monitor, POLL_BATCH, ups_printed) && !self->output->failed)
        continue;
}

static void report_stall(local *self)
{
    lapse_tick pause = (self->counters->stalled - self->stall_reported) / MILLISECOND * MILLISECOND;
    self->stall_reported = self->counters->stalled;
    if (pause && complaint_due(&self->stalls, self->now))
        report("the watcher was held up for %s, which does not count as silence",
               duration_format(pause).string);
}

static int local_judge(verdicts *calls, bool all_read, bool doubtful)
{
    local *self = local_of(calls);
    self->hearing = doubtful ? LAPSE_TIME_DOUBTFUL : LAPSE_TIME_CLEAR;
    if (self->source.monitor) {
        lapse_monitor_set_hearing(self->source.monitor, self->hearing, self->now);
        print_verdicts(self, self->source.monitor, &self->canary_ups_printed, all_read);
    }
    set_hearing(self, self->now);
    if (self->retiming)
        retime_slice(self);
    print_verdicts(self, self->monitor, &self->ups_printed, all_read);
    if (!printer_flush(self->output))
        return STATUS_FAILED;

    lapse_tick now = clock_now();
    self->lag = now - self->unjudged_since;
    if (all_read)
        self->unjudged_since = LAPSE_NEVER;
    report_stall(self);
    if (self->state)
        state_file_work(self->state, now, shortest_timeout(self));
    return STATUS_DONE;
}

static lapse_tick local_next(verdicts *calls, struct pollfd *)
{
    local *self = local_of(calls);
    if (self->retiming)
        return 0;
    lapse_tick next = lapse_monitor_next(self->monitor);
    if (self->source.monitor)
        next = sooner(next, lapse_monitor_next(self->source.monitor));
    return sooner(next, self->state ? state_file_next(self->state) : LAPSE_NEVER);
}

/* ---- Keys ---- */

static const char *add_key(local *self, const lapse_key_info *info, lapse_silence silence,
                           bool listed)
{
    lapse_monitor *monitor = monitor_of(self, (text){info->key, info->size});
    silence.timeout = timeout_for(self, info->key, info->size);
    lapse_tick grace = self->options->grace;
    if (monitor == self->source.monitor) /* a source that is dead from the start is reported */
        grace = silence.grace_end = 0;
    int error = lapse_monitor_resume(monitor, info, &silence, self->now, grace);
    lapse_key_info added;
    if (listed && spares_expected(self) &&
        lapse_monitor_find(monitor, info->key, info->size, &added))
        lapse_monitor_keep(monitor, added.id);
    return refusals_explain(&self->refused, error);
}

static const char *local_expect(verdicts *calls, text key)
{
    lapse_key_info info = {.status = LAPSE_KEY_EXPECTED, .key = key.data, .size = key.size};
    return add_key(local_of(calls), &info, (lapse_silence){}, true);
}

static void local_retire(verdicts *calls, text key)
{
    local *self = local_of(calls);
    lapse_key_info info;
    if (!lapse_monitor_find(self->monitor, key.data, key.size, &info))
        return;
    if (info.status == LAPSE_KEY_DOWN) {
        printer_add(self->output, &(transition){clock_to_wall(clock_now()),
                                                clock_to_wall(info.last_beat), key, "gone"});
        self->retired++;
    }
    lapse_monitor_remove(self->monitor, info.id);
}

static bool local_is_whole_key(verdicts *calls, text key)
{
    const local *self = local_of(calls);
    const lapse_monitor *monitor = self->monitor;
    text canary_key = self->source.key;
    lapse_key_info info;
    if (!lapse_monitor_find(monitor_of(self, key), key.data, key.size, &info) ||
        (canary_key.size > key.size && memcmp(canary_key.data, key.data, key.size) == 0))
        return false;
    for (lapse_key_id cursor = 0; lapse_monitor_each(monitor, &cursor, &info);)
        if (info.size > key.size && memcmp(info.key, key.data, key.size) == 0)
            return false;
    return true;
}

static void tell(inquiry *asked, const lapse_key_info *info)
{
    asked->tell(asked, &(key_report){{info->key, info->size},
                                     info->status,
                                     clock_to_wall(info->last_beat),
                                     clock_to_wall(info->deadline)});
}

static void local_ask(verdicts *calls, inquiry *asked)
{
    const local *self = local_of(calls);
    lapse_key_info info;
    asked->state = ANSWER_WHOLE;
    if (asked->key.data) {
        if (lapse_monitor_find(monitor_of(self, asked->key), asked->key.data, asked->key.size,
                               &info))
            tell(asked, &info);
        return;
    }
    lapse_key_id cursor = asked->cursor;
    if (cursor == 0 && self->source.monitor &&
        lapse_monitor_each_down(self->source.monitor, &(lapse_key_id){}, &info))
        tell(asked, &info);
    for (size_t keys = 0, bytes = 0; keys < SLICE_KEYS && bytes < SLICE_BYTES; keys++) {
        if (!lapse_monitor_each_down(self->monitor, &cursor, &info))
            return;
        tell(asked, &info);
        bytes += info.size;
    }
    asked->cursor = cursor;
    asked->state = ANSWER_PART;
}

static verdict_figures local_figures(verdicts *calls)
{
    const local *self = local_of(calls);
    verdict_figures figures = {counters_with_canary(self->monitor, self->source.monitor),
                               self->retired,
                               self->refused.beats.count,
                               self->state ? state_file_failures(self->state) : 0,
                               false,
                               self->lag};
    figures.monitor.deaf = self->between_runs + (self->source.monitor ? self->counters->deaf : 0);
    return figures;
}

/* ---- Opening and closing ---- */

/* Saves only if every transition was printed: the next watcher then reports those that were not. */
static int local_close(verdicts *calls, bool started)
{
    local *self = local_of(calls);
    refusals_total(&self->refused);
    bool save = started && !self->output->failed;
    int status = self->state ? state_file_close(self->state, save) : STATUS_DONE;
    lapse_monitor_free(self->monitor);
    lapse_monitor_free(self->source.monitor);
    free(self);
    return status;
}

static const char *restore_key(void *context, const state_record *record)
{
    local *self = context;
    lapse_key_info info;
    /* A key that left and came back during a save is in it twice, and the later record is right. */
    if (lapse_monitor_find(self->monitor, record->key.data, record->key.size, &info))
        lapse_monitor_remove(self->monitor, info.id);
    info = (lapse_key_info){.status = record->status,
                            .key = record->key.data,
                            .size = record->key.size,
                            .last_beat = clock_from_wall(record->last_beat)};
    if (info.last_beat != LAPSE_NEVER && info.last_beat > self->now) /* the clock was set back */
        info.last_beat = self->now - sooner(record->silence, self->now);
    if (record->listed && rules_was_expected(self->files, record->key) != 0)
        return lapse_strerror(LAPSE_ENOMEM);
    return add_key(self, &info,
                   (lapse_silence){.length = record->silence, .grace_end = record->grace_end},
                   record->listed);
}

static bool restore_keys(local *self)
{
    int64_t saved_at, now = clock_to_wall(self->now);
    if (state_file_load(self->state, restore_key, self, &saved_at) != 0)
        return false;
    state_file_follow(self->state, self->monitor, self->source.monitor, self->files);
    if (saved_at != NO_BEAT && saved_at < now) {
        self->between_runs = (lapse_tick)(now - saved_at);
        report("deaf for %s since the state was saved, which does not count as silence",
               duration_format(self->between_runs).string);
    }
    return true;
}

static bool start_monitor(local *self)
{
    const watch_options *options = self->options;
    size_t max_keys = options->max_keys;
    if (options->state) {
        self->state = state_file_open(options->state, options->canary, &max_keys);
        if (!self->state)
            return false;
    }
    lapse_monitor_options settings = {.size = sizeof settings,
                                      .timeout = options->timeout,
                                      .forget_after = options->forget,
                                      .max_keys = max_keys,
                                      .forgive_late = true};
    self->monitor = lapse_monitor_new(&settings, self->now = clock_now());
    if (!self->monitor || (options->canary.size && !canary_open(&self->source, options->canary,
                                                                self->monitor, self->now))) {
        report("cannot start a monitor: %s", strerror(errno));
        return false;
    }
    /* Until the first round says otherwise: loading keys is nobody's silence. */
    lapse_monitor_set_hearing(self->monitor, LAPSE_TIME_DEAF, self->now);
    fit_shortest_timeout(self);
    self->counters = lapse_monitor_count(self->monitor);
    self->refused = (refusals){max_keys, .counters = self->counters};
    if (self->state && !restore_keys(self))
        return false;
    if (!self->source.monitor)
        return true;
    const char *problem = local_expect(&self->calls, options->canary);
    if (problem)
        report("cannot expect the canary: %s", problem);
    else
        canary_announce(&self->source, canary_timeout(self));
    return !problem;
}

verdicts *local_verdicts_open(const watch_options *options, rules *files, printer *output)
{
    /* In a virtual machine, the first touch of a huge page can take 20 ms. Be on time instead. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    local *self = calloc(1, sizeof *self);
    if (!self) {
        report("out of memory");
        return nullptr;
    }
    self->calls =
        (verdicts){local_begin,  local_beat,    local_judge,        local_next,
                   local_expect, local_retire,  local_is_whole_key, local_timeouts_changed,
                   local_ask,    local_figures, local_close,        0,
                   false};
    self->options = options;
    self->files = files;
    self->output = output;
    self->unjudged_since = LAPSE_NEVER;
    if (start_monitor(self))
        return &self->calls;
    local_close(&self->calls, false);
    return nullptr;
}
