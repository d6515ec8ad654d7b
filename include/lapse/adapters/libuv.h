/* SPDX-License-Identifier: MIT */
/*
 * A driver on a libuv loop: one uv_timer_t serves a whole queue. Start and stop timers with the
 * calls of <lapse/driver.h>, on the loop's thread. Pending timers keep the loop alive.
 *
 * The native timer only hands over to an idle handle, which libuv runs once per turn of the loop.
 * libuv 1.44 reruns a timer that is due again before it polls, so firing from there could starve
 * I/O.
 */
#ifndef LAPSE_ADAPTERS_LIBUV_H
#define LAPSE_ADAPTERS_LIBUV_H

#include <errno.h>
#include <uv.h>

#include <lapse/driver.h>

typedef struct lapse_uv lapse_uv;
typedef void lapse_uv_close_callback(lapse_uv *adapter);

/* Pass `driver` to lapse_driver_start and its kin. The other members are private. */
struct lapse_uv {
    lapse_driver *driver;
    uv_timer_t timer;
    uv_idle_t idle;
    int open_handles;
    lapse_uv_close_callback *closed;
};

static inline void lapse_uv_on_idle_(uv_idle_t *idle)
{
    uv_idle_stop(idle);
    lapse_driver_run(lapse_container_of(idle, lapse_uv, idle)->driver);
    uv_update_time(idle->loop); /* or the loop oversleeps by the time that the callbacks took */
}

static inline void lapse_uv_on_timer_(uv_timer_t *timer)
{
    uv_idle_start(&lapse_container_of(timer, lapse_uv, timer)->idle, lapse_uv_on_idle_);
}

/* libuv's timer calls fail only for a closing handle or a null callback. */
static inline int lapse_uv_alarm_(void *context, uint64_t delay_ns)
{
    uv_timer_t *timer = &((lapse_uv *)context)->timer;
    uv_timer_stop(timer);
    uv_idle_stop(&((lapse_uv *)context)->idle);
    if (delay_ns == 0) /* since 1.45 a turn ends with its timers, so the hand-over would take two */
        lapse_uv_on_timer_(timer);
    if (delay_ns == 0 || delay_ns == LAPSE_NEVER)
        return 0;
    /*
     * libuv counts whole milliseconds from the loop's time, which may be stale, and then sleeps
     * that many from a later moment. The 10 us allow for that; without them 1 ms could become 2.
     */
    uint64_t stale_ms = uv_hrtime() / 1000000 - uv_now(timer->loop);
    uint64_t wait_ms = delay_ns > 10000 ? (delay_ns + 990000) / 1000000 : 1;
    uv_timer_start(timer, lapse_uv_on_timer_, stale_ms + wait_ms, 0);
    return 0;
}

static inline void lapse_uv_on_closed_(uv_handle_t *handle)
{
    lapse_uv *adapter = handle->type == UV_TIMER ? lapse_container_of(handle, lapse_uv, timer)
                                                 : lapse_container_of(handle, lapse_uv, idle);
    if (--adapter->open_handles == 0 && adapter->closed)
        adapter->closed(adapter);
}

/*
 * Sets up `adapter`, which must not move, on `loop`. `options` may be NULL. Returns 0, LAPSE_EINVAL
 * or LAPSE_ENOMEM; after an error there is nothing to close.
 */
static inline int lapse_uv_init(lapse_uv *adapter, uv_loop_t *loop,
                                const lapse_driver_options *options)
{
    adapter->driver = lapse_driver_new_with_alarm(options, lapse_uv_alarm_, adapter);
    if (!adapter->driver)
        return errno == EINVAL ? LAPSE_EINVAL : LAPSE_ENOMEM;
    uv_timer_init(loop, &adapter->timer);
    uv_idle_init(loop, &adapter->idle);
    adapter->timer.data = adapter->idle.data = NULL; /* libuv leaves it, and uv_walk shows it */
    adapter->open_handles = 2;
    return 0;
}

/* Whether pending timers keep the loop alive, as they do at first. They fire while it runs. */
static inline void lapse_uv_keep_alive(lapse_uv *adapter, bool keep)
{
    (keep ? uv_ref : uv_unref)((uv_handle_t *)&adapter->timer);
    (keep ? uv_ref : uv_unref)((uv_handle_t *)&adapter->idle);
}

/*
 * Frees the driver at once, as lapse_driver_free does, and closes the handles. As with uv_close,
 * `adapter` must stay in place until the loop calls `closed`, which may be NULL. Call it before a
 * uv_walk that closes whatever is not closing.
 */
static inline void lapse_uv_close(lapse_uv *adapter, lapse_uv_close_callback *closed)
{
    lapse_driver_free(adapter->driver);
    adapter->driver = NULL;
    adapter->closed = closed;
    uv_close((uv_handle_t *)&adapter->timer, lapse_uv_on_closed_);
    uv_close((uv_handle_t *)&adapter->idle, lapse_uv_on_closed_);
}

#endif
