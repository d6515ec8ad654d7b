/* SPDX-License-Identifier: MIT */
/*
 * A file that is read again after an edit, a slice of lines to a round. The edit must have rested
 * first, so that a file that is half written is not taken for the whole.
 */
#ifndef CLI_WATCH_CHANGING_FILE_H
#define CLI_WATCH_CHANGING_FILE_H

#include <sys/stat.h>

#include <lapse/lapse.h>

#include "line_file.h"

/* Set `lines` as line_file.h says, and zero the rest. */
typedef struct {
    line_file lines;
    bool followed;    /* it is a regular file, and not a pipe */
    struct stat seen; /* all zeros while it is missing */
    lapse_tick next_look;
    lapse_tick read_at; /* when the edit that was seen will have rested; 0 if there is none */
} changing_file;

typedef enum : uint8_t {
    FILE_NO_NEWS,  /* though some lines may have been handed over */
    FILE_REPLACED, /* the lines since the last news are all of its new content */
    FILE_DISCARDED /* those lines are not to be used */
} file_news;

/* Reads all of it, for the first time. Returns 0, or reports a failure. */
int changing_file_open(changing_file *self);

/* Looks at the file or reads on, if it is time to. Reports what comes of an edit. */
file_news changing_file_work(changing_file *self, lapse_tick now);

lapse_tick changing_file_next(const changing_file *self);

#endif
