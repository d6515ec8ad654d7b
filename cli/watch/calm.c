/* SPDX-License-Identifier: MIT */
#include "calm.h"

#include "calendar.h"
#include "clock.h"
#include "report.h"

/* Several turns of a busy scheduler, and half of the 100 ms that a verdict may follow a burst. */
constexpr int64_t CALM_TIME = 50 * MILLISECOND;
constexpr int64_t LONG_WAIT = SECOND; /* a shorter one is an ordinary burst, and is not reported */
/* Longer than a wait for the processor, or steady input would never be calm. */
constexpr int64_t LEAST_ABSENCE = 25 * MILLISECOND;
/* Thousands of HTTP clients take tens of milliseconds to serve. A longer reading was held up. */
constexpr int64_t LONGEST_READING = 100 * MILLISECOND;

void calm_note_sleep(calm_gauge *self, lapse_tick start, lapse_tick end)
{
    lapse_tick now = clock_now();
    if (now < end)
        self->looked += now - start;
}

bool calm_note(calm_gauge *self, const char *cause, bool found, lapse_tick began)
{
    lapse_tick now = clock_now();
    bool was_absent =
        (self->looked && began > self->looked + LEAST_ABSENCE) || now > began + LONGEST_READING;
    self->looked = now;
    if (!cause && found && was_absent)
        cause = "input came while the watcher was held up";
    if (!cause) {
        if (began >= self->calm_at)
            self->calm_at = 0;
        return !self->calm_at;
    }
    if (!self->calm_at)
        self->since = began;
    self->calm_at = now + CALM_TIME;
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
