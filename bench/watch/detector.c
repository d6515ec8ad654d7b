/* SPDX-License-Identifier: MIT */
/* Redis has its best case: one endless pipeline, with replies turned off and nothing saved. */
#include "detector.h"

#include "measure.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const detector_names[] = {"lapse watch", "lapse watch --state", "with 100 patterns",
                                      "Redis", "Redis, tuned"};

static const char lapse_program[] = BIN_DIR "/lapse";
static const char replies_off[] = "CLIENT REPLY OFF\r\n", replies_on[] = "CLIENT REPLY ON\r\n";

/* Of every shape, and close to the keys; only the last matches any. */
static void write_patterns(const char *path, const char *timeout)
{
    FILE *file = fopen(path, "w");
    for (int i = 0; file && i < 33; i++)
        fprintf(file, "1h L9%02d*\n1h *-battery-%d-*\n1h [A-K]*%02d\n", i, i, i);
    if (!file || fprintf(file, "%s [LS]0*\n", timeout) < 0 || fclose(file) != 0)
        measure_fail("cannot write %s", path);
}

static void start_watcher(detector *self, unsigned timeout_ms)
{
    char timeout[16], state[sizeof self->folder + sizeof "/state"];
    if (!mkdtemp(strcpy(self->folder, "/tmp/lapse-bench-XXXXXX"))) /* NOLINT: it fits */
        measure_fail("cannot make a temporary folder");
    snprintf(timeout, sizeof timeout, "%ums", timeout_ms);
    snprintf(state, sizeof state, "%s/state", self->folder);
    const char *const options[] = {[WATCH_WITH_STATE] = "--state",
                                   [WATCH_WITH_PATTERNS] = "--timeouts"};
    if (self->kind == WATCH_WITH_PATTERNS)
        write_patterns(state, timeout);
    self->watcher = process_start(
        ARGUMENTS(lapse_program, "watch", "--timeout", timeout, options[self->kind], state),
        nullptr);
    self->beats = self->watcher.input;
    self->notices = self->watcher.output;
    self->after_key[0] = '\n';

    /* Its word on an overlong line shows that it has started, and so takes signals. */
    static char line[5000];
    memset(line, 'x', sizeof line - 1);
    line[sizeof line - 1] = '\n';
    detector_send(self, line, sizeof line);
    process_read_line(self->watcher.errors, line, sizeof line, 60000);
}

static void start_redis(detector *self, unsigned timeout_ms)
{
    self->server = redis_server_start(ARGUMENTS("--notify-keyspace-events", "Ex",
                                                self->kind == REDIS ? nullptr : "--hz", "100",
                                                "--active-expire-effort", "10"));
    self->sender = redis_server_connect(&self->server);
    self->listener = redis_server_connect(&self->server);
    freeReplyObject(redisCommand(self->listener, "SUBSCRIBE __keyevent@0__:expired"));
    self->beats = self->sender->fd;
    self->notices = self->listener->fd;
    snprintf(self->before_key, sizeof self->before_key, "*5\r\n$3\r\nSET\r\n$%zu\r\n", KEY_SIZE);
    snprintf(self->after_key, sizeof self->after_key, "\r\n$1\r\n1\r\n$2\r\nPX\r\n$%d\r\n%u\r\n",
             snprintf(nullptr, 0, "%u", timeout_ms), timeout_ms);
    detector_send(self, replies_off, strlen(replies_off));
}

detector detector_start(detector_kind kind, unsigned timeout_ms)
{
    detector self = {.kind = kind};
    (kind < REDIS ? start_watcher : start_redis)(&self, timeout_ms);
    return self;
}

char *detector_format(const detector *self, char *out, char initial, size_t number)
{
    out = stpcpy(out, self->before_key);
    out[0] = initial;
    for (size_t i = KEY_SIZE - 1; i > 0; i--, number /= 10)
        out[i] = (char)('0' + number % 10);
    return stpcpy(out + KEY_SIZE, self->after_key);
}

void detector_send(const detector *self, const char *bytes, size_t size)
{
    if (!process_write(&(process){.input = self->beats}, bytes, size))
        measure_fail("%s takes no more beats", detector_names[self->kind]);
}

size_t detector_settle(const detector *self)
{
    char line[256];
    if (self->kind < REDIS) {
        kill(self->watcher.pid, SIGUSR1);
        while (process_read_line(self->watcher.errors, line, sizeof line, 60000)) {
            if (strstr(line, "keys down: "))
                return strtoull(strrchr(line, ' '), nullptr, 10);
        }
        measure_fail("the watcher does not answer");
    }
    detector_send(self, replies_on, strlen(replies_on));
    if (!process_read_line(self->beats, line, sizeof line, 60000) || line[0] != '+')
        measure_fail("Redis does not answer");
    redisReply *reply = redisCommand(self->sender, "DBSIZE");
    size_t keys = reply ? (size_t)reply->integer : 0;
    freeReplyObject(reply);
    detector_send(self, replies_off, strlen(replies_off));
    return keys;
}

void detector_stop(detector *self)
{
    if (self->kind >= REDIS) {
        redisFree(self->sender);
        redisFree(self->listener);
        redis_server_stop(&self->server);
        return;
    }
    process_result result = process_finish(&self->watcher, nullptr, 0);
    if (result.status != 0)
        measure_fail("the watcher failed: %s", result.errors);
    process_result_free(&result);
    result = process_run(ARGUMENTS("rm", "-r", self->folder), nullptr);
    process_result_free(&result);
}
