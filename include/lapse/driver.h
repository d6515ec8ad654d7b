/* SPDX-License-Identifier: MIT */
/*
 * Timers in real time, on the caller's event loop.
 *
 * A driver ties a queue to the clock and to one alarm: a descriptor to poll on Linux, a timeout for
 * your own poll, or a timer of the loop's own (see adapters/). When the alarm rings, the loop calls
 * lapse_driver_run. It has no lock and no thread: use it from one thread at a time. Like an epoll
 * descriptor, it serves one process: after a fork, one of the two may only free it.
 *
 * A delay counts from the real time of the call and rounds up, so nothing fires early. A delay of
 * 0, or a deadline in the past, fires in the next run. The alarm is set only when the next wake-up
 * moves earlier or has passed.
 */
#ifndef LAPSE_DRIVER_H
#define LAPSE_DRIVER_H

#include <lapse/service.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lapse_driver lapse_driver;
typedef lapse_service_options lapse_driver_options;

/* A driver, with a descriptor on Linux. `options` and failure are as for lapse_service_new. */
LAPSE_API lapse_driver *lapse_driver_new(const lapse_driver_options *options);

/*
 * Frees a driver and closes its descriptor. NULL is fine. From one of its callbacks it is fine too:
 * no further timer fires. A timer that was pending needs lapse_timer_init before it is used again.
 */
LAPSE_API void lapse_driver_free(lapse_driver *driver);

/*
 * The descriptor; -1 under an adapter, and on other systems than Linux. It becomes readable when
 * lapse_driver_run has work, with a new edge each time. Poll it; there is no need to read it, and
 * the driver closes it. Take it out of an epoll set or a ring first, since it can outlive the close
 * there.
 */
LAPSE_API int lapse_driver_fd(const lapse_driver *driver);

/*
 * For a loop that does not poll the descriptor: how many milliseconds it may sleep before
 * lapse_driver_run, rounded up, or -1 for no limit. Ask again before each sleep. O(1).
 */
LAPSE_API int lapse_driver_timeout(const lapse_driver *driver);

/*
 * Fires what is due, up to 1,024 timers, and sets the alarm: to ring at once if more are due, so
 * that I/O gets its turn. Returns 0, or the error in setting the alarm. Calling it early is
 * harmless, and from a callback it does nothing.
 */
LAPSE_API int lapse_driver_run(lapse_driver *driver);

/* lapse_recover, after a callback has left lapse_driver_run or lapse_driver_clear. */
LAPSE_API void lapse_driver_recover(lapse_driver *driver);

/* The driver of the queue that one of its callbacks has received. */
LAPSE_API lapse_driver *lapse_driver_of(const lapse_queue *queue);

/* A pointer of the caller's own, for callbacks to find. It starts as NULL. */
LAPSE_API void lapse_driver_set_data(lapse_driver *driver, void *data);
LAPSE_API void *lapse_driver_data(const lapse_driver *driver);

/* The clock's present time in nanoseconds: CLOCK_MONOTONIC, or the performance counter. */
LAPSE_API uint64_t lapse_driver_now(const lapse_driver *driver);

/* Whether the caller is the thread that last ran the driver, or else made it. Any thread may ask.
 */
LAPSE_API bool lapse_driver_runs_here(const lapse_driver *driver);

/* As lapse_service_is_monotonic. */
LAPSE_API bool lapse_driver_is_monotonic(const lapse_driver *driver);

/* The number of pending timers. */
LAPSE_API size_t lapse_driver_count(const lapse_driver *driver);

/* lapse_clear: stops every timer, and hands each to `release`. An adapter's loop may then end. */
LAPSE_API size_t lapse_driver_clear(lapse_driver *driver, lapse_callback *release);

/* ---- Timers ---- */

/*
 * Starts or restarts `timer`, to fire after `delay_ns`. A deadline past the clock's 292nd year
 * stays pending and never comes. Returns as lapse_start, or the error in setting the alarm
 * (LAPSE_ESYSTEM for a descriptor); after an error the timer is as it was. It costs at most a clock
 * reading more.
 */
LAPSE_API int lapse_driver_start(lapse_driver *driver, lapse_timer *timer, uint64_t delay_ns);

/* lapse_driver_start with a deadline on the clock of lapse_driver_now. */
LAPSE_API int lapse_driver_start_at(lapse_driver *driver, lapse_timer *timer, uint64_t deadline_ns);

/* lapse_driver_start that may fire up to `slack_ns` later, to share a wake-up with other timers. */
LAPSE_API int lapse_driver_start_slack(lapse_driver *driver, lapse_timer *timer, uint64_t delay_ns,
                                       uint64_t slack_ns);

/* A cheaper lapse_driver_start for heartbeats, which loses the order among equal deadlines. */
LAPSE_API int lapse_driver_postpone(lapse_driver *driver, lapse_timer *timer, uint64_t delay_ns);

/*
 * lapse_stop. If this was the earliest timer the alarm still rings once, except that an adapter's
 * is cancelled when no timer is left, so that its loop can end.
 */
LAPSE_API bool lapse_driver_stop(lapse_driver *driver, lapse_timer *timer);

/*
 * The deadline of the latest start, as rounded to a tick; LAPSE_NEVER if it never comes. Another
 * driver on the same clock takes it in lapse_driver_start_at. lapse_pending says if it is pending.
 */
LAPSE_API uint64_t lapse_driver_deadline(const lapse_driver *driver, const lapse_timer *timer);

/* ---- Periodic timers ---- */

typedef struct lapse_driver_periodic lapse_driver_periodic;

/*
 * Runs when a period ends. `periods` is how many have ended since the last call. The timer is
 * already pending for the next; stop it before freeing it.
 */
typedef void lapse_driver_periodic_callback(lapse_driver *driver, lapse_driver_periodic *periodic,
                                            uint64_t periods);

/* Pass `timer` to the calls that stop a timer or ask about it. The other members are private. */
struct lapse_driver_periodic {
    lapse_timer timer;
    uint64_t due_ns, period_ns;
    lapse_driver_periodic_callback *callback;
};

/* Makes `periodic` idle, with `callback` to run when a period ends. */
LAPSE_API void lapse_driver_periodic_init(lapse_driver_periodic *periodic,
                                          lapse_driver_periodic_callback *callback);

/*
 * Starts or restarts `periodic`: it fires after `delay_ns` and then every `period_ns`, and does not
 * drift. Returns as lapse_driver_start, or LAPSE_EINVAL for a period of 0.
 */
LAPSE_API int lapse_driver_start_periodic(lapse_driver *driver, lapse_driver_periodic *periodic,
                                          uint64_t delay_ns, uint64_t period_ns);

/* lapse_driver_start_periodic with a first deadline, as in lapse_service_start_periodic_at. */
LAPSE_API int lapse_driver_start_periodic_at(lapse_driver *driver, lapse_driver_periodic *periodic,
                                             uint64_t first_ns, uint64_t period_ns);

/* ---- The queue itself, to visit or move timers ---- */

/*
 * The queue that callbacks receive. Its tick is the resolution, so its own calls do not take
 * nanoseconds. Do not advance or free it, or set its data.
 */
LAPSE_API lapse_queue *lapse_driver_queue(const lapse_driver *driver);

/*
 * The delay to give the queue for `delay_ns` from now. lapse_now is only the time of the latest
 * run, so a delay worked out in any other way may end early. Do not use it as a period: use
 * lapse_driver_start_periodic.
 */
LAPSE_API lapse_tick lapse_driver_delay(const lapse_driver *driver, uint64_t delay_ns);

/*
 * Brings the alarm up to date. Call it after changing the queue directly, unless from a callback.
 * Returns 0, or the error in setting the alarm. It costs a lapse_next.
 */
LAPSE_API int lapse_driver_update(lapse_driver *driver);

/* ---- Writing an adapter ---- */

/*
 * Has the loop call lapse_driver_run once, about `delay_ns` from now, in place of any earlier
 * request; LAPSE_NEVER cancels, and any other delay is at most a day. The loop must poll for I/O
 * between two runs. Ringing early costs only a wake-up. Returns 0 or a LAPSE_E* error; cancelling
 * cannot fail.
 */
typedef int lapse_alarm(void *context, uint64_t delay_ns);

/*
 * A driver that calls `alarm` and has no descriptor. Otherwise as lapse_driver_new, but
 * `count_suspended` is EINVAL, since the loop's timer would not count it.
 *
 * Its default tick is 1 ms. With that, a delay under 15 ms is not rounded up, but holds back the
 * tick that it falls in. So timers whose deadlines are under 1 ms apart may fire in either order.
 */
LAPSE_API lapse_driver *lapse_driver_new_with_alarm(const lapse_driver_options *options,
                                                    lapse_alarm *alarm, void *context);

#ifdef __cplusplus
}

/* As for the queue, C++ recovers by itself when an exception passes through. */
extern "C++" inline int lapse_driver_run_(lapse_driver *driver)
{
    return lapse_guard_(driver, lapse_driver_recover, [=] { return lapse_driver_run(driver); });
}

extern "C++" inline size_t lapse_driver_clear_(lapse_driver *driver, lapse_callback *release)
{
    return lapse_guard_(driver, lapse_driver_recover,
                        [=] { return lapse_driver_clear(driver, release); });
}

#define lapse_driver_run(...) lapse_driver_run_(__VA_ARGS__)
#define lapse_driver_clear(...) lapse_driver_clear_(__VA_ARGS__)
#endif

#endif
