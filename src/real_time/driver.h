/* SPDX-License-Identifier: MIT */
/*
 * The inside of a driver, for the service, which uses its clock and its alarm.
 *
 * Tick n of the queue begins at n * resolution_ns on the clock. Deadlines round up and the present
 * rounds down, so nothing fires early. No pending deadline is before `alarm_at`, unless an advance
 * is under way; then `alarm_at` is 0, so that no start sets the alarm before the run has ended.
 *
 * With an adapter's tick of 1 ms, rounding up would double a delay of 1 ms. So there a short delay
 * rounds down, and holds its tick back until the exact time.
 */
#ifndef LAPSE_REAL_TIME_DRIVER_H
#define LAPSE_REAL_TIME_DRIVER_H

#include <lapse/driver.h>

#include "../system/system.h"
#include "../ticks.h"

/* Past this many, a tick is a small part of a delay. */
constexpr uint64_t DRIVER_HELD_TICKS = 16;
/*
 * A clock reading this many cycles old is less than this many nanoseconds old. The cycles take
 * 4 microseconds at 1 GHz; the rest allows for a counter that is read ahead of earlier
 * instructions.
 */
constexpr uint64_t DRIVER_RECENT_CYCLES = 4096;
constexpr uint64_t DRIVER_RECENT_NS = 125000;

struct lapse_driver {
    /* Constant, so they may be read without any lock. */
    lapse_queue *queue;
    lapse_driver_options options; /* with the defaults filled in */
    lapse_alarm *loop_alarm;      /* an adapter's; or NULL */
    void *loop_context;
    bool has_alarm;       /* of the system's */
    bool shares_readings; /* a burst of starts may share one reading of the clock */
    bool holds_ticks;
    system_alarm alarm;
    char apart[CACHE_LINE_SIZE];

    /* The latest start's clock reading, and the cycle counter and coarse clock just before it. */
    uint64_t read_ns, read_cycles, read_coarse_ns;
    lapse_tick alarm_at; /* LAPSE_NEVER only if no timer is pending, or setting it failed */
    unsigned starts;     /* since the queue was last asked for its next wake-up */
    unsigned running;    /* calls of lapse_driver_run and lapse_driver_clear that are under way */
    bool freed;          /* by a callback: the call that ran it finishes the job */
    _Atomic system_thread_id runner; /* the one member that other threads may read */
    void *data;
    uint64_t held_until_ns[DRIVER_HELD_TICKS]; /* by tick; an old one holds nothing back */
};

/*
 * A queue that gathers a crowd wants waking ahead of it, to move it in good time. Asking once in so
 * many starts costs next to nothing, and a smaller crowd takes only microseconds to move.
 */
constexpr unsigned DRIVER_STARTS_PER_UPDATE = 256;

/* A driver with no queue, that has an alarm of the system's to sleep on. */
lapse_driver *lapse_driver_new_for_thread(const lapse_driver_options *options);

/* Sets the alarm to `at`. Returns 0 or an error, and then the alarm is as it was. */
int lapse_driver_set_alarm(lapse_driver *driver, lapse_tick at);

static inline uint64_t driver_now(const lapse_driver *driver)
{
    const lapse_driver_options *options = &driver->options;
    return UNLIKELY(options->clock) ? earlier(options->clock(options->clock_context), INT64_MAX)
                                    : lapse_system_clock(options->count_suspended);
}

static inline bool driver_is_monotonic(const lapse_driver *driver)
{
    return SYSTEM_IS_LINUX && !driver->options.clock && !driver->options.count_suspended;
}

/* The first tick that begins no sooner than `due_ns`. Past signed 64 bits, a time never comes. */
static inline lapse_tick driver_tick_from(const lapse_driver *driver, uint64_t due_ns)
{
    uint64_t resolution_ns = driver->options.resolution_ns;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a resolution of 0 has been replaced */
    return due_ns > INT64_MAX ? LAPSE_NEVER : (due_ns + resolution_ns - 1) / resolution_ns;
}

/* When a tick is due, on the clock. */
static inline uint64_t driver_time_of(const lapse_driver *driver, lapse_tick tick)
{
    uint64_t resolution_ns = driver->options.resolution_ns, start_ns;
    if (ckd_mul(&start_ns, tick, resolution_ns) || start_ns > INT64_MAX)
        return LAPSE_NEVER;
    if (!driver->holds_ticks)
        return start_ns;
    uint64_t held_ns = driver->held_until_ns[tick % DRIVER_HELD_TICKS];
    return held_ns - start_ns < resolution_ns ? held_ns : start_ns;
}

/* The latest tick that is due at `now_ns`. */
static inline lapse_tick driver_present(const lapse_driver *driver, uint64_t now_ns)
{
    lapse_tick tick = now_ns / driver->options.resolution_ns;
    return tick - (driver->holds_ticks && now_ns < driver_time_of(driver, tick));
}

/* The tick for a timer that is due at `due_ns`. One that is due already waits for no tick. */
static inline lapse_tick driver_deadline(lapse_driver *driver, uint64_t now_ns, uint64_t due_ns)
{
    lapse_tick tick = driver_tick_from(driver, due_ns);
    uint64_t resolution_ns = driver->options.resolution_ns;
    if (UNLIKELY(due_ns <= now_ns))
        return earlier(tick, driver_present(driver, now_ns));
    if (!driver->holds_ticks || due_ns - now_ns >= (DRIVER_HELD_TICKS - 1) * resolution_ns ||
        due_ns / resolution_ns == now_ns / resolution_ns || tick == LAPSE_NEVER)
        return tick;
    uint64_t *held_ns = &driver->held_until_ns[due_ns / resolution_ns % DRIVER_HELD_TICKS];
    *held_ns = later(*held_ns, due_ns);
    return due_ns / resolution_ns;
}

/* As lapse_start_slack. With no tick to choose in the range, it is the plain deadline. */
static inline lapse_tick driver_deadline_with_slack(lapse_driver *driver, uint64_t now_ns,
                                                    uint64_t delay_ns, uint64_t slack_ns)
{
    uint64_t due_ns = saturating_sum(now_ns, delay_ns);
    lapse_tick first = driver_tick_from(driver, due_ns);
    lapse_tick last =
        earlier(saturating_sum(due_ns, slack_ns), INT64_MAX) / driver->options.resolution_ns;
    last -= driver->holds_ticks && last > 0; /* it may be held until its end */
    return first <= last ? roundest_tick(first, last) : driver_deadline(driver, now_ns, due_ns);
}

/* Moves a periodic timer's `due_ns` past `present`. Returns how many periods have ended. */
static inline uint64_t driver_end_periods(const lapse_driver *driver, lapse_tick present,
                                          uint64_t *due_ns, uint64_t period_ns)
{
    uint64_t now_ns = present * driver->options.resolution_ns;
    uint64_t periods = (later(now_ns, *due_ns) - *due_ns) / period_ns + 1;
    *due_ns = saturating_sum(*due_ns, periods * period_ns);
    return periods;
}

/* Starts or postpones `timer`. The alarm comes first, so that a failure leaves the timer alone. */
static inline int driver_schedule(lapse_driver *driver, lapse_timer *timer, lapse_tick deadline,
                                  bool postpone)
{
    int error = ++driver->starts < DRIVER_STARTS_PER_UPDATE ? 0 : lapse_driver_update(driver);
    if (!error && earlier(deadline, LAPSE_NEVER - 1) < driver->alarm_at)
        error = lapse_driver_set_alarm(driver, earlier(deadline, LAPSE_NEVER - 1));
    if (error)
        return error;
    error = postpone ? lapse_postpone_at(driver->queue, timer, deadline)
                     : lapse_start_at(driver->queue, timer, deadline);
    if (error) /* or the alarm could keep a loop alive for a timer that did not start */
        lapse_driver_update(driver);
    return error;
}

#endif
