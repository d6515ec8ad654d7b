/* SPDX-License-Identifier: MIT */
/* Without --zone: notices that times with no zone follow a clock change, as UTC does not. */
#ifndef REPLAY_CLOCK_CHANGES_H
#define REPLAY_CLOCK_CHANGES_H

#include "bad_rows.h"

constexpr int64_t FIRST_SUNDAY = 3; /* in days since 1970 */

/* One zone for each common date and hour of clock changes. NULL ends them. */
extern const char *const likely_zones[];

/* zone_select for one of those. Reports a failure, and returns a status. */
int select_likely_zone(const char *zone);

/* For the beats of one file, from `first` up to `end`. Asks for --zone, and returns a status. */
int check_clock_changes(const history *past, const bad_rows *bad, size_t first, size_t end);

#endif
