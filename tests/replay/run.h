/* SPDX-License-Identifier: MIT */
/* Runs `lapse replay` and checks how it ends. */
#ifndef TESTS_REPLAY_RUN_H
#define TESTS_REPLAY_RUN_H

#include "support/process.h"
#include "support/test.h"

extern const char lapse[];

#define REPLAY(...) ARGUMENTS(lapse, "replay", __VA_ARGS__)

/* Runs it with a timeout of 5 minutes, and `options` split at each blank that no backslash is
 * before. */
process_result replay_with(const char *options, const char *input);

/* These two check a result, and free it. */

/* It exited 0 with exactly `output`, and `words` are in its messages. */
void expect_output(process_result result, const char *output, const char *words);

/* It exited with `status`, printed nothing, and gave one line of message that holds `words`. */
void expect_refusal(process_result result, int status, const char *words);

#endif
