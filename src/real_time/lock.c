/* SPDX-License-Identifier: MIT */
/* Waiting for a service's lock. lock.h has the design. */
#include "lock.h"

enum {
    /* Calls that average less than this apart are nonstop. A contended mutex is about as quick. */
    LOCK_NONSTOP_NS = 250,
    /* They count as that for this long, which bridges a change of thread. */
    LOCK_NONSTOP_LASTS_NS = 1000000,
    /* A thread that takes over begins with up to 40 microseconds of cache misses. */
    LOCK_BACK_OFF_NS = 200000,
    LOCK_LONGEST_BACK_OFF = 8 /* times that */
};

bool lapse_lock_init(service_lock *lock)
{
    if (!lapse_system_lock_init(&lock->mutex))
        return false;
    if (lapse_system_lock_init(&lock->gate))
        return true;
    lapse_system_lock_free(&lock->mutex);
    return false;
}

void lapse_lock_free(service_lock *lock)
{
    lapse_system_lock_free(&lock->gate);
    lapse_system_lock_free(&lock->mutex);
}

void lapse_lock_enter_ahead(service_lock *lock)
{
    lapse_system_lock(&lock->gate);
    lock->gate_is_shut = true;
    lapse_system_lock(&lock->mutex);
    lock->gate_is_shut = false;
    lapse_system_unlock(&lock->gate);
}

void lapse_lock_check_rate(service_lock *lock)
{
    uint64_t now_ns = lapse_system_clock(false);
    if (now_ns - lock->checked_ns < (uint64_t)LOCK_CALLS_PER_CHECK * LOCK_NONSTOP_NS)
        lock->nonstop_until_ns = now_ns + LOCK_NONSTOP_LASTS_NS;
    lock->is_nonstop = now_ns < lock->nonstop_until_ns;
    lock->checked_ns = now_ns;
}

/* The more that are asleep, the longer, so that the lock changes hands no more often. */
static void back_off(service_lock *lock)
{
    lapse_system_nap(LOCK_BACK_OFF_NS * fewer(++lock->backed_off, LOCK_LONGEST_BACK_OFF));
    lock->backed_off--;
}

void lapse_lock_wait(service_lock *lock)
{
    bool backs_off = lock->is_nonstop;
    if (backs_off)
        back_off(lock);
    if (backs_off || lock->is_mass_expiry) {
        lapse_lock_enter_ahead(lock);
        return;
    }
    if (lock->gate_is_shut) {
        lapse_system_lock(&lock->gate);
        lapse_system_unlock(&lock->gate);
    }
    lapse_system_lock(&lock->mutex);
}
