/* SPDX-License-Identifier: MIT */
/* Times so far from the others that a clock was wrong. One would invent an outage for every key. */
#ifndef REPLAY_OUTLIERS_H
#define REPLAY_OUTLIERS_H

#include "bad_rows.h"

/* Takes their rows for bad ones. Returns a status. */
int drop_outliers(history *past, bad_rows *bad, int64_t now);

#endif
