/* SPDX-License-Identifier: MIT */
/* Periodic timers: a timer that restarts itself from its own deadline, so that it never drifts. */
#include "front.h"

void lapse_end_period(lapse_queue *queue, lapse_timer *timer)
{
    lapse_periodic *periodic = lapse_container_of(timer, lapse_periodic, timer);
    lapse_tick late = queue->head.now - lapse_deadline(timer);
    if (periodic->period == 0) { /* it was started as a plain timer */
        periodic->callback(queue, periodic, 1);
        return;
    }
    /* Even a full heap has room for the timer that has just left it. */
    lapse_start(queue, timer, periodic->period - late % periodic->period);
    periodic->callback(queue, periodic, saturating_sum(late / periodic->period, 1));
}

void lapse_periodic_init(lapse_periodic *periodic, lapse_periodic_callback *callback)
{
    *periodic = (lapse_periodic){.timer.callback = lapse_end_period, .callback = callback};
}

int lapse_periodic_start(lapse_queue *queue, lapse_periodic *periodic, lapse_tick delay,
                         lapse_tick period)
{
    if (period == 0)
        return LAPSE_EINVAL;
    lapse_tick before = periodic->period;
    periodic->period = period;
    int error = lapse_start(queue, &periodic->timer, delay);
    if (error)
        periodic->period = before;
    return error;
}
