/* SPDX-License-Identifier: MIT */
#include "refusals.h"

#include <inttypes.h>
#include <stdio.h>

#include "report.h"

const char *refusals_explain(refusals *self, int error)
{
    const lapse_monitor_counters *keys = self->counters;
    if (error >= 0)
        return nullptr;
    if (error == LAPSE_EFULL)
        snprintf(self->reason, sizeof self->reason, "the limit of %zu keys (--max-keys) is reached",
                 self->max_keys);
    else if (keys)
        snprintf(self->reason, sizeof self->reason, "%s at %zu keys", lapse_strerror(error),
                 keys->expected + keys->alive + keys->down);
    else
        return lapse_strerror(error);
    return self->reason;
}

void refusals_report(refusals *self, const lapse_beat *beats, size_t count)
{
    for (const lapse_beat *beat = beats; beat < beats + count; beat++) {
        if (beat->result < 0 && complaint_due(&self->beats, beat->time))
            report("beat of %s refused: %s", quote((text){beat->key, beat->size}).string,
                   refusals_explain(self, beat->result));
    }
}

void refusals_total(const refusals *self)
{
    if (self->beats.count)
        report("beats refused: %" PRIu64, self->beats.count);
}
