/* SPDX-License-Identifier: MIT */
/*
 * The reader on a stream. It cannot look ahead, so it detects the layout from the lines that have
 * arrived, and again as more do. A few beats settle it. Until then a line can end the watch with a
 * question; after that, a line can only be bad.
 */
#ifndef CLI_INPUT_LIVE_H
#define CLI_INPUT_LIVE_H

#include "reader.h"

constexpr size_t LIVE_LINE_MAX = 65536; /* without its newline */

typedef struct {
    reader reader;
    bool settled, has_layout;
    bool following; /* the head starts at a later header */
    uint64_t lines; /* that have been read */
    uint64_t beats;
    uint64_t bad_lines;
    size_t head_line, head_size, head_lines;
    sample chosen;
    char head[2 * LIVE_LINE_MAX]; /* the lines so far, from `head_line` */
} live_reader;

/* Reports a failure, and returns an exit status. */
int live_open(live_reader *self, const input_options *options);

/* Shows it whole lines that are about to be read. False after reporting a question. */
bool live_look_ahead(live_reader *self, text lines);

/* Reads the next line. `ahead` is that line and those that wait behind it. Never LINE_HEADER. */
line_kind live_read(live_reader *self, text line, text ahead, line_fields *beat);

/* At the end of the input: reports if there were lines, and none could be read. An exit status. */
int live_finish(live_reader *self);

#endif
