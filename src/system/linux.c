/* SPDX-License-Identifier: MIT */
/* Linux's clocks. The alarm is a timerfd, which can be moved without waking its sleeper. */
#include "posix.h"

#if SYSTEM_IS_LINUX

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

static clockid_t linux_clock(bool counts_suspension)
{
    return counts_suspension ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;
}

uint64_t lapse_system_clock(bool counts_suspension)
{
    return posix_clock(linux_clock(counts_suspension));
}

/* Unless the kernel's own clock is the counter, that may halt, change speed or differ by core. */
bool lapse_system_clock_counts_cycles(void)
{
    int cancel = posix_forbid_cancel();
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
    char name[sizeof "tsc\n"];
    bool counts = file && fgets(name, sizeof name, file) && strcmp(name, "tsc\n") == 0;
    if (file)
        fclose(file);
    posix_allow_cancel(cancel);
    return counts;
}

uint64_t lapse_system_coarse_clock(void)
{
    return posix_clock(CLOCK_MONOTONIC_COARSE);
}

bool lapse_system_alarm_open(system_alarm *alarm, bool counts_suspension)
{
    alarm->fd = timerfd_create(linux_clock(counts_suspension), TFD_NONBLOCK | TFD_CLOEXEC);
    alarm->blocks = false;
    return alarm->fd >= 0;
}

void lapse_system_alarm_close(system_alarm *alarm)
{
    int cancel = posix_forbid_cancel();
    close(alarm->fd);
    posix_allow_cancel(cancel);
}

/* Setting a timerfd also clears its count of expiries, which is why nobody has to read it. */
bool lapse_system_alarm_set(system_alarm *alarm, uint64_t at)
{
    struct itimerspec setting = {}; /* disarms */
    if (at != LAPSE_NEVER)
        setting.it_value = posix_timespec(at ? at : 1);
    return timerfd_settime(alarm->fd, TFD_TIMER_ABSTIME, &setting, nullptr) == 0;
}

/* It sleeps in read, since poll fails at once in a sandbox that allows no more descriptors. */
void lapse_system_alarm_sleep(system_alarm *alarm, system_lock *lock)
{
    lapse_system_unlock(lock);
    if (alarm->fd < 0) {
        nanosleep(&(struct timespec){.tv_nsec = SYSTEM_SECOND / 1000}, nullptr);
        return;
    }
    /* By the first sleep, the program may have closed it and opened another file. */
    alarm->blocks = alarm->blocks || (timerfd_gettime(alarm->fd, &(struct itimerspec){}) == 0 &&
                                      fcntl(alarm->fd, F_SETFL, 0) == 0);
    uint64_t rings;
    while (alarm->blocks && read(alarm->fd, &rings, sizeof rings) < 0 && errno == EINTR)
        continue;
}

#endif
