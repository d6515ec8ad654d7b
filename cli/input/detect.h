/* SPDX-License-Identifier: MIT */
/*
 * Finds the layout of an input from its first rows. Every separator is tried, with columns and
 * with name=value fields. The rows rule readings out; those that are left must agree, or else the
 * user is asked.
 */
#ifndef CLI_INPUT_DETECT_H
#define CLI_INPUT_DETECT_H

#include "sample.h"

typedef enum : uint8_t {
    DETECTED,
    NOT_DETECTED, /* no row has the names yet; the sample's question lists those that it has */
    AMBIGUOUS     /* the sample's question says which option settles it */
} detection;

/* Looks at the first `lines` lines of `head`, and leaves the reading that it chose in `chosen`. */
detection detect_layout(const input_options *options, rows head, size_t lines, sample *chosen);

/* How many of its rows are beats. */
size_t count_beats(sample *self);

/* Finds a line, before `end_line`, to which both give a beat, and not the same. 0 if none. */
size_t first_disagreement(sample *one, sample *other, size_t end_line, question *open);

#endif
