/* SPDX-License-Identifier: MIT */
/* The subjects whose timers are in the caller's objects. */
#include <event2/event.h>
#include <event2/event_struct.h>
#include <event2/thread.h>

#include "subject.h"

/* ---- The service ---- */

static lapse_service *tested;
static struct object {
    alignas(64) lapse_task task;
} *objects;

static void task_fired(lapse_service *, lapse_task *)
{
    measure_fail("a task fired early");
}

static void open_service(size_t timers)
{
    tested = new_service();
    objects = aligned_alloc(alignof(struct object), timers * sizeof *objects);
    require(objects, "no memory");
    for (size_t i = 0; i < timers; i++)
        lapse_task_init(&objects[i].task, task_fired);
}

static inline bool start_task(size_t timer, uint64_t now, uint64_t delay)
{
    return lapse_service_start_at(tested, &objects[timer].task, now + delay) == 0;
}

static inline bool start_task_after(size_t timer, uint64_t, uint64_t delay)
{
    return lapse_service_start(tested, &objects[timer].task, delay) == 0;
}

static inline bool extend_task(size_t timer, uint64_t now, uint64_t delay)
{
    return lapse_service_extend(tested, &objects[timer].task, now + delay);
}

static inline bool postpone_task(size_t timer, uint64_t, uint64_t delay)
{
    return lapse_service_postpone(tested, &objects[timer].task, delay) == 0;
}

static inline bool stop_task(size_t timer)
{
    return lapse_service_stop(tested, &objects[timer].task) == LAPSE_STOPPED;
}

static void *call_service(void *self)
{
    return call_nonstop(self, start_task, extend_task, stop_task);
}

static void *call_service_with_clock(void *self)
{
    return call_nonstop(self, start_task_after, postpone_task, stop_task);
}

static void close_service(void)
{
    lapse_service_free(tested);
    free(objects);
}

const subject service = {"service", open_service, start_task, call_service, close_service};
const subject service_with_clock = {"service+clock", open_service, start_task,
                                    call_service_with_clock, close_service};

/* ---- libevent, with its locks and its coarse clock ---- */

static struct event_base *base;
static struct event *events;
static pthread_t dispatcher;

static void event_fired(evutil_socket_t, short, void *)
{
    measure_fail("an event fired early");
}

static void *dispatch(void *)
{
    event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY);
    return nullptr;
}

static void open_events(size_t timers)
{
    require(evthread_use_pthreads() == 0 && (base = event_base_new()), "cannot make an event base");
    events = measure_alloc(timers, sizeof *events);
    for (size_t i = 0; i < timers; i++)
        evtimer_assign(&events[i], base, event_fired, nullptr);
    dispatcher = spawn(dispatch, nullptr);
}

static inline bool add_event(size_t timer, uint64_t, uint64_t delay)
{
    struct timeval wait = {(time_t)(delay / SECOND), (long)(delay % SECOND / MICROSECOND)};
    return event_add(&events[timer], &wait) == 0;
}

static inline bool delete_event(size_t timer)
{
    return event_del_noblock(&events[timer]) == 0;
}

static void *call_events(void *self)
{
    return call_nonstop(self, add_event, add_event, delete_event);
}

static void close_events(void)
{
    event_base_loopexit(base, nullptr);
    pthread_join(dispatcher, nullptr);
    event_base_free(base);
    free(events);
}

const subject libevent = {"libevent", open_events, add_event, call_events, close_events};
