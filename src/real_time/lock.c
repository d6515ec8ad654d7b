/* SPDX-License-Identifier: MIT */
/* Waiting for a service's lock. lock.h has the design. */
#include "lock.h"

/* Calls that average less than this apart are nonstop. A contended mutex is about as quick. */
constexpr uint64_t LOCK_NONSTOP_NS = 250;
/* They count as that for this long, which bridges a change of thread. */
constexpr uint32_t LOCK_NONSTOP_LASTS_US = 1000;
constexpr uint64_t LOCK_WAKE_NS = 20000;
/* A thread that takes over on a distant core begins with a long run of cache misses. */
constexpr uint64_t LOCK_BACK_OFF_NS = 400000;
constexpr uint64_t LOCK_LONGEST_BACK_OFF = 8; /* times that */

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

/* With the gate held, which it gives up. */
static void enter_through_gate(service_lock *lock)
{
    lock->gate_is_shut = true;
    lapse_system_lock(&lock->mutex);
    lock->gate_is_shut = false;
    lapse_system_unlock(&lock->gate);
}

/* The gate is not fair either, so callers get no more turns until this thread has it. */
void lapse_lock_enter_ahead(service_lock *lock)
{
    bool is_mass_expiry = lock->is_mass_expiry;
    lock->is_mass_expiry = false;
    lapse_system_lock(&lock->gate);
    lock->is_mass_expiry = is_mass_expiry;
    enter_through_gate(lock);
}

/* Those who began to wait before the mass expiry have no turn, and need time to wake. */
void lapse_lock_give_way(service_lock *lock)
{
    lock_leave(lock);
    if (lock->plain_waiters > 0)
        lapse_system_nap(LOCK_WAKE_NS);
    lapse_lock_enter_ahead(lock);
}

void lapse_lock_enter_last(service_lock *lock)
{
    lapse_system_lock(&lock->gate);
    while (lock->backed_off > 0) {
        lapse_system_unlock(&lock->gate);
        lapse_system_nap(LOCK_BACK_OFF_NS);
        lapse_system_lock(&lock->gate);
    }
    enter_through_gate(lock);
}

static uint32_t in_microseconds(uint64_t time_ns)
{
    return (uint32_t)(time_ns / 1000);
}

void lapse_lock_check_rate(service_lock *lock)
{
    uint64_t now_ns = lapse_system_clock(false);
    if (now_ns - lock->checked_ns < (uint64_t)LOCK_CALLS_PER_CHECK * LOCK_NONSTOP_NS)
        lock->nonstop_us = in_microseconds(now_ns);
    lock->checked_ns = now_ns;
}

static bool is_nonstop(const service_lock *lock)
{
    uint32_t nonstop_us = lock->nonstop_us;
    return in_microseconds(lapse_system_clock(false)) - nonstop_us < LOCK_NONSTOP_LASTS_US;
}

/* The more that are asleep, the longer, so that the lock changes hands no more often. */
static void back_off_and_enter(service_lock *lock)
{
    lapse_system_lock(&lock->gate);
    uint64_t sleepers = ++lock->backed_off;
    lapse_system_unlock(&lock->gate);
    lapse_system_nap(LOCK_BACK_OFF_NS * earlier(sleepers, LOCK_LONGEST_BACK_OFF));
    lapse_system_lock(&lock->gate);
    lock->backed_off--;
    enter_through_gate(lock);
}

static void enter_in_turn(service_lock *lock)
{
    if (lock->gate_is_shut || lock->is_mass_expiry) {
        lapse_system_lock(&lock->gate);
        if (lock->is_mass_expiry) {
            enter_through_gate(lock);
            return;
        }
        lapse_system_unlock(&lock->gate);
    }
    lock->plain_waiters++;
    lapse_system_lock(&lock->mutex);
    lock->plain_waiters--;
}

void lapse_lock_wait(service_lock *lock, const system_job *job)
{
    if (lapse_system_runs(job))
        lapse_lock_enter_ahead(lock);
    else if (SYSTEM_CAN_NAP && is_nonstop(lock))
        back_off_and_enter(lock);
    else
        enter_in_turn(lock);
}
