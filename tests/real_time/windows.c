/* SPDX-License-Identifier: MIT */
/* What is particular to Windows. The program's SetWaitableTimer stands in for the system's. */
#ifdef _WIN32

#include <windows.h>

#include "probe.h"

typedef BOOL WINAPI timer_setter(HANDLE, const LARGE_INTEGER *, LONG, PTIMERAPCROUTINE, void *,
                                 BOOL);

static atomic_bool delays_stand_still, dates_stand_still;

static BOOL WINAPI set_timer(HANDLE timer, const LARGE_INTEGER *due, LONG period,
                             PTIMERAPCROUTINE routine, void *argument, BOOL resume)
{
    timer_setter *real = (void *)GetProcAddress(GetModuleHandleA("kernel32"), "SetWaitableTimer");
    bool stands_still = due->QuadPart < 0 ? delays_stand_still : dates_stand_still;
    LARGE_INTEGER in_an_hour = {.QuadPart = -(LONGLONG)(HOUR / 100)};
    return real(timer, stands_still ? &in_an_hour : due, period, routine, argument, resume);
}

timer_setter *__imp_SetWaitableTimer = set_timer;

static void a_task_fires_when_its_time_passes_in_a_suspension(void **state)
{
    delays_stand_still = true;
    let_pass(*state, 10 * MILLISECOND);
    delays_stand_still = false;
}

static void a_task_fires_when_the_wall_clock_is_set_back(void **state)
{
    dates_stand_still = true;
    let_pass(*state, 10 * MILLISECOND);
    dates_stand_still = false;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVICE_TEST(a_task_fires_when_its_time_passes_in_a_suspension),
        SERVICE_TEST(a_task_fires_when_the_wall_clock_is_set_back),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

#endif
