/* SPDX-License-Identifier: MIT */
/* Reads a file that people keep by hand, such as that of --expect, which has an item on each line.
 */
#ifndef CLI_LINE_FILE_H
#define CLI_LINE_FILE_H

#include <stdio.h>

#include "text.h"

/* Takes a line that is not empty, without the blanks around it. Returns NULL, or what is wrong. */
typedef const char *line_callback(void *context, text line);

/* Set the first three members, and zero the rest. */
typedef struct {
    const char *path;
    line_callback *take;
    void *context;
    FILE *file;          /* while it is being read */
    size_t lines, taken; /* so far */
} line_file;

typedef enum : uint8_t { LINES_LEFT, LINES_DONE, LINES_FAILED } line_file_status;

/*
 * Reads up to `most` lines, from the start unless the last call left some. A failure is reported,
 * with its file and line.
 */
line_file_status line_file_read(line_file *self, size_t most);

/* Gives up the lines that are left. */
void line_file_close(line_file *self);

#endif
