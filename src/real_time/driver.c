/* SPDX-License-Identifier: MIT */
/* A driver as a whole: its life, its alarm and its runs. driver.h has the invariants. */
#include "driver.h"

#include <errno.h>
#include <stdlib.h>

#include "../options.h"

constexpr uint64_t MILLISECOND_NS = 1'000'000;
/* Adds 25 microseconds on average: as much as a wake-up takes anyway. */
constexpr uint64_t DRIVER_TICK_NS = 50000;
/* Timers per turn of the loop: enough to dwarf a poll, and about 0.1 ms of the queue's work. */
constexpr size_t DRIVER_BUDGET = 1024;

/* ---- Its life ---- */

static bool read_options(lapse_driver_options *options, const lapse_driver_options *given,
                         bool under_adapter)
{
    /* A size of 0 stands for the members up to `clock_context`, whatever may follow them. */
    constexpr size_t UNSTATED = offsetof(lapse_driver_options, clock_context) + sizeof(void *);
    return (!given ||
            options_read(options, sizeof *options, given, given->size ? given->size : UNSTATED)) &&
           lapse_queue_size(options->kind, 0) != 0 && options->resolution_ns <= INT64_MAX &&
           (!options->count_suspended || (SYSTEM_IS_LINUX && !under_adapter));
}

static lapse_driver *give_up(lapse_driver *driver)
{
    int cause = errno;
    lapse_driver_free(driver);
    errno = cause;
    return nullptr;
}

/* One with no queue. */
static lapse_driver *make_driver(const lapse_driver_options *given, lapse_alarm *loop_alarm,
                                 void *context, bool needs_alarm)
{
    lapse_driver_options options = {};
    if (!read_options(&options, given, loop_alarm != nullptr)) {
        errno = EINVAL;
        return nullptr;
    }
    lapse_driver *driver = malloc(sizeof *driver);
    if (!driver)
        return nullptr;
    *driver = (lapse_driver){.options = options,
                             .loop_alarm = loop_alarm,
                             .loop_context = context,
                             .holds_ticks = loop_alarm && !options.resolution_ns,
                             .alarm_at = LAPSE_NEVER,
                             .runner = lapse_system_self()};
    if (!options.resolution_ns)
        driver->options.resolution_ns = loop_alarm ? MILLISECOND_NS : DRIVER_TICK_NS;
    driver->shares_readings = !options.clock &&
                              driver->options.resolution_ns >= 2 * DRIVER_RECENT_NS &&
                              lapse_system_clock_counts_cycles();
    driver->has_alarm =
        needs_alarm && lapse_system_alarm_open(&driver->alarm, options.count_suspended);
    return driver->has_alarm == needs_alarm ? driver : give_up(driver);
}

lapse_driver *lapse_driver_new(const lapse_driver_options *options)
{
    return lapse_driver_new_with_alarm(options, nullptr, nullptr);
}

lapse_driver *lapse_driver_new_with_alarm(const lapse_driver_options *options, lapse_alarm *alarm,
                                          void *context)
{
    lapse_driver *driver = make_driver(options, alarm, context, SYSTEM_IS_LINUX && !alarm);
    if (!driver)
        return nullptr;
    driver->queue =
        lapse_queue_new(driver->options.kind, driver_present(driver, driver_now(driver)));
    if (!driver->queue)
        return give_up(driver);
    lapse_queue_set_data(driver->queue, driver);
    return driver;
}

lapse_driver *lapse_driver_new_for_thread(const lapse_driver_options *options)
{
    return make_driver(options, nullptr, nullptr, true);
}

void lapse_driver_free(lapse_driver *driver)
{
    if (!driver)
        return;
    if (driver->running) {
        lapse_clear(driver->queue, nullptr);
        driver->freed = true;
        return;
    }
    if (driver->has_alarm)
        lapse_system_alarm_close(&driver->alarm);
    lapse_queue_free(driver->queue);
    free(driver);
}

lapse_driver *lapse_driver_of(const lapse_queue *queue)
{
    return lapse_queue_data(queue);
}

lapse_queue *lapse_driver_queue(const lapse_driver *driver)
{
    return driver->queue;
}

void lapse_driver_set_data(lapse_driver *driver, void *data)
{
    driver->data = data;
}

void *lapse_driver_data(const lapse_driver *driver)
{
    return driver->data;
}

/* ---- The alarm ---- */

int lapse_driver_fd(const lapse_driver *driver)
{
    return driver->has_alarm ? driver->alarm.fd : -1;
}

/* At most a day, so that a timer which never fires still keeps an adapter's loop alive. */
static uint64_t delay_until(const lapse_driver *driver, lapse_tick at)
{
    if (at == LAPSE_NEVER)
        return LAPSE_NEVER;
    uint64_t delay_ns = system_delay(driver_now(driver), driver_time_of(driver, at));
    /* A test's clock may stand still just short of a deadline, which must not spin a thread. */
    bool may_stand_still = driver->options.clock && !driver->loop_alarm;
    return may_stand_still && delay_ns > 0 ? later(delay_ns, MILLISECOND_NS) : delay_ns;
}

int lapse_driver_timeout(const lapse_driver *driver)
{
    uint64_t delay_ns = delay_until(driver, driver->alarm_at);
    return delay_ns == LAPSE_NEVER ? -1 : (int)((delay_ns + MILLISECOND_NS - 1) / MILLISECOND_NS);
}

int lapse_driver_set_alarm(lapse_driver *driver, lapse_tick at)
{
    int error = 0;
    if (driver->loop_alarm) {
        error = driver->loop_alarm(driver->loop_context, delay_until(driver, at));
    } else if (driver->has_alarm) {
        uint64_t at_ns = driver->options.clock
                             ? saturating_sum(lapse_system_clock(driver->options.count_suspended),
                                              delay_until(driver, at))
                             : driver_time_of(driver, at);
        error = lapse_system_alarm_set(&driver->alarm, at_ns) ? 0 : LAPSE_ESYSTEM;
    }
    if (!error)
        driver->alarm_at = at;
    return error;
}

static lapse_tick next_wake_up(lapse_driver *driver)
{
    lapse_tick next = lapse_next(driver->queue);
    return next - (next == LAPSE_NEVER && lapse_count(driver->queue) > 0);
}

int lapse_driver_update(lapse_driver *driver)
{
    driver->starts = 0;
    /* Then an advance is under way, or about to be; unless there is nothing left to advance. */
    if (driver->running || (driver->alarm_at == 0 && lapse_count(driver->queue) > 0))
        return 0;
    lapse_tick next = next_wake_up(driver);
    bool release_loop = !driver->has_alarm && next == LAPSE_NEVER;
    return next < driver->alarm_at || release_loop ? lapse_driver_set_alarm(driver, next) : 0;
}

/* Sets the alarm for the queue's next wake-up, or to ring at once if it has not caught up. */
static int rearm_driver(lapse_driver *driver, bool caught_up)
{
    driver->alarm_at = LAPSE_NEVER; /* so that, after a failure, the next start tries again */
    return lapse_driver_set_alarm(driver, caught_up ? next_wake_up(driver) : 0);
}

/* ---- Runs ---- */

static int end_callbacks(lapse_driver *driver, bool caught_up)
{
    if (--driver->running > 0)
        return 0;
    if (!driver->freed)
        return rearm_driver(driver, caught_up);
    lapse_driver_free(driver);
    return 0;
}

bool lapse_driver_runs_here(const lapse_driver *driver)
{
    return lapse_system_is_self(driver->runner);
}

int lapse_driver_run(lapse_driver *driver)
{
    if (driver->running)
        return 0;
    if (!lapse_driver_runs_here(driver))
        driver->runner = lapse_system_self();
    /* A descriptor never rings early on its own clock, so it is still set. */
    lapse_tick present = driver_present(driver, driver_now(driver));
    if (!driver->loop_alarm && !driver->options.clock && present < driver->alarm_at)
        return lapse_driver_update(driver);
    driver->running++;
    driver->alarm_at = 0;
    return end_callbacks(driver, lapse_advance_some(driver->queue, present, DRIVER_BUDGET));
}

size_t lapse_driver_clear(lapse_driver *driver, lapse_callback *release)
{
    driver->running++;
    size_t released = lapse_clear(driver->queue, release);
    end_callbacks(driver, true);
    return released;
}

void lapse_driver_recover(lapse_driver *driver)
{
    if (!driver->running)
        return;
    lapse_recover(driver->queue);
    end_callbacks(driver, false);
}
