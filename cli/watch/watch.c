/* SPDX-License-Identifier: MIT */
/*
 * The loop of `lapse watch`. Each round reads the clock, then all the input that was waiting by
 * that time, then gives every verdict that was due by that time. So wherever the watcher is held
 * up, no key is declared down while a beat of its own lies unread; and no flood gets ahead of the
 * verdicts. While senders may hold more beats back, verdicts also wait for calm (calm.h). All other
 * work is done in slices, one to a round.
 */
#include "watch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "calm.h"
#include "clock.h"
#include "doubt.h"
#include "http/server.h"
#include "listing.h"
#include "rules.h"
#include "signals.h"
#include "udp.h"

typedef struct {
    watch_options options;
    int signals;
    bool reads_lines;
    line_input lines;
    udp_input datagrams;
    http_server http;
    intake beats;
    doubt_log doubt;
    calm_gauge calm;
    rules files;
    verdicts *judge;
    listing down_keys;
    printer output;
} watcher;

static void wait_for_work(watcher *self)
{
    intake_pace(&self->beats);
    enum : uint8_t { SIGNALS, JUDGE, LINES, OTHERS };
    struct pollfd waits[OTHERS + MAX_SOCKETS + HTTP_MAX_WAITS + 1] = {
        [SIGNALS] = {self->signals, POLLIN, 0},
        [JUDGE] = {-1, 0, 0},
        [LINES] = {self->reads_lines ? STDIN_FILENO : -1, POLLIN, 0}};
    struct pollfd *end = listener_waits(&self->datagrams.place, waits + OTHERS);
    lapse_tick next = sooner(self->judge->next(self->judge, &waits[JUDGE]),
                             sooner(rules_next(&self->files), doubt_next(&self->doubt)));
    next = sooner(next, sooner(calm_next(&self->calm), listing_next(&self->down_keys)));
    if (self->options.http.port)
        next = sooner(next, http_next(&self->http, &end));
    lapse_tick start = clock_now();
    clock_wait(waits, (size_t)(end - waits), next);
    calm_note_sleep(&self->calm, start, next);
    self->down_keys.wanted |= waits[SIGNALS].revents && signals_take();
}

static input_status read_beats(watcher *self)
{
    intake *beats = &self->beats;
    input_status status = self->reads_lines        ? input_read(&self->lines, beats)
                          : self->options.udp.port ? udp_read(&self->datagrams, beats)
                                                   : INPUT_ALL_READ;
    if (self->options.http.port)
        http_work(&self->http);
    return beats->failed ? INPUT_FAILED : status;
}

static int run_rounds(watcher *self)
{
    input_status input;
    for (;; wait_for_work(self)) {
        bool stopping = signals_ask_to_stop();
        self->beats.doubt = clock_was_suspended() ? "the machine was suspended" : nullptr;
        self->beats.held = nullptr;
        self->beats.found = false;
        lapse_tick began = self->beats.now = clock_now();
        self->judge->begin(self->judge, began);
        input = read_beats(self);
        bool calm = calm_note(&self->calm, self->beats.held, self->beats.found, began);
        doubt_note(&self->doubt, self->beats.doubt, self->beats.now);
        rules_work(&self->files, self->beats.now);
        bool may_judge = input == INPUT_ALL_READ && !stopping;
        self->judge->held_back = may_judge && !calm;
        if (self->judge->judge(self->judge, may_judge && calm, self->beats.doubt != nullptr))
            return STATUS_FAILED;

        bool last = stopping || input == INPUT_ENDED || input == INPUT_FAILED;
        do {
            if (listing_work(&self->down_keys))
                intake_total(&self->beats);
            if (self->output.failed)
                return STATUS_FAILED;
        } while (last && listing_next(&self->down_keys) == 0);
        if (last)
            break;
    }
    return input == INPUT_ENDED    ? live_finish(&self->beats.reader)
           : input == INPUT_FAILED ? STATUS_FAILED
                                   : STATUS_DONE;
}

static int open_inputs(watcher *self)
{
    const watch_options *options = &self->options;
    /* These come before anything is opened, which would take the number of a closed stream. */
    if (fcntl(STDOUT_FILENO, F_GETFD) < 0)
        return report_failure("cannot write to standard output: %s", strerror(errno));
    self->reads_lines = !options->udp.port && !(options->http.port && input_is_absent());
    if (self->reads_lines && input_open(&self->lines) != 0)
        return STATUS_FAILED;
    if ((self->signals = signals_catch()) < 0)
        return report_failure("cannot catch signals: %s", strerror(errno));
    if (options->udp.port &&
        udp_open(&self->datagrams, &options->udp, options->store != nullptr) != 0)
        return STATUS_FAILED;
    return options->http.port ? http_open(&self->http, options, &self->beats) : STATUS_DONE;
}

static int watch(watcher *self)
{
    const watch_options *options = &self->options;
    int status = open_inputs(self);
    if (status || (status = rules_open(&self->files, options)))
        return status;
    report_without_waiting();
    self->output.json = options->json;
    status = STATUS_FAILED;
    self->judge = options->store
                      ? shared_verdicts_open(options, &self->files, &self->output, &status)
                      : local_verdicts_open(options, &self->files, &self->output);
    if (!self->judge)
        return status;
    self->beats.judge = self->down_keys.judge = self->doubt.judge = self->judge;
    self->down_keys.output = &self->output;

    bool started = rules_start(&self->files, self->judge) == STATUS_DONE;
    status = started ? run_rounds(self) : STATUS_FAILED;
    doubt_finish(&self->doubt);
    intake_total(&self->beats);
    int closed = self->judge->close(self->judge, started);
    return status != STATUS_DONE ? status : closed;
}

int watch_main(int argc, char **argv)
{
    static watcher self; /* its buffers are too large for the stack */
    int status = watch_options_parse(argc, argv, &self.options);
    if (status != STATUS_DONE)
        return status;
    if (self.options.help) {
        fputs(watch_help, stdout);
        return finish_output();
    }
    status = intake_open(&self.beats, &self.options.input);
    if (status == STATUS_DONE)
        status = watch(&self);
    http_close(&self.http);
    listener_close(&self.datagrams.place);
    rules_close(&self.files);
    reader_close(&self.beats.reader.reader);
    return status;
}
