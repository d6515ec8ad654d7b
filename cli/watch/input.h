/* SPDX-License-Identifier: MIT */
/* Beats from standard input, in a fixed amount of memory however long a line is. */
#ifndef CLI_WATCH_INPUT_H
#define CLI_WATCH_INPUT_H

#include "intake.h"

typedef enum : uint8_t {
    INPUT_ALL_READ, /* all that was waiting at the call; more may have come since */
    INPUT_WAITING,  /* the end is already there, and what is before it is still to be read */
    INPUT_ENDED,
    INPUT_FAILED /* and reported */
} input_status;

typedef struct {
    bool is_file;
    int safe_fill; /* with more bytes in it, its writer may have had to wait */
    bool skipping; /* the rest of an overlong line */
    size_t held;   /* the start of a line, at the start of the buffer */
    char buffer[4 * MAX_LINE_SIZE];
} line_input;

/* Whether standard input is closed or is /dev/null, as it is for a service. */
bool input_is_absent(void);

/* Starts from all zeros. Returns 0, or reports a failure. */
int input_open(line_input *input);

/* Reads what is waiting, and never blocks. */
input_status input_read(line_input *input, intake *beats);

#endif
