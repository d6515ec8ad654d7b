/* SPDX-License-Identifier: MIT */
#include "ordinary_run.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "support/random.h"

constexpr size_t KEYS = 400;
constexpr int64_t MILLISECOND = 1000000;
constexpr int64_t CLOCK_STEP = 1000; /* the watcher reads whole microseconds */
constexpr size_t BURST_LINES = 40000;
/* Half of a shorter one is too close to the wait for calm and a turn of the scheduler. */
constexpr int64_t LEAST_TIMED_TIMEOUT = 500 * MILLISECOND;

typedef struct {
    int64_t period, due, last_due;
    int64_t sent;    /* just before its latest beat was written; 0 if none was */
    size_t silences; /* that have ended, and that the watchers may have seen last for a timeout */
    size_t downs[MOST_WATCHERS], ups[MOST_WATCHERS];
} sender;

typedef struct {
    process process;
    uint16_t port;
    size_t held, keys_down;
    char unread[65536];
} observer;

typedef struct {
    run_plan plan;
    sender keys[KEYS];
    observer watchers[MOST_WATCHERS];
    size_t wrong;
    size_t deaths, late_deaths; /* `down` lines for a key's last silence */
} run;

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

static int64_t at_least(int64_t least, int64_t value)
{
    return value > least ? value : least;
}

static void start_watcher(const run_plan *plan, observer *watcher)
{
    char timeout[32];
    snprintf(timeout, sizeof timeout, "%lldns", (long long)plan->timeout);
    const char *command[32] = {lapse_program, "watch", "--timeout", timeout, "--http", "0"};
    for (size_t i = 0; plan->arguments && plan->arguments[i]; i++)
        command[6 + i] = plan->arguments[i];
    watcher->process = process_start(command, nullptr);
    /* It must not be held up by its output while a burst is being written. */
    fcntl(watcher->process.output, F_SETPIPE_SZ, 1 << 20);
    watcher->port = await_port(&watcher->process, "serving HTTP on ");
    if (plan->ready)
        await_message(&watcher->process, plan->ready);
}

static bool is_overdue(const run *self, const sender *key, int64_t now)
{
    return key->sent && now + CLOCK_STEP > key->sent + self->plan.timeout;
}

static void check_line(run *self, size_t watcher, const char *text, int64_t now)
{
    line verdict = parse_line(text);
    if (verdict.key[0] != 'k')
        return;
    sender *key = &self->keys[strtoul(verdict.key + 1, nullptr, 10)];
    bool down = strcmp(verdict.event, "down") == 0;
    assert_string_equal(verdict.event, key->downs[watcher] > key->ups[watcher] ? "up" : "down");
    ++*(down ? &key->downs[watcher] : &key->ups[watcher]);
    self->watchers[watcher].keys_down += down ? 1 : SIZE_MAX;
    if (down && key->due == INT64_MAX && is_overdue(self, key, now)) {
        self->deaths++;
        self->late_deaths += is_overdue(self, key, now - self->plan.timeout / 2);
    }
    if (down && key->downs[watcher] > key->silences + is_overdue(self, key, now)) {
        key->silences++;
        if (self->wrong++ == 0)
            print_message("wrong, with a period of %lld ns: %s\n", (long long)key->period, text);
    }
}

/* Reads what the watchers print until `end`, and then all that is there. */
static void hear_until(run *self, int64_t end)
{
    struct pollfd waits[MOST_WATCHERS];
    for (size_t i = 0; i < self->plan.watchers; i++)
        waits[i] = (struct pollfd){self->watchers[i].process.output, POLLIN, 0};
    for (;;) {
        int64_t wait = at_least(0, end - nanoseconds());
        struct timespec timeout = {wait / (1000 * MILLISECOND), wait % (1000 * MILLISECOND)};
        if (ppoll(waits, self->plan.watchers, &timeout, nullptr) <= 0)
            return;
        for (size_t i = 0; i < self->plan.watchers; i++) {
            observer *watcher = &self->watchers[i];
            if (!waits[i].revents)
                continue;
            char *text = watcher->unread;
            ssize_t size =
                read(waits[i].fd, text + watcher->held, sizeof watcher->unread - watcher->held);
            assert_true(size > 0);
            int64_t now = nanoseconds();
            const char *stop = text + watcher->held + size;
            for (char *newline; (newline = memchr(text, '\n', (size_t)(stop - text)));
                 text = newline + 1) {
                *newline = '\0';
                check_line(self, i, text, now);
            }
            memmove(watcher->unread, text, watcher->held = (size_t)(stop - text));
        }
    }
}

static void send_beat(run *self, size_t number)
{
    sender *key = &self->keys[number];
    char text[16];
    snprintf(text, sizeof text, "k%zu\n", number);
    int64_t before = nanoseconds();
    size_t watcher = number % 2 ? number : (size_t)random_next(&self->plan.seed);
    send_text(&self->watchers[watcher % self->plan.watchers].process, text);
    key->silences += is_overdue(self, key, nanoseconds());
    key->sent = before;
}

/* Returns when the next beat is due, or INT64_MAX. */
static int64_t send_due_beats(run *self)
{
    int64_t now = nanoseconds(), next = INT64_MAX;
    if (self->plan.bursty)
        send_burst(&self->watchers[random_below(&self->plan.seed, self->plan.watchers)].process,
                   BURST_LINES, 10);
    for (size_t i = 0; i < KEYS; i++) {
        sender *key = &self->keys[i];
        if (key->due <= now) {
            send_beat(self, i);
            key->due += ((now - key->due) / key->period + 1) * key->period;
            key->due = key->due > key->last_due ? INT64_MAX : key->due;
        }
        next = key->due < next ? key->due : next;
    }
    return next;
}

static void plan_beats(run *self, int64_t start)
{
    int64_t timeout = self->plan.timeout, length = self->plan.length;
    const int64_t periods[] = {timeout / 2,           timeout / 2, timeout / 3,
                               timeout / 4,           timeout / 8, timeout / 2 - timeout / 100,
                               timeout - timeout / 50};
    for (sender *key = self->keys; key < self->keys + KEYS; key++) {
        key->period = at_least(1, periods[random_below(&self->plan.seed, COUNT_OF(periods))]);
        bool in_step = random_below(&self->plan.seed, 2) == 0;
        key->due =
            start + !in_step * (int64_t)random_below(&self->plan.seed, (uint64_t)key->period);
        bool dies_early = random_below(&self->plan.seed, 10) == 0;
        key->last_due = start + (dies_early ? length / 3 : length);
    }
}

run_result ordinary_run(run_plan plan)
{
    static run self;
    self = (run){.plan = plan};
    for (size_t i = 0; i < plan.watchers; i++)
        start_watcher(&plan, &self.watchers[i]);
    double doubtful = metric(self.watchers[0].port, "lapse_doubtful_seconds_total");

    int64_t flush = nanoseconds();
    plan_beats(&self, flush);
    for (int64_t next; (next = send_due_beats(&self)) != INT64_MAX;) {
        flush += at_least(5 * MILLISECOND, plan.timeout / 4);
        hear_until(&self, plan.bursty ? flush : next);
    }
    int64_t end = nanoseconds();
    hear_until(&self, end + plan.timeout);
    for (size_t i = 0; i < plan.watchers; i++) {
        while (self.watchers[i].keys_down < KEYS) {
            assert_true(nanoseconds() < end + PATIENCE_MS * MILLISECOND);
            hear_until(&self, nanoseconds() + 5 * MILLISECOND);
        }
    }
    doubtful = metric(self.watchers[0].port, "lapse_doubtful_seconds_total") - doubtful;
    for (size_t i = 0; i < plan.watchers; i++)
        expect_end(&self.watchers[i].process, 0);
    if (self.wrong || doubtful > 0)
        print_message("seed %llu, timeout %lld ns, %zu watchers: %zu wrong, %g s doubtful\n",
                      (unsigned long long)plan.seed, (long long)plan.timeout, plan.watchers,
                      self.wrong, doubtful);
    bool late = plan.timeout >= LEAST_TIMED_TIMEOUT && 2 * self.late_deaths > self.deaths;
    if (late)
        print_message("%zu of %zu verdicts were over half a timeout late\n", self.late_deaths,
                      self.deaths);
    return (run_result){self.wrong, doubtful, late};
}
