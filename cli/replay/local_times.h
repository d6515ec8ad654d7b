/* SPDX-License-Identifier: MIT */
/* Turns times that have no zone into instants, in the zone of --zone. */
#ifndef REPLAY_LOCAL_TIMES_H
#define REPLAY_LOCAL_TIMES_H

#include "bad_rows.h"

/* Rows of a log may be this far out of order, and its clock has still not been set back. */
constexpr int64_t DISORDER = 60'000'000'000;

/*
 * For the beats of one file, from `first` up to `end`. Returns a status. A beat in a repeated hour
 * that it cannot place keeps MARK_NO_ZONE, and `unplaced` is then the first such row of all files.
 */
int place_local_times(history *past, bad_rows *bad, size_t first, size_t end, place *unplaced);

/* Reports such a row, and returns a status. */
int refuse_repeated_hour(place where);

#endif
