/* SPDX-License-Identifier: MIT */
/*
 * A driver on a libevent loop (2.1 or later): one event serves a whole queue. Start and stop timers
 * with the calls of <lapse/driver.h>, on the loop's thread. Pending timers keep the loop alive.
 *
 * libevent's clock is cached and by default coarse, so its event may come early. The driver reads
 * the real clock, fires nothing then, and asks again.
 */
#ifndef LAPSE_ADAPTERS_LIBEVENT_H
#define LAPSE_ADAPTERS_LIBEVENT_H

#include <errno.h>
#include <event2/event.h>
#include <event2/event_struct.h>

#include <lapse/driver.h>

/* Pass `driver` to lapse_driver_start and its kin. The other member is private. */
typedef struct lapse_event {
    lapse_driver *driver;
    struct event *event;
} lapse_event;

static inline void lapse_event_on_nothing_(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
}

static inline void lapse_event_on_timeout_(evutil_socket_t fd, short what, void *context)
{
    lapse_event *adapter = (lapse_event *)context;
    /* EVLOOP_ONCE returns only after an event that is not internal. */
    if (adapter->event->ev_evcallback.evcb_flags & EVLIST_INTERNAL)
        event_base_once(event_get_base(adapter->event), fd, EV_TIMEOUT, lapse_event_on_nothing_,
                        NULL, NULL);
    if (lapse_driver_run(adapter->driver) != 0) {
        /* libevent had no memory for the timeout. Try again once it has polled. */
        event_active(adapter->event, what, 0);
        event_base_loopcontinue(event_get_base(adapter->event));
    }
}

static inline int lapse_event_alarm_(void *context, uint64_t delay_ns)
{
    struct event *event = ((lapse_event *)context)->event;
    if (delay_ns == LAPSE_NEVER) {
        event_del(event);
        return 0;
    }
    const uint64_t wait_us = (delay_ns + 999) / 1000;
    struct timeval wait;
    wait.tv_sec = (int)(wait_us / 1000000);
    wait.tv_usec = (int)(wait_us % 1000000);
    event_base_update_cache_time(event_get_base(event));
    return event_add(event, &wait) == 0 ? 0 : LAPSE_ENOMEM;
}

/*
 * Sets up `adapter`, which must not move, on `base`. `options` may be NULL. Returns 0, LAPSE_EINVAL
 * or LAPSE_ENOMEM; after an error there is nothing to close.
 */
static inline int lapse_event_init(lapse_event *adapter, struct event_base *base,
                                   const lapse_driver_options *options)
{
    adapter->driver = lapse_driver_new_with_alarm(options, lapse_event_alarm_, adapter);
    if (!adapter->driver)
        return errno == EINVAL ? LAPSE_EINVAL : LAPSE_ENOMEM;
    adapter->event = evtimer_new(base, lapse_event_on_timeout_, adapter);
    if (adapter->event)
        return 0;
    lapse_driver_free(adapter->driver);
    return LAPSE_ENOMEM;
}

/*
 * Whether pending timers keep the loop alive, as they do at first. They fire while it runs.
 * libevent has no call for this, so it sets the flag by which the loop overlooks its own internal
 * events.
 */
static inline void lapse_event_keep_alive(lapse_event *adapter, bool keep)
{
    struct event *event = adapter->event;
    const int was_pending = event_pending(event, EV_TIMEOUT, NULL);
    event_del(event);
    short *flags = &event->ev_evcallback.evcb_flags;
    *flags = (short)(keep ? *flags & ~EVLIST_INTERNAL : *flags | EVLIST_INTERNAL);
    if (was_pending) /* the run sets the alarm again */
        event_active(event, EV_TIMEOUT, 0);
}

/* Frees the event and the driver, as lapse_driver_free does. Call it before event_base_free. */
static inline void lapse_event_close(lapse_event *adapter)
{
    event_free(adapter->event);
    lapse_driver_free(adapter->driver);
}

#endif
