/* SPDX-License-Identifier: MIT */
/*
 * A service's lock: the system's mutex, and rules for who waits how.
 *
 * A mutex is not fair: whoever has just released it takes it again before a waiter has woken. So a
 * thread that must not starve *enters ahead*: it holds `gate` while it waits, and later comers stop
 * there. If every waiter did that they would form a convoy, so only these do:
 *
 *  - the service's thread, in its callbacks too;
 *  - a caller during a mass expiry, when that thread would take the mutex batch after batch;
 *  - a caller that has backed off.
 *
 * A caller that collides *backs off* if calls are coming nonstop. One thread can make that
 * many alone, and two would only drag the queue from core to core. So it sleeps, for a bounded
 * time. That also leaves a core free for the service's thread.
 */
#ifndef LAPSE_REAL_TIME_LOCK_H
#define LAPSE_REAL_TIME_LOCK_H

#include "../system/system.h"

/* The rate of calls is judged once in so many, which hides the cost of reading the clock. */
constexpr unsigned LOCK_CALLS_PER_CHECK = 256;

typedef struct {
    system_lock mutex;
    unsigned calls; /* the mutex guards these two */
    uint64_t checked_ns;
    _Atomic uint32_t nonstop_us; /* when calls last came nonstop; it wraps */
    _Atomic bool gate_is_shut;
    _Atomic bool is_mass_expiry;    /* written by whoever runs the callbacks */
    _Atomic unsigned plain_waiters; /* on the mutex, with no turn; a miscount only costs time */
    system_lock gate;
    unsigned backed_off; /* callers that have, and are not yet in; the gate guards it */
} service_lock;

bool lapse_lock_init(service_lock *lock);
void lapse_lock_free(service_lock *lock);

/* For the service's thread: takes the lock after those who are entering ahead already. */
void lapse_lock_enter_ahead(service_lock *lock);

/* Between the batches of a mass expiry: gives the lock up, lets waiters in, and takes it again. */
void lapse_lock_give_way(service_lock *lock);

/* Takes the lock once every caller that has backed off has had it. */
void lapse_lock_enter_last(service_lock *lock);

/* The slow parts of the next two. */
void lapse_lock_wait(service_lock *lock, const system_job *job);
void lapse_lock_check_rate(service_lock *lock);

/* Takes the lock for a caller. `job` is the service's thread. */
static inline void lock_enter(service_lock *lock, const system_job *job)
{
    if (UNLIKELY(lock->gate_is_shut || !lapse_system_try_lock(&lock->mutex)))
        lapse_lock_wait(lock, job);
}

/* With the lock held, for each call that is not a callback's. */
static inline void lock_count_call(service_lock *lock)
{
    if (UNLIKELY(++lock->calls % LOCK_CALLS_PER_CHECK == 0))
        lapse_lock_check_rate(lock);
}

/* Takes the lock for the service's thread, without waiting for anyone if it is free. */
static inline void lock_enter_first(service_lock *lock)
{
    if (!lapse_system_try_lock(&lock->mutex))
        lapse_lock_enter_ahead(lock);
}

static inline void lock_leave(service_lock *lock)
{
    lapse_system_unlock(&lock->mutex);
}

#endif
