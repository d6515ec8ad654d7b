/* SPDX-License-Identifier: MIT */
#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif

#ifdef SANITIZED
const bool process_can_limit_memory = false;
#else
const bool process_can_limit_memory = true;
#endif

static void require(bool worked, const char *what)
{
    if (!worked) {
        perror(what);
        abort();
    }
}

static void close_stream(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* Returns the child's end of a stream, and gives ours. */
static int open_stream(const char *path, bool child_reads, int *ours)
{
    int ends[2] = {-1, -1};
    if (path) {
        int flags = child_reads ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC;
        ends[!child_reads] = open(path, flags | O_CLOEXEC | O_NOCTTY, 0600);
        require(ends[!child_reads] >= 0, path);
    } else {
        require(pipe2(ends, O_CLOEXEC) == 0, "pipe");
    }
    *ours = ends[child_reads];
    return ends[!child_reads];
}

static void apply_limits(const process_options *options)
{
    struct rlimit cpu = {options->cpu_limit, options->cpu_limit};
    require(!cpu.rlim_max || setrlimit(RLIMIT_CPU, &cpu) == 0, "setrlimit");
    struct rlimit memory = {options->memory_limit, options->memory_limit};
    if (process_can_limit_memory && memory.rlim_max)
        require(setrlimit(RLIMIT_AS, &memory) == 0, "setrlimit");
}

process process_start(const char *const *arguments, const process_options *options)
{
    static const process_options defaults = {};
    options = options ? options : &defaults;
    process child;
    int streams[] = {open_stream(options->input, true, &child.input),
                     open_stream(options->output, false, &child.output),
                     open_stream(options->errors, false, &child.errors)};
    signal(SIGPIPE, SIG_IGN);
    child.pid = fork();
    require(child.pid >= 0, "fork");
    if (child.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGPIPE, SIG_DFL);
        for (int i = 0; i < 3; i++)
            require(dup2(streams[i], i) == i, "dup2");
        apply_limits(options);
        execvp(arguments[0], (char *const *)arguments);
        perror(arguments[0]);
        _exit(127);
    }
    for (int i = 0; i < 3; i++)
        close(streams[i]);
    return child;
}

bool process_write(const process *child, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(child->input, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

bool process_read_line(int descriptor, char *line, size_t size, int timeout_ms)
{
    struct pollfd stream = {.fd = descriptor, .events = POLLIN};
    size_t used = 0;
    char byte = 0;
    while (poll(&stream, 1, timeout_ms) == 1 && read(descriptor, &byte, 1) == 1 && byte != '\n')
        if (used + 1 < size)
            line[used++] = byte;
    line[used] = '\0';
    return byte == '\n';
}

static void collect(int *descriptor, FILE *into)
{
    char buffer[1 << 16];
    ssize_t size = read(*descriptor, buffer, sizeof buffer);
    if (size > 0)
        require(fwrite(buffer, (size_t)size, 1, into) == 1, "fwrite");
    else if (size == 0 || errno != EINTR)
        close_stream(descriptor);
}

/* Feeds and drains together, since a child that cannot print stops reading. */
static void exchange(process *child, const char *input, size_t size, FILE *output, FILE *errors)
{
    require(child->input < 0 || fcntl(child->input, F_SETFL, O_NONBLOCK) == 0, "fcntl");
    for (size_t done = 0;;) {
        if (done == size)
            close_stream(&child->input);
        if (child->input < 0 && child->output < 0 && child->errors < 0)
            return;
        struct pollfd streams[] = {
            {child->input, POLLOUT, 0}, {child->output, POLLIN, 0}, {child->errors, POLLIN, 0}};
        require(poll(streams, 3, -1) >= 0 || errno == EINTR, "poll");
        if (streams[0].revents) {
            ssize_t written = write(child->input, input + done, size - done);
            if (written >= 0)
                done += (size_t)written;
            else if (errno != EAGAIN && errno != EINTR)
                done = size;
        }
        if (streams[1].revents)
            collect(&child->output, output);
        if (streams[2].revents)
            collect(&child->errors, errors);
    }
}

process_result process_finish(process *child, const void *input, size_t size)
{
    process_result result = {};
    size_t errors_size;
    FILE *output = open_memstream(&result.output, &result.output_size);
    FILE *errors = open_memstream(&result.errors, &errors_size);
    require(output && errors, "open_memstream");
    exchange(child, input ? input : "", size, output, errors);
    require(fclose(output) == 0 && fclose(errors) == 0, "fclose");

    int status;
    struct rusage usage;
    while (wait4(child->pid, &status, 0, &usage) < 0)
        require(errno == EINTR, "wait4");
    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    result.peak_memory = (size_t)usage.ru_maxrss * 1024;
    result.cpu_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                         (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    return result;
}

process_result process_run(const char *const *arguments, const char *input)
{
    process child = process_start(arguments, nullptr);
    return process_finish(&child, input, input ? strlen(input) : 0);
}

void process_result_free(process_result *result)
{
    free(result->output);
    free(result->errors);
}
