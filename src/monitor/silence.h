/* SPDX-License-Identifier: MIT */
/*
 * The rule: a key is down once it has been silent for its timeout of clear time in a row, or for
 * twice its timeout of clear and doubtful time in all.
 *
 * Times here are on the `awake` clock, which stands still in deaf time. A beat sets its key's timer
 * for the earliest that the rule allows: one timeout on. When that fires, lapse_silence_deadline
 * says whether doubt has put the verdict off, and if so the timer is set again, at most three
 * times. So doubt costs a beat nothing, and a change of hearing is O(1).
 *
 * While beats wait, a key whose deadline has passed is held: its timer is set for twice the
 * timeout, and is set back when the wait ends.
 *
 * A key's timer and its timeout then tell when its silence began. A key for which they do not, or
 * whose timeout is not among the shared ones, is `detailed`: it has a silence_detail.
 */
#ifndef LAPSE_MONITOR_SILENCE_H
#define LAPSE_MONITOR_SILENCE_H

#include "state.h"

/* The last tick on which the key is not down, if time is clear from now on. */
lapse_tick lapse_silence_deadline(const lapse_monitor *monitor, const key_entry *entry);

/* The same while beats wait, when only twice the timeout puts it down. */
lapse_tick lapse_silence_bound(const lapse_monitor *monitor, const key_entry *entry);

/* Keeps `silence` for the key, and sets its timer. */
void lapse_silence_await(lapse_monitor *monitor, key_entry *entry, silence_detail silence);

/* For a key whose timer has fired before its deadline. */
void lapse_silence_put_off(lapse_monitor *monitor, key_entry *entry, lapse_tick deadline);

/* For a key whose timer has fired after its deadline but before its `bound`, while beats wait. */
void lapse_silence_hold(lapse_monitor *monitor, key_entry *entry, lapse_tick bound);

/* Sets back the timers of up to `most` held keys. */
void lapse_silence_release(lapse_monitor *monitor, size_t most);

/* Starts a silence now. `timeout` is for this one alone; 0 is the key's own. */
void lapse_silence_begin(lapse_monitor *monitor, key_entry *entry, lapse_tick timeout);

/* Changes the key's own timeout, and leaves its timer as it is. 0 is the monitor's. */
void lapse_silence_give_timeout(lapse_monitor *monitor, key_entry *entry, lapse_tick timeout);

/* On the caller's clock. */
static inline lapse_tick caller_time(const lapse_monitor *monitor, lapse_tick awake)
{
    return saturating_sum(awake, monitor->now - monitor->awake);
}

#endif
