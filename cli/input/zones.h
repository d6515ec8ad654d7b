/* SPDX-License-Identifier: MIT */
/*
 * Time zones. A local time is what a clock on the wall showed, held as if that were UTC. The rules
 * come from the system's database through libc, which has one zone at a time: so has this file.
 */
#ifndef CLI_INPUT_ZONES_H
#define CLI_INPUT_ZONES_H

#include <stdint.h>

#include "text.h"

/* Takes Europe/Berlin, UTC or +05:30 for the zone of the calls below. False if there is none. */
bool zone_select(const char *name);

/* Is it CEST, (CEST), Europe/Paris or the like, whether or not that settles an offset? */
bool is_zone_name(text word);

/* The instants that a local time can be. They differ in an hour that the clocks repeat. */
typedef struct {
    int64_t first, second;
    bool skipped; /* the clocks never showed it */
} instants;

instants zone_instants(int64_t local);

/* Turns a local time that carries a zone's name into UTC. False if the name does not settle it. */
bool zone_apply_name(text name, int64_t *time);

/* If the clocks change on this local day, gives the span of local time that they skip or repeat. */
typedef struct {
    int64_t start, end;
    bool repeats;
} clock_change;

bool zone_change_on(int64_t day, clock_change *change);

#endif
