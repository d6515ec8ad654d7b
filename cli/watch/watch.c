/* SPDX-License-Identifier: MIT */
/*
 * The loop of `lapse watch`. Each round reads the clock first, then all the input that was waiting
 * by that time, and only then judges as of that time. So wherever the watcher is held up, no key is
 * declared down while a beat of its own lies unread.
 */
#include "watch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "clock.h"
#include "report.h"
#include "signals.h"
#include "udp.h"

typedef struct {
    watch_options options;
    int signals;
    line_input lines;
    udp_input datagrams;
    intake beats;
    verdicts *judge;
    printer output;
} watcher;

/* Returns whether a signal came. */
static bool wait_for_work(watcher *self)
{
    enum { SIGNALS, JUDGE, INPUTS };
    struct pollfd waits[INPUTS + UDP_MAX_SOCKETS] = {[SIGNALS] = {self->signals, POLLIN, 0},
                                                     [JUDGE] = {-1, 0, 0},
                                                     [INPUTS] = {STDIN_FILENO, POLLIN, 0}};
    size_t sockets = self->datagrams.count;
    for (size_t i = 0; i < sockets; i++)
        waits[INPUTS + i] = (struct pollfd){self->datagrams.sockets[i].descriptor, POLLIN, 0};

    lapse_tick next = self->judge->next(self->judge, &waits[JUDGE]);
    clock_wait(waits, INPUTS + (sockets ? sockets : 1), next);
    return waits[SIGNALS].revents != 0;
}

static void report_losses(const watcher *self)
{
    intake_total(&self->beats);
    if (self->datagrams.drops)
        report("datagrams dropped by the kernel: %" PRIu64, self->datagrams.drops);
}

static int run_rounds(watcher *self)
{
    for (;;) {
        bool list_asked = wait_for_work(self) && signals_take();
        bool stopping = signals_ask_to_stop();
        lapse_tick now = self->beats.now = clock_now();
        input_status input = self->options.udp.port ? udp_read(&self->datagrams, &self->beats)
                                                    : input_read(&self->lines, &self->beats);
        if (self->beats.failed)
            input = INPUT_FAILED;
        int status = self->judge->judge(self->judge, now, input == INPUT_ALL_READ && !stopping);
        if (status == STATUS_DONE && list_asked) {
            status = self->judge->list_down(self->judge, now);
            report_losses(self);
        }
        if (input == INPUT_FAILED)
            return STATUS_FAILED;
        if (status == STATUS_DONE && input == INPUT_ENDED)
            return live_finish(&self->beats.reader);
        if (status != STATUS_DONE || stopping)
            return status;
    }
}

static int watch(watcher *self)
{
    /* These come before anything is opened, which would take the number of a closed stream. */
    if (fcntl(STDOUT_FILENO, F_GETFD) < 0)
        return report_failure("cannot write to standard output: %s", strerror(errno));
    if (!self->options.udp.port && input_open(&self->lines) != 0)
        return STATUS_FAILED;
    if ((self->signals = signals_catch()) < 0)
        return report_failure("cannot catch signals: %s", strerror(errno));
    if (self->options.udp.port && udp_open(&self->datagrams, &self->options.udp) != 0)
        return STATUS_FAILED;

    self->output.json = self->options.json;
    int status = STATUS_FAILED;
    self->judge = self->options.store ? shared_verdicts_open(&self->options, &self->output, &status)
                                      : local_verdicts_open(&self->options, &self->output);
    if (!self->judge)
        return status;
    self->beats.judge = self->judge;

    status = run_rounds(self);
    report_losses(self);
    int closed = self->judge->close(self->judge);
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
    udp_close(&self.datagrams);
    reader_close(&self.beats.reader.reader);
    return status;
}
