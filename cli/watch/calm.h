/* SPDX-License-Identifier: MIT */
/*
 * Whether the input is calm. A writer that has found the input full may still hold beats when all
 * that was waiting has been read, and needs a moment to go on. So verdicts wait until nothing has
 * been held back for that moment. Only a pipe says how full it is, so any input that the watcher
 * finds after an absence counts as held back too.
 */
#ifndef CLI_WATCH_CALM_H
#define CLI_WATCH_CALM_H

#include "complaint.h"

/* All zeros is calm. */
typedef struct {
    lapse_tick calm_at; /* if nothing more is held back; 0 while the input is calm */
    lapse_tick since;   /* when the wait began; LAPSE_NEVER once it has been reported */
    lapse_tick looked;  /* the end of the latest reading, plus any sleep that ended early */
    complaint long_waits;
} calm_gauge;

/*
 * After a sleep from `start` that was to last until `end`. If it ended early, the watcher was there
 * to be woken. Otherwise it may have been away for all of it.
 */
void calm_note_sleep(calm_gauge *self, lapse_tick start, lapse_tick end);

/*
 * After the reading of a round that began at `began`. `cause` is why beats may have been held back
 * in it, or NULL. `found` is whether it read from a sender that can be blocked. Returns whether the
 * input was calm when the round began, and still is.
 */
bool calm_note(calm_gauge *self, const char *cause, bool found, lapse_tick began);

/* When a round has to follow, to find the input calm. */
lapse_tick calm_next(const calm_gauge *self);

#endif
