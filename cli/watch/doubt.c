/* SPDX-License-Identifier: MIT */
#include "doubt.h"

#include "calendar.h"
#include "duration.h"
#include "report.h"

constexpr int64_t RECHECK = MILLISECOND;
constexpr int64_t SPELL_GAP = SECOND; /* doubts that are closer together are told as one */

void doubt_note(doubt_log *self, const char *cause, lapse_tick now)
{
    if (cause && !self->began) {
        report("time is doubtful, so a verdict may take twice the timeout: %s", cause);
        self->began = now;
    }
    if (cause || self->cause)
        self->ended = now;
    else if (now >= self->ended + SPELL_GAP)
        doubt_finish(self);
    self->cause = cause;
}

lapse_tick doubt_next(const doubt_log *self)
{
    return self->began ? self->ended + (self->cause ? RECHECK : SPELL_GAP) : LAPSE_NEVER;
}

void doubt_finish(doubt_log *self)
{
    if (self->began)
        report("doubtful time ended, after %s", duration_format(self->ended - self->began).string);
    self->began = 0;
}
