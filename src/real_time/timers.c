/* SPDX-License-Identifier: MIT */
/* A driver's calls on its timers. */
#include "driver.h"

uint64_t lapse_driver_now(const lapse_driver *driver)
{
    return driver_now(driver);
}

bool lapse_driver_is_monotonic(const lapse_driver *driver)
{
    return driver_is_monotonic(driver);
}

/*
 * The deadline for a delay, in a burst of starts. Reading the clock waits for every earlier load,
 * so the starts' cache misses could not overlap. While the cycle counter shows that the last
 * reading is very recent, and the deadline is the same tick however stale that may be, it needs no
 * new one. A suspension can reset the counter to any value, so the coarse clock must not have moved
 * either.
 */
static inline lapse_tick deadline_after(lapse_driver *driver, uint64_t delay_ns)
{
    uint64_t resolution_ns = driver->options.resolution_ns;
    if (driver->shares_readings && delay_ns / DRIVER_HELD_TICKS >= resolution_ns) {
        uint64_t cycles = cycle_count(), coarse_ns = lapse_system_coarse_clock();
        if (cycles - driver->read_cycles - 1 < DRIVER_RECENT_CYCLES &&
            coarse_ns == driver->read_coarse_ns) {
            uint64_t due_ns = saturating_sum(driver->read_ns, delay_ns);
            lapse_tick deadline = driver_tick_from(driver, due_ns);
            if (deadline == LAPSE_NEVER || deadline * resolution_ns - due_ns >= DRIVER_RECENT_NS)
                return deadline;
        }
        driver->read_cycles = cycles;
        driver->read_coarse_ns = coarse_ns;
    }
    driver->read_ns = driver_now(driver);
    return driver_deadline(driver, driver->read_ns, saturating_sum(driver->read_ns, delay_ns));
}

lapse_tick lapse_driver_delay(const lapse_driver *driver, uint64_t delay_ns)
{
    lapse_tick deadline = driver_tick_from(driver, saturating_sum(driver_now(driver), delay_ns));
    return later(deadline, lapse_now(driver->queue)) - lapse_now(driver->queue);
}

int lapse_driver_start(lapse_driver *driver, lapse_timer *timer, uint64_t delay_ns)
{
    prefetch(timer);
    return driver_schedule(driver, timer, deadline_after(driver, delay_ns), false);
}

int lapse_driver_postpone(lapse_driver *driver, lapse_timer *timer, uint64_t delay_ns)
{
    prefetch(timer);
    return driver_schedule(driver, timer, deadline_after(driver, delay_ns), true);
}

int lapse_driver_start_at(lapse_driver *driver, lapse_timer *timer, uint64_t deadline_ns)
{
    prefetch(timer);
    return driver_schedule(driver, timer, driver_deadline(driver, driver_now(driver), deadline_ns),
                           false);
}

int lapse_driver_start_slack(lapse_driver *driver, lapse_timer *timer, uint64_t delay_ns,
                             uint64_t slack_ns)
{
    return driver_schedule(
        driver, timer, driver_deadline_with_slack(driver, driver_now(driver), delay_ns, slack_ns),
        false);
}

bool lapse_driver_stop(lapse_driver *driver, lapse_timer *timer)
{
    bool was_pending = lapse_stop(driver->queue, timer);
    if (was_pending && !driver->has_alarm && lapse_count(driver->queue) == 0)
        lapse_driver_update(driver);
    return was_pending;
}

uint64_t lapse_driver_deadline(const lapse_driver *driver, const lapse_timer *timer)
{
    return driver_time_of(driver, lapse_deadline(timer));
}

size_t lapse_driver_count(const lapse_driver *driver)
{
    return lapse_count(driver->queue);
}

/* ---- Periodic timers ---- */

static void end_driver_period(lapse_queue *queue, lapse_timer *timer)
{
    lapse_driver_periodic *periodic = lapse_container_of(timer, lapse_driver_periodic, timer);
    lapse_driver *driver = lapse_driver_of(queue);
    uint64_t periods = 1; /* if it was started as a plain timer */
    if (periodic->period_ns) {
        periods =
            driver_end_periods(driver, lapse_now(queue), &periodic->due_ns, periodic->period_ns);
        /* This cannot fail: even a full heap has room for the timer that has just left it. */
        lapse_start_at(queue, timer, driver_tick_from(driver, periodic->due_ns));
    }
    periodic->callback(driver, periodic, periods);
}

void lapse_driver_periodic_init(lapse_driver_periodic *periodic,
                                lapse_driver_periodic_callback *callback)
{
    *periodic = (lapse_driver_periodic){.callback = callback};
    lapse_timer_init(&periodic->timer, end_driver_period);
}

int lapse_driver_start_periodic_at(lapse_driver *driver, lapse_driver_periodic *periodic,
                                   uint64_t first_ns, uint64_t period_ns)
{
    if (period_ns == 0 || !periodic->callback)
        return LAPSE_EINVAL;
    int error = lapse_driver_start_at(driver, &periodic->timer, first_ns);
    if (!error) {
        periodic->due_ns = first_ns;
        periodic->period_ns = period_ns;
    }
    return error;
}

int lapse_driver_start_periodic(lapse_driver *driver, lapse_driver_periodic *periodic,
                                uint64_t delay_ns, uint64_t period_ns)
{
    uint64_t first_ns = saturating_sum(driver_now(driver), delay_ns);
    return lapse_driver_start_periodic_at(driver, periodic, first_ns, period_ns);
}
