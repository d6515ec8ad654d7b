/* SPDX-License-Identifier: MIT */
/* A line on standard error that shows how far a long run has got, if that is a terminal. */
#ifndef REPLAY_PROGRESS_H
#define REPLAY_PROGRESS_H

#include <stddef.h>
#include <stdint.h>

/* All zeros shows nothing. */
typedef struct {
    bool shown;
    int64_t due; /* when to draw next */
} progress;

/* Call it before anything is written to standard error. */
progress progress_start(void);

/* Draws now and then. A `total` of 0 is unknown. The next message erases the line. */
void progress_show(progress *line, const char *step, size_t beats, uint64_t done, uint64_t total);

/* Erases the line for good if standard output is about to share its terminal. */
void progress_yield(progress *line);

#endif
