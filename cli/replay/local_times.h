/* SPDX-License-Identifier: MIT */
/* Turns times that have no zone into instants, in the zone of --zone. */
#ifndef REPLAY_LOCAL_TIMES_H
#define REPLAY_LOCAL_TIMES_H

#include "bad_rows.h"

/* Rows of a log may be this far out of order, and its clock has still not been set back. */
#define DISORDER (60 * INT64_C(1000000000))

/* For the beats of one file, from `first` up to `end`. Returns a status. */
int place_local_times(history *past, bad_rows *bad, size_t first, size_t end);

#endif
