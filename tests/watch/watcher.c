/* SPDX-License-Identifier: MIT */
#include "watcher.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

const char lapse_program[] = BIN_DIR "/lapse";

FILE *opened(FILE *file)
{
    if (file)
        return file;
    fail_msg("cannot open a file: %s", strerror(errno));
    abort(); /* cmocka does not declare that a failure never returns */
}

uint64_t number_after(const char *text, const char *part)
{
    assert_contains(text, part);
    const char *start = strstr(text, part) + strlen(part);
    char *end;
    uint64_t number = strtoull(start, &end, 10);
    assert_true(end > start);
    return number;
}

void send_text(const process *watcher, const char *text)
{
    assert_true(process_write(watcher, text, strlen(text)));
}

void send_numbers(const process *watcher, unsigned count)
{
    FILE *input = opened(fdopen(dup(watcher->input), "w"));
    for (unsigned key = 0; key < count; key++)
        fprintf(input, "%u\n", key);
    assert_int_equal(fclose(input), 0);
}

void send_burst(const process *watcher, size_t count, size_t keys)
{
    constexpr size_t LINE_SIZE = 17;
    static char *lines;
    static size_t made, made_keys;
    if (made < count || made_keys != keys) {
        free(lines);
        assert_non_null(lines = malloc(count * LINE_SIZE + 1));
        for (made = 0, made_keys = keys; made < count; made++)
            sprintf(lines + made * LINE_SIZE, "burst-%010u\n", (unsigned)(made % keys));
    }
    assert_true(process_write(watcher, lines, count * LINE_SIZE));
}

void end_input(process *watcher)
{
    close(watcher->input);
    watcher->input = -1;
}

int64_t parse_time(const char *string)
{
    if (strcmp(string, "-") == 0)
        return -1;
    struct tm parts = {};
    char *rest = strptime(string, "%Y-%m-%dT%H:%M:%S", &parts);
    assert_non_null(rest);
    int64_t time = (int64_t)timegm(&parts) * 1000000;
    if (*rest == '.')
        time += ((int64_t)(strtod(rest, &rest) * 1e7) + 5) / 10;
    assert_string_equal(rest, "Z");
    return time;
}

line parse_line(const char *text)
{
    char time[40], last_beat[40];
    line result;
    if (sscanf(text, "%39[^\t]\t%15[^\t]%*1[\t]%255[^\t]\t%39s", time, result.event, result.key,
               last_beat) != 4)
        fail_msg("not four columns: %s", text);
    result.time = parse_time(time);
    result.last_beat = parse_time(last_beat);
    return result;
}

line next_line(const process *watcher)
{
    char text[512];
    assert_true(process_read_line(watcher->output, text, sizeof text, PATIENCE_MS));
    return parse_line(text);
}

line expect_line(const process *watcher, const char *event, const char *key)
{
    line result = next_line(watcher);
    assert_string_equal(result.key, key);
    assert_string_equal(result.event, event);
    return result;
}

void skip_lines(const process *watcher, size_t count)
{
    while (count > 0) {
        /* No line is shorter than 25 bytes, so this reads none that comes after them. */
        char bytes[65536];
        size_t room = count > 2000 ? sizeof bytes / 2 : 25 * (count - 1) + 1;
        assert_int_equal(poll(&(struct pollfd){watcher->output, POLLIN, 0}, 1, PATIENCE_MS), 1);
        ssize_t size = read(watcher->output, bytes, room);
        assert_true(size > 0);
        while (size-- > 0)
            count -= bytes[size] == '\n';
    }
}

const char *await_message(const process *watcher, const char *part)
{
    static char text[1024];
    do {
        if (!process_read_line(watcher->errors, text, sizeof text, PATIENCE_MS))
            fail_msg("no message holds: %s", part);
    } while (!strstr(text, part));
    return text;
}

/* Until it has started, SIGUSR1 would end it. */
static bool catches_list_signal(const process *watcher)
{
    char text[256];
    unsigned long long caught = 0;
    snprintf(text, sizeof text, "/proc/%d/status", (int)watcher->pid);
    FILE *status = opened(fopen(text, "r"));
    while (fgets(text, sizeof text, status))
        if (strncmp(text, "SigCgt:", strlen("SigCgt:")) == 0)
            caught = strtoull(text + strlen("SigCgt:"), nullptr, 16);
    fclose(status);
    return caught >> (SIGUSR1 - 1) & 1;
}

const char *catch_up(const process *watcher)
{
    for (unsigned waited = 0; !catches_list_signal(watcher); waited++) {
        assert_true(waited < PATIENCE_MS);
        sleep_ms(1);
    }
    kill(watcher->pid, SIGUSR1);
    return await_message(watcher, "keys down: ");
}

void pause_watcher(const process *watcher)
{
    int status;
    kill(watcher->pid, SIGSTOP);
    assert_int_equal(waitpid(watcher->pid, &status, WUNTRACED), watcher->pid);
    assert_true(WIFSTOPPED(status));
}

void pause_before_any_verdict(process *watcher, int64_t earliest)
{
    catch_up(watcher);
    pause_watcher(watcher);
    int printed;
    ioctl(watcher->output, FIONREAD, &printed);
    if (printed) {
        int64_t early = earliest - wall_microseconds();
        kill(watcher->pid, SIGKILL);
        expect_end(watcher, 128 + SIGKILL);
        if (early > 0)
            fail_msg("a verdict came at least %lld microseconds early", (long long)early);
        skip();
    }
}

void expect_end(process *watcher, int status)
{
    process_result result = process_finish(watcher, nullptr, 0);
    assert_int_equal(result.status, status);
    process_result_free(&result);
}

void expect_quiet_end(process *watcher)
{
    process_result result = process_finish(watcher, nullptr, 0);
    assert_string_equal(result.output, "");
    assert_int_equal(result.status, 0);
    process_result_free(&result);
}

void expect_refusal(const char *const *arguments, int status, const char *part)
{
    process_result result = process_run(arguments, nullptr);
    assert_contains(result.errors, part);
    assert_string_equal(result.output, "");
    assert_int_equal(result.status, status);
    process_result_free(&result);
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in: %s", part, text);
}

size_t count_of(const char *text, const char *part)
{
    size_t count = 0, size = strlen(part);
    for (; *text; text++)
        count += *text == *part && strncmp(text, part, size) == 0;
    return count;
}

int64_t wall_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void sleep_ms(unsigned milliseconds)
{
    usleep(1000 * milliseconds);
}

void sleep_until(int64_t wall_time)
{
    struct timespec end = {wall_time / 1000000, wall_time % 1000000 * 1000};
    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &end, nullptr);
}

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = opened(fopen(path, "w"));
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

static char folder[] = "/tmp/lapse-watch-XXXXXX";

int enter_folder(void **)
{
    return mkdtemp(folder) ? chdir(folder) : -1;
}

int leave_folder(void **)
{
    process_result result = process_run(ARGUMENTS("rm", "-r", folder), nullptr);
    int status = result.status;
    process_result_free(&result);
    return status;
}
