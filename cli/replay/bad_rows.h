/* SPDX-License-Identifier: MIT */
/*
 * Reports bad rows by file and line. Some are found only once all the input is read, so the line
 * of every beat is kept, at no cost where beats are on consecutive lines.
 */
#ifndef REPLAY_BAD_ROWS_H
#define REPLAY_BAD_ROWS_H

#include "history.h"
#include "report.h"

typedef struct {
    const char *file;
    size_t line;
} place;

/* Set `skip`, and zero the rest. */
typedef struct {
    bool skip;
    size_t skipped, dropped;
    struct file_start {
        const char *name;
        size_t beat, jump; /* its first of each */
    } *files;
    size_t file_count, file_capacity;
    /* Pairs of numbers, seven bits to a byte: beats since the last jump, and lines jumped over. */
    unsigned char *jumps;
    size_t size, capacity;
    size_t next_line, last_jump; /* the line that needs no jump; the beat at the last one */
} bad_rows;

/* These two return false if there is no memory. */
bool bad_rows_begin_file(bad_rows *self, const char *name, size_t first_beat);
bool bad_rows_note_jump(bad_rows *self, size_t beat_index, size_t line);

static inline bool bad_rows_note_line(bad_rows *self, size_t beat_index, size_t line)
{
    return line == self->next_line++ || bad_rows_note_jump(self, beat_index, line);
}

/* Takes time in proportion to the input. */
place place_of(const bad_rows *self, size_t beat_index);

/* Each of these skips the row or ends the run, and returns a status. */
int bad_row(bad_rows *self, place where, const char *cause);
int bad_beat(bad_rows *self, history *past, size_t beat_index, const char *cause);

void bad_rows_free(bad_rows *self);

#endif
