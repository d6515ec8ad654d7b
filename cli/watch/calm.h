/* SPDX-License-Identifier: MIT */
/*
 * Whether the input is calm. A writer that has found the input full may still hold beats when all
 * that was waiting has been read, and needs a moment to go on. So verdicts wait until nothing has
 * been held back for that moment.
 */
#ifndef CLI_WATCH_CALM_H
#define CLI_WATCH_CALM_H

#include "complaint.h"

/* All zeros is calm. */
typedef struct {
    lapse_tick calm_at; /* if nothing more is held back; 0 while the input is calm */
    lapse_tick since;   /* when the wait began; LAPSE_NEVER once it has been reported */
    complaint long_waits;
} calm_gauge;

/*
 * After the reading of a round that began at `began`. `cause` is why beats may have been held back
 * in it, or NULL. Returns whether the input was calm when the round began, and still is.
 */
bool calm_note(calm_gauge *self, const char *cause, lapse_tick began);

/* When a round has to follow, to find the input calm. */
lapse_tick calm_next(const calm_gauge *self);

#endif
