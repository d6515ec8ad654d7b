/* SPDX-License-Identifier: MIT */
/*
 * How many columns a time takes up. Its core is the fewest that give a date and a clock. Its tail
 * is each further column that most rows fill with an AM/PM, an offset, a zone's name or a year.
 */
#ifndef CLI_INPUT_TIME_COLUMNS_H
#define CLI_INPUT_TIME_COLUMNS_H

#include "sample.h"

/* Fits the core of the time that the layout points to; for `watch`, of any that the rows have. */
void time_core_fit(sample *self);

/* Fits the tail, and moves the key's column past a time that it counted as fewer columns. */
void time_tail_fit(sample *self);

#endif
