/* SPDX-License-Identifier: MIT */
/*
 * Beats that are hours apart show little of a clock change. So here the verdicts decide: a time
 * that may be an hour out is refused only if that hour could matter. The beats must be sorted,
 * and the history's monitor must have each key's timeout.
 */
#ifndef REPLAY_SPARSE_GAPS_H
#define REPLAY_SPARSE_GAPS_H

#include "history.h"

/* Without --zone: asks for it if a clock change would turn a verdict. Returns a status. */
int check_sparse_gaps(const history *past);

/* With --zone: whether each beat that still has MARK_NO_ZONE could as well be an hour later. */
bool unplaced_beats_are_harmless(const history *past);

#endif
