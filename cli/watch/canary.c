/* SPDX-License-Identifier: MIT */
#include "canary.h"

#include "duration.h"
#include "report.h"

bool canary_open(canary *self, text key, lapse_monitor *others, lapse_tick now)
{
    lapse_monitor_options settings = {
        .size = sizeof settings, .timeout = LAPSE_NEVER, .forgive_late = true};
    *self = (canary){.key = key, .monitor = lapse_monitor_new(&settings, now), .others = others};
    if (!self->monitor)
        return false;
    lapse_monitor_set_hearing(self->monitor, LAPSE_TIME_DEAF, now);
    lapse_monitor_vouch(others, now);
    return true;
}

void canary_announce(canary *self, lapse_tick timeout)
{
    if (timeout != self->timeout)
        report("the canary's timeout is %s; send it several times as often",
               duration_format(timeout).string);
    if (!self->timeout && lapse_monitor_count(self->monitor)->down)
        report("the canary is still down, so this run is deaf until it returns");
    self->timeout = timeout;
}

void canary_beat(canary *self, lapse_beat *beat)
{
    lapse_monitor_beat_many(self->monitor, beat, 1);
    lapse_monitor_vouch(self->others, beat->time);
    if (self->heard)
        return;
    self->heard = true;
    lapse_monitor_set_hearing(self->others, self->hearing, beat->time);
    lapse_tick deaf = lapse_monitor_count(self->others)->deaf - self->deaf_before;
    if (self->was_heard)
        report("the canary is back after %s; its timeout is %s, and verdicts wait while it is down",
               duration_format(deaf).string, duration_format(self->timeout).string);
    else
        report("the canary is heard, after %s of deaf time", duration_format(deaf).string);
    self->was_heard = true;
}

void canary_pass_on(canary *self, lapse_hearing hearing, lapse_tick now)
{
    if (self->heard && lapse_monitor_count(self->monitor)->down) {
        self->heard = false;
        self->deaf_before = lapse_monitor_count(self->others)->deaf;
        report("the canary is down, so time is deaf from its last beat until it returns");
    }
    self->hearing = hearing;
    lapse_monitor_set_hearing(self->others, self->heard ? hearing : LAPSE_TIME_DEAF, now);
}

lapse_monitor_counters counters_with_canary(const lapse_monitor *others,
                                            const lapse_monitor *monitor)
{
    lapse_monitor_counters sum = *lapse_monitor_count(others);
    if (monitor) {
        const lapse_monitor_counters *own = lapse_monitor_count(monitor);
        sum.expected += own->expected;
        sum.alive += own->alive;
        sum.down += own->down;
        sum.beats += own->beats;
        sum.downs += own->downs;
        sum.ups += own->ups;
    }
    return sum;
}
