/* SPDX-License-Identifier: MIT */
#include "printer.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "report.h"
#include "signals.h"

/* How long a watcher that was asked to stop still waits for its reader. */
constexpr int PATIENCE_MS = 1000;

/* Whole lines, if they fit, that a pipe with any room takes in one piece and without blocking. */
static size_t next_piece(const char *lines, size_t size)
{
    if (size <= PIPE_BUF)
        return size;
    const char *newline = memrchr(lines, '\n', PIPE_BUF);
    return newline ? (size_t)(newline + 1 - lines) : PIPE_BUF;
}

/* Returns NULL, or what went wrong. */
static const char *write_lines(const char *lines, size_t size)
{
    while (size > 0) {
        bool stopping = signals_ask_to_stop();
        int ready = poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, PATIENCE_MS);
        if (ready == 0 && stopping)
            return "nobody is reading it";
        ssize_t written = ready > 0 ? write(STDOUT_FILENO, lines, next_piece(lines, size)) : ready;
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return strerror(errno);
        if (written > 0) {
            lines += written;
            size -= (size_t)written;
        }
    }
    return nullptr;
}

bool printer_flush(printer *output)
{
    const char *problem = output->failed ? nullptr : write_lines(output->buffer, output->size);
    if (problem) {
        report("cannot write to standard output: %s", problem);
        output->failed = true;
    }
    output->size = 0;
    return !output->failed;
}

void printer_add(printer *output, const transition *change)
{
    if (sizeof output->buffer - output->size < TRANSITION_MAX(change->key.size))
        printer_flush(output);
    output->size += transition_format(output->buffer + output->size, change, output->json);
}
