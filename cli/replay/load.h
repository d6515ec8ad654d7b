/* SPDX-License-Identifier: MIT */
/* Reads the beats of each file into the history, and then settles what their times left open. */
#ifndef REPLAY_LOAD_H
#define REPLAY_LOAD_H

#include <stdio.h>

#include "bad_rows.h"
#include "input/reader.h"
#include "progress.h"

/* Set `bad.skip`, `progress` and `notes`, and zero the rest. */
typedef struct {
    reader reader;
    history past;
    bad_rows bad;
    progress progress;
    FILE *notes;    /* lines for standard error, if the run succeeds; or NULL */
    place unplaced; /* see local_times.h; its file is NULL if there is none */
    int first_year; /* given to dates that have none */
} loader;

/* Each call that returns an int reports its failure, and returns a status. */

int loader_open(loader *into, const input_options *options, uint64_t timeout, size_t max_keys);

/* `file` is the descriptor's name in messages, and must outlast the loader. */
int load(loader *into, int descriptor, const char *file);

/* After the last file: every beat that is left has its instant, but for those of `unplaced`. */
int loader_finish(loader *into);

void loader_close(loader *into);

#endif
