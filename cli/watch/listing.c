/* SPDX-License-Identifier: MIT */
#include "listing.h"

#include "clock.h"
#include "report.h"

static void print_key(inquiry *asked, const key_report *key)
{
    listing *self = lapse_container_of(asked, listing, asked);
    printer_add(self->output, &(transition){self->time, key->last_beat, key->key, "silent"});
    self->count++;
}

bool listing_is_due(const listing *self)
{
    return self->running ? self->asked.state != ANSWER_AWAITED : self->wanted;
}

bool listing_work(listing *self)
{
    if (!listing_is_due(self))
        return false;
    if (!self->running)
        *self = (listing){self->judge, self->output, .running = true,
                          .asked = {.tell = print_key, .state = ANSWER_PART}};
    if (self->asked.state == ANSWER_PART) {
        self->time = clock_to_wall(clock_now());
        self->judge->ask(self->judge, &self->asked);
    }
    if (!printer_flush(self->output) || self->asked.state != ANSWER_WHOLE)
        return false;
    verdict_figures figures = self->judge->figures(self->judge);
    if (keys_in_all(&figures.monitor) >= self->count)
        report("keys down: %zu of %zu", self->count, keys_in_all(&figures.monitor));
    else
        report("keys down: %zu", self->count);
    self->running = false;
    return true;
}
