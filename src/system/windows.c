/* SPDX-License-Identifier: MIT */
/*
 * Windows. The alarm is two waitable timers, which can be moved without waking their sleeper. The
 * clock runs on while the machine is suspended, and a timer that counts a delay does not. A timer
 * for a date does, but follows the wall clock when that is set back. So the first to ring counts.
 */
#include "system.h"

#ifdef _WIN32

#include <errno.h>
#include <process.h>
#include <windows.h>

#include <ntsecapi.h>

constexpr uint64_t WINDOWS_TIME_UNIT = 100;
constexpr DWORD WINDOWS_HIGH_RESOLUTION = 2; /* a flag that older headers lack */
/* The wall clock is read to a tick. A date this much later does not ring before the delay. */
constexpr LONGLONG WINDOWS_WALL_LAG = 16'000'000 / WINDOWS_TIME_UNIT;

static bool windows_succeeded(bool success, int error)
{
    if (!success)
        errno = error;
    return success;
}

uint64_t lapse_system_clock(bool)
{
    LARGE_INTEGER counter, frequency;
    QueryPerformanceCounter(&counter);
    QueryPerformanceFrequency(&frequency);
    uint64_t count = (uint64_t)counter.QuadPart, second = (uint64_t)frequency.QuadPart;
    return count / second * SYSTEM_SECOND + count % second * SYSTEM_SECOND / second;
}

static HANDLE new_timer(DWORD flags)
{
    return CreateWaitableTimerExW(nullptr, nullptr, flags, TIMER_ALL_ACCESS);
}

/* Before Windows 10 1803 there is only the timer that rings on a tick of about 16 ms. */
bool lapse_system_alarm_open(system_alarm *alarm, bool)
{
    HANDLE exact = new_timer(WINDOWS_HIGH_RESOLUTION);
    *alarm = (system_alarm){.fd = -1, .timers = {exact ? exact : new_timer(0), new_timer(0)}};
    if (alarm->timers[0] && alarm->timers[1])
        return true;
    lapse_system_alarm_close(alarm);
    return windows_succeeded(false, ENOMEM);
}

void lapse_system_alarm_close(system_alarm *alarm)
{
    for (size_t i = 0; i < 2; i++)
        if (alarm->timers[i])
            CloseHandle(alarm->timers[i]);
}

/* A negative time is a delay. Setting a timer also takes back a ring that nobody has heard. */
static bool set_timer(HANDLE timer, LONGLONG due)
{
    return SetWaitableTimer(timer, &(LARGE_INTEGER){.QuadPart = due}, 0, nullptr, nullptr, FALSE);
}

bool lapse_system_alarm_set(system_alarm *alarm, uint64_t at)
{
    LONGLONG delay =
        (LONGLONG)(system_delay(lapse_system_clock(false), at) / WINDOWS_TIME_UNIT + 1);
    FILETIME wall;
    GetSystemTimeAsFileTime(&wall);
    LONGLONG date = ((LONGLONG)wall.dwHighDateTime << 32 | wall.dwLowDateTime) + delay;
    return windows_succeeded(set_timer(alarm->timers[0], -delay) &&
                                 set_timer(alarm->timers[1], date + WINDOWS_WALL_LAG),
                             EBADF);
}

void lapse_system_alarm_sleep(system_alarm *alarm, system_lock *lock)
{
    lapse_system_unlock(lock);
    WaitForMultipleObjects(2, alarm->timers, FALSE, INFINITE);
}

bool lapse_system_lock_init(system_lock *lock)
{
    InitializeSRWLock((SRWLOCK *)lock);
    return true;
}

void lapse_system_lock_free(system_lock *)
{
}

void lapse_system_lock(system_lock *lock)
{
    AcquireSRWLockExclusive((SRWLOCK *)lock);
}

bool lapse_system_try_lock(system_lock *lock)
{
    return TryAcquireSRWLockExclusive((SRWLOCK *)lock);
}

void lapse_system_unlock(system_lock *lock)
{
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
}

bool lapse_system_condition_init(system_condition *condition)
{
    InitializeConditionVariable((CONDITION_VARIABLE *)condition);
    return true;
}

void lapse_system_condition_free(system_condition *)
{
}

void lapse_system_wait(system_condition *condition, system_lock *lock)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)lock, INFINITE, 0);
}

void lapse_system_wake_all(system_condition *condition)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

static unsigned __stdcall run_job(void *job)
{
    ((system_job *)job)->run(job);
    return 0;
}

bool lapse_system_spawn(system_job *job)
{
    job->thread = (void *)_beginthreadex(nullptr, 0, run_job, job, 0, nullptr);
    return job->thread != nullptr;
}

void lapse_system_join(system_job *job)
{
    WaitForSingleObject(job->thread, INFINITE);
    CloseHandle(job->thread);
}

void lapse_system_end_thread(void)
{
    _endthreadex(0);
}

bool lapse_system_runs(const system_job *job)
{
    return lapse_system_is_self(GetThreadId(job->thread));
}

void lapse_system_detach(system_job *job)
{
    CloseHandle(job->thread);
}

void lapse_system_name_thread(const char *)
{
}

system_thread_id lapse_system_self(void)
{
    return GetCurrentThreadId();
}

bool lapse_system_is_self(system_thread_id id)
{
    return id == GetCurrentThreadId();
}

bool lapse_system_watch_forks(void)
{
    return true;
}

_Atomic unsigned lapse_system_settled_generation;

unsigned lapse_system_generation(void)
{
    return 0;
}

bool lapse_system_random(unsigned char *bytes, size_t size)
{
    return windows_succeeded(RtlGenRandom(bytes, (ULONG)size), EIO);
}

void lapse_system_use_huge_pages(void *, size_t)
{
}

#endif
