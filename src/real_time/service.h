/* SPDX-License-Identifier: MIT */
/*
 * A service: a driver, a lock and a thread. service.c has the thread, and tasks.c the calls.
 *
 * The lock guards the driver and every task. The thread releases it around each callback, from
 * inside the advance: to the queue, what other threads do meanwhile is the callback's doing.
 *
 * A callback may free its task, so `running` is only compared, never followed. The address may be
 * reused before the callback returns; a task's `service`, which lapse_task_init clears and a start
 * sets, tells the new task from the old.
 */
#ifndef LAPSE_REAL_TIME_SERVICE_H
#define LAPSE_REAL_TIME_SERVICE_H

#include "driver.h"
#include "lock.h"

struct lapse_service {
    lapse_driver *driver;
    unsigned generation; /* of the process; read before the lock, which a child may inherit held */
    system_job job;
    char apart[CACHE_LINE_SIZE];

    service_lock lock;
    bool closing;
    const lapse_task *running;

    bool is_awaited; /* a thread waits for the running callback, which then cannot restart */
    bool has_runner; /* the thread is alive, or lapse_service_close is handing tasks back */
    system_thread_id runner;
    lapse_task_callback *release; /* of that lapse_service_close */
    uint64_t awaited_ends;        /* of callbacks */
    uint64_t flushes_asked, flushes_done;
    unsigned waiters; /* on `changed` */
    system_condition changed;
};

static inline bool service_is_ours(const lapse_service *service)
{
    return service->generation == lapse_system_generation();
}

/* Takes the lock. Returns false, without it, in the child of a fork. */
static inline bool service_enter(lapse_service *service)
{
    if (UNLIKELY(!service_is_ours(service)))
        return false;
    lock_enter(&service->lock, &service->job);
    if (LIKELY(!service->running) || !lapse_system_runs(&service->job))
        lock_count_call(&service->lock);
    return true;
}

static inline void service_leave(lapse_service *service)
{
    lock_leave(&service->lock);
}

static inline bool service_is_calling_back(const lapse_service *service)
{
    return service->has_runner && lapse_system_is_self(service->runner);
}

/* Waits on `changed`, once. */
void lapse_service_wait(lapse_service *service);

/* What the timer of a task runs, and that of a periodic task. */
lapse_callback lapse_service_fire, lapse_service_fire_periodic;

#endif
