/* SPDX-License-Identifier: MIT */
/* Feeds lines to the reader as `lapse watch` does, with a choice of how many arrive together. */
#ifndef TESTS_INPUT_STREAM_H
#define TESTS_INPUT_STREAM_H

#include "input/live.h"

/*
 * Returns, for the caller to free, a line for each of the input's: its key, "-" for nothing or "!"
 * for a bad one. If the reader asked a question, the last is "?".
 */
char *stream_keys(const input_options *options, text input, size_t lines_at_once);

#endif
