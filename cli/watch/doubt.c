/* SPDX-License-Identifier: MIT */
#include "doubt.h"

#include "calendar.h"
#include "clock.h"
#include "duration.h"
#include "report.h"

constexpr int64_t RECHECK = MILLISECOND;
constexpr int64_t SPELL_GAP = SECOND; /* doubts that are closer together are told as one */

/* The judge's own count, which the metrics give too. */
static lapse_tick doubtful_time(const doubt_log *self)
{
    return self->judge->figures(self->judge).monitor.doubtful;
}

void doubt_note(doubt_log *self, const char *cause, lapse_tick now)
{
    if (cause && !self->ended) {
        report("time is doubtful, so a verdict may take twice the timeout: %s", cause);
        self->counted = doubtful_time(self);
    }
    if (cause || self->cause)
        self->ended = now;
    else if (now >= self->ended + SPELL_GAP)
        doubt_finish(self);
    self->cause = cause;
}

lapse_tick doubt_next(const doubt_log *self)
{
    return self->ended ? self->ended + (self->cause ? RECHECK : SPELL_GAP) : LAPSE_NEVER;
}

void doubt_finish(doubt_log *self)
{
    if (self->ended) {
        lapse_tick total = doubtful_time(self);
        report("doubtful time ended; there was %s of it",
               duration_format(total - sooner(total, self->counted)).string);
    }
    self->ended = 0;
}
