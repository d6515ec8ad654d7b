/* SPDX-License-Identifier: MIT */
/* After each drawing, the code that erases it is left in stderr's buffer, ahead of any message. */
#include "progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "calendar.h"

constexpr int64_t FIRST_DRAWING = 500 * MILLISECOND;
constexpr int64_t BETWEEN_DRAWINGS = 100 * MILLISECOND;

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

progress progress_start(void)
{
    bool shown = isatty(STDERR_FILENO) && setvbuf(stderr, nullptr, _IOLBF, BUFSIZ) == 0;
    return (progress){shown, now() + FIRST_DRAWING};
}

void progress_show(progress *line, const char *step, size_t beats, uint64_t done, uint64_t total)
{
    if (!line->shown || now() < line->due)
        return;
    line->due = now() + BETWEEN_DRAWINGS;
    fprintf(stderr, "lapse: %s, %zu beats", step, beats);
    if (total && done <= total)
        fprintf(stderr, ", %d%%", (int)(done * 100 / total));
    fflush(stderr);
    fputs("\r\033[K", stderr);
}

void progress_yield(progress *line)
{
    if (line->shown && isatty(STDOUT_FILENO)) {
        line->shown = false;
        fflush(stderr);
    }
}
