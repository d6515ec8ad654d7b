/* SPDX-License-Identifier: MIT */
/* Tells the operator of doubtful time, in two lines for each spell of it. */
#ifndef CLI_WATCH_DOUBT_H
#define CLI_WATCH_DOUBT_H

#include "verdicts.h"

/* Set `judge`, and zero the rest. */
typedef struct {
    verdicts *judge;
    const char *cause;  /* in the latest round, or NULL */
    lapse_tick ended;   /* the spell's latest doubt; 0 between spells */
    lapse_tick counted; /* the judge's doubtful time when the spell began */
} doubt_log;

/* After each round's reading. `cause` is why beats may have been lost, or NULL. */
void doubt_note(doubt_log *self, const char *cause, lapse_tick now);

/* A round has to follow soon after a doubtful one, to find that time is clear again. */
lapse_tick doubt_next(const doubt_log *self);

/* Ends the spell, if there is one. */
void doubt_finish(doubt_log *self);

#endif
