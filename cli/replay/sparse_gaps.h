/* SPDX-License-Identifier: MIT */
/*
 * Beats that are hours apart cannot show that a log is in local time, as clock_changes.h needs. Yet
 * the hour that a clock change adds to a gap, or takes from it, may decide a verdict.
 */
#ifndef REPLAY_SPARSE_GAPS_H
#define REPLAY_SPARSE_GAPS_H

#include "history.h"
#include "timeouts.h"

/* For sorted beats, without --zone. Asks for it if a verdict depends on it. Returns a status. */
int check_sparse_gaps(const history *past, const timeout_table *timeouts, uint64_t timeout);

#endif
