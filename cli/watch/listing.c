/* SPDX-License-Identifier: MIT */
#include "listing.h"

#include "calendar.h"
#include "clock.h"
#include "report.h"

static void print_key(inquiry *asked, const key_report *key)
{
    listing *self = lapse_container_of(asked, listing, asked);
    printer_add(self->output, &(transition){self->time, key->last_beat, key->key, "silent"});
    self->count++;
}

lapse_tick listing_next(const listing *self)
{
    if (!self->running)
        return self->wanted ? 0 : LAPSE_NEVER;
    answer_state state = self->asked.state;
    return state == ANSWER_AWAITED ? LAPSE_NEVER : state == ANSWER_FAILED ? self->retry_at : 0;
}

bool listing_work(listing *self)
{
    if (listing_next(self) == LAPSE_NEVER || listing_next(self) > clock_now())
        return false;
    if (!self->running) {
        *self = (listing){self->judge, self->output, .running = true,
                          .asked = {.tell = print_key, .state = ANSWER_PART}};
        if (self->judge->figures(self->judge).away)
            report("the list of keys that are down waits for the store");
    }
    if (self->asked.state != ANSWER_WHOLE) {
        self->time = clock_to_wall(clock_now());
        self->retry_at = clock_now() + SECOND / 4;
        self->judge->ask(self->judge, &self->asked);
    }
    if (!printer_flush(self->output) || self->asked.state != ANSWER_WHOLE)
        return false;
    verdict_figures figures = self->judge->figures(self->judge);

    report("keys down: %zu of %zu", self->count, keys_in_all(&figures.monitor));

    self->running = false;
    return true;
}
