/* SPDX-License-Identifier: MIT */
/*
 * The key of --canary, which the source itself sends often. Each of its beats vouches for the time
 * of the other keys, and that time is deaf unless the canary is alive and has beaten in this run.
 * It has a monitor to itself: its own time needs nobody to vouch, and no limit or --forget applies.
 */
#ifndef CLI_WATCH_CANARY_H
#define CLI_WATCH_CANARY_H

#include <lapse/monitor.h>

#include "text.h"

/* All zeros stands for no canary. */
typedef struct {
    text key;
    lapse_monitor *monitor, *others;
    lapse_tick timeout;     /* as standard error last gave it */
    bool heard, was_heard;  /* since it last went down, and ever in this run */
    lapse_hearing hearing;  /* as the input has it */
    lapse_tick deaf_before; /* the others' deaf time when the latest spell of it began */
} canary;

/* The caller makes `others` deaf, and adds the key to `monitor`. False: see errno. */
bool canary_open(canary *self, text key, lapse_monitor *others, lapse_tick now);

/* Once the key is in `monitor`, and after each change of its timeout: says what a user must know.
 */
void canary_announce(canary *self, lapse_tick timeout);

static inline bool is_canary(const canary *self, text key)
{
    return self->monitor && text_equal(key, self->key);
}

/* In place of a beat in the others' monitor. */
void canary_beat(canary *self, lapse_beat *beat);

/* After the canary's monitor has been polled: tells the others' monitor what kind of time it is. */
void canary_pass_on(canary *self, lapse_hearing hearing, lapse_tick now);

/* The counters of `others`, together with those of the canary's monitor, which may be NULL. */
lapse_monitor_counters counters_with_canary(const lapse_monitor *others,
                                            const lapse_monitor *monitor);

#endif
