/* SPDX-License-Identifier: MIT */
#include "calm.h"

#include "calendar.h"
#include "clock.h"
#include "report.h"

/* Several turns of a busy scheduler, and half of the 100 ms that a verdict may follow a burst. */
constexpr int64_t CALM_TIME = 50 * MILLISECOND;
constexpr int64_t LONG_WAIT = SECOND; /* a shorter one is an ordinary burst, and is not reported */

bool calm_note(calm_gauge *self, const char *cause, lapse_tick began)
{
    if (!cause) {
        if (began >= self->calm_at)
            self->calm_at = 0;
        return !self->calm_at;
    }
    if (!self->calm_at)
        self->since = began;
    self->calm_at = clock_now() + CALM_TIME;
    if (self->since <= began - LONG_WAIT) {
        self->since = LAPSE_NEVER;
        if (complaint_due(&self->long_waits, began))
            report("verdicts wait for the input to calm, for up to twice the timeout: %s", cause);
    }
    return false;
}

lapse_tick calm_next(const calm_gauge *self)
{
    return self->calm_at ? self->calm_at : LAPSE_NEVER;
}
