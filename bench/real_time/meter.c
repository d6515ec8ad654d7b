/* SPDX-License-Identifier: MIT */
/*
 * Linked into a copy of the example server, to time its calls into lapse: the linker's --wrap sends
 * them here. The server's own callbacks are not counted, and the meter's clock readings mostly are,
 * so the figure errs high. On SIGTERM it writes the nanoseconds to standard output, as the bytes of
 * a uint64_t, and exits.
 */
#include <signal.h>
#include <unistd.h>

#include <lapse/driver.h>

#include "measure.h"

int __real_lapse_driver_start(lapse_driver *driver, lapse_timer *timer, uint64_t delay_ns);
int __real_lapse_driver_postpone(lapse_driver *driver, lapse_timer *timer, uint64_t delay_ns);
bool __real_lapse_driver_stop(lapse_driver *driver, lapse_timer *timer);
int __real_lapse_driver_run(lapse_driver *driver);
void __real_lapse_timer_init(lapse_timer *timer, lapse_callback *callback);

static uint64_t spent_ns, entered_ns;
static lapse_callback *on_silence;

static void enter(void)
{
    entered_ns = measure_clock(CLOCK_MONOTONIC);
}

static int leave(int result)
{
    spent_ns += measure_clock(CLOCK_MONOTONIC) - entered_ns;
    return result;
}

int __wrap_lapse_driver_start(lapse_driver *driver, lapse_timer *timer, uint64_t delay_ns)
{
    enter();
    return leave(__real_lapse_driver_start(driver, timer, delay_ns));
}

int __wrap_lapse_driver_postpone(lapse_driver *driver, lapse_timer *timer, uint64_t delay_ns)
{
    enter();
    return leave(__real_lapse_driver_postpone(driver, timer, delay_ns));
}

bool __wrap_lapse_driver_stop(lapse_driver *driver, lapse_timer *timer)
{
    enter();
    return leave(__real_lapse_driver_stop(driver, timer));
}

int __wrap_lapse_driver_run(lapse_driver *driver)
{
    enter();
    return leave(__real_lapse_driver_run(driver));
}

static void call_unmetered(lapse_queue *queue, lapse_timer *timer)
{
    leave(0);
    on_silence(queue, timer);
    enter();
}

static void finish(int)
{
    _exit(write(STDOUT_FILENO, &spent_ns, sizeof spent_ns) != sizeof spent_ns);
}

/* The server's first timer is its listener's. Every later one is a connection's. */
void __wrap_lapse_timer_init(lapse_timer *timer, lapse_callback *callback)
{
    static bool begun;
    if (begun)
        on_silence = callback;
    else
        sigaction(SIGTERM, &(struct sigaction){.sa_handler = finish}, nullptr);
    __real_lapse_timer_init(timer, begun ? call_unmetered : callback);
    begun = true;
}
