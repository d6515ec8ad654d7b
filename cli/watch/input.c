/* SPDX-License-Identifier: MIT */
/* Other processes may share standard input, so it is polled and never made non-blocking. */
#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clock.h"
#include "report.h"

/* Of a socket, whose true room depends on its other end. A pipe says what it holds. */
constexpr int ASSUMED_CAPACITY = 64 << 10;

static int read_failure(void)
{
    return report_failure("cannot read standard input: %s", strerror(errno));
}

bool input_is_absent(void)
{
    struct stat status, null;
    return fstat(STDIN_FILENO, &status) != 0 ||
           (S_ISCHR(status.st_mode) && stat("/dev/null", &null) == 0 &&
            status.st_rdev == null.st_rdev);
}

int input_open(line_input *input)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0)
        return read_failure();
    input->is_file = S_ISREG(status.st_mode);
    /* In a longer pipe, the sender and the watcher wait less for each other. It is only a wish. */
    if (S_ISFIFO(status.st_mode) && fcntl(STDIN_FILENO, F_GETPIPE_SZ) < (int)sizeof input->buffer)
        fcntl(STDIN_FILENO, F_SETPIPE_SZ, (int)sizeof input->buffer);
    int capacity = S_ISFIFO(status.st_mode) ? fcntl(STDIN_FILENO, F_GETPIPE_SZ) : 0;
    /* A pipe is full when it has no page left, and writes of an awkward size fill half of each. */
    input->safe_fill = (capacity > 0 ? capacity : ASSUMED_CAPACITY) / 2;
    return 0;
}

/* Takes the lines that `added` new bytes complete. None is the end of the input. */
static void take_bytes(line_input *input, intake *beats, size_t added)
{
    char *start = input->buffer, *end = start + input->held + added;
    if (input->skipping) {
        char *newline = memchr(start, '\n', added);
        input->skipping = !newline;
        start = newline ? newline + 1 : end;
    }
    beats->now = clock_now();
    beats->cut_short = added == 0 && !input->is_file;
    input->held = intake_lines(beats, start, (size_t)(end - start), added == 0);
    if (input->held > MAX_LINE_SIZE) {
        input->held = intake_lines(beats, end - input->held, input->held, true);
        input->skipping = true;
    }
    intake_flush(beats);
    memmove(input->buffer, end - input->held, input->held);
}

input_status input_read(line_input *input, intake *beats)
{
    struct pollfd ready = {STDIN_FILENO, POLLIN | POLLRDHUP, 0};
    int count = poll(&ready, 1, 0), waiting = 0;
    if (count > 0 && !input->is_file)
        ioctl(STDIN_FILENO, FIONREAD, &waiting);
    if (count <= 0)
        return count == 0 ? INPUT_ALL_READ : INPUT_WAITING;
    do {
        ssize_t size =
            read(STDIN_FILENO, input->buffer + input->held, sizeof input->buffer - input->held);
        if (size < 0 && (errno == EINTR || errno == EAGAIN))
            return INPUT_WAITING;
        if (size < 0) {
            read_failure();
            return INPUT_FAILED;
        }
        /* It may have filled since it was measured. */
        if (!input->is_file && (waiting > input->safe_fill || size > input->safe_fill))
            beats->held = "the input pipe is full";
        beats->found = true;
        take_bytes(input, beats, (size_t)size);
        if (size == 0)
            return INPUT_ENDED;
        waiting -= (int)size;
    } while (waiting > 0);
    return input->is_file || ready.revents & (POLLHUP | POLLRDHUP) ? INPUT_WAITING : INPUT_ALL_READ;
}
