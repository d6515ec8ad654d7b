/* SPDX-License-Identifier: MIT */
/* Gives a year to the dates that have none, such as syslog's, by the order of their rows. */
#ifndef REPLAY_YEARS_H
#define REPLAY_YEARS_H

#include "bad_rows.h"
#include "input/options.h"

/* Sets `first_year` to that of the first such row. Returns a status. */
int give_years(history *past, bad_rows *bad, const input_options *options, int *first_year);

#endif
