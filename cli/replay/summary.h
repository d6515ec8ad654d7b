/* SPDX-License-Identifier: MIT */
#ifndef REPLAY_SUMMARY_H
#define REPLAY_SUMMARY_H

#include "history.h"

typedef struct {
    uint64_t downs, ups;
} outage_totals;

/* Prints a row for each key of a sorted history that had an outage, worst first. Returns a status.
 */
int print_summary(const history *past, bool json, outage_totals *totals);

#endif
