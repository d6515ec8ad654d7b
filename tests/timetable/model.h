/* SPDX-License-Identifier: MIT */
/* Runs a script on a timetable and on a plain array of deadlines, and aborts if they differ. */
#ifndef TESTS_TIMETABLE_MODEL_H
#define TESTS_TIMETABLE_MODEL_H

#include "timetable/gather.h"

/*
 * Any bytes are a script. The timetable has up to `most_ids`. Returns how many ids were taken: none
 * if this processor lacks the variant.
 */
size_t timetable_model_run(gather_variant variant, size_t most_ids, const uint8_t *script,
                           size_t size);

#endif
