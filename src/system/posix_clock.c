/* SPDX-License-Identifier: MIT */
/* The clock of plain POSIX. The alarm is a condition variable. */
#include "posix.h"

#if !SYSTEM_IS_LINUX && !defined(_WIN32)

uint64_t lapse_system_clock(bool)
{
#ifdef __APPLE__ /* whose CLOCK_MONOTONIC runs on through a suspension, while its waits do not */
    return posix_clock(CLOCK_UPTIME_RAW);
#else
    return posix_clock(CLOCK_MONOTONIC);
#endif
}

bool lapse_system_alarm_open(system_alarm *alarm, bool)
{
    *alarm = (system_alarm){.fd = -1, .at = LAPSE_NEVER, .generation = lapse_system_generation()};
    pthread_condattr_t attributes;
    if (!posix_succeeded(pthread_condattr_init(&attributes)))
        return false;
    int error = 0;
#ifndef __APPLE__
    error = pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    error = error ? error : pthread_cond_init(&alarm->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    return posix_succeeded(error);
}

/* In a child, destroying it would wait for the parent's sleeper. */
void lapse_system_alarm_close(system_alarm *alarm)
{
    if (alarm->generation == lapse_system_generation())
        pthread_cond_destroy(&alarm->changed);
}

bool lapse_system_alarm_set(system_alarm *alarm, uint64_t at)
{
    alarm->at = at;
    pthread_cond_signal(&alarm->changed);
    return true;
}

void lapse_system_alarm_sleep(system_alarm *alarm, system_lock *lock)
{
    for (uint64_t now; (now = lapse_system_clock(false)) < alarm->at;) {
        uint64_t delay = system_delay(now, alarm->at);
#ifdef __APPLE__ /* whose condition variables know only the wall clock */
        struct timespec time = posix_timespec(delay);
        pthread_cond_timedwait_relative_np(&alarm->changed, lock, &time);
#else
        struct timespec time = posix_timespec(now + delay);
        pthread_cond_timedwait(&alarm->changed, lock, &time);
#endif
    }
    lapse_system_unlock(lock);
}

#endif
