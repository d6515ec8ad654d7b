/* SPDX-License-Identifier: MIT */
/* A user's program, in the common subset of C99 and C++, for each way of getting the library. */
#ifdef AMALGAMATION
#include "lapse.h"
#else
#include <lapse/atomic_timetable.h>
#include <lapse/lapse.h>
#include <lapse/monitor.h>
#include <lapse/service.h>
#include <lapse/timetable.h>
#endif

#include <string.h>

enum { TIMERS = 100 };

static bool the_queue_works(void)
{
    lapse_queue *queue = lapse_queue_new(LAPSE_WHEEL, 0);
    lapse_timer timers[TIMERS];
    for (size_t i = 0; queue && i < TIMERS; i++) {
        lapse_timer_init(&timers[i], NULL);
        lapse_start(queue, &timers[i], 100 * (i + 1));
    }
    bool works = queue && lapse_stop(queue, &timers[7]) && lapse_advance(queue, 99) == 0 &&
                 lapse_advance(queue, 10000) == TIMERS - 1;
    lapse_queue_free(queue);
    return works;
}

static bool the_timetable_works(void)
{
    lapse_timetable *table = lapse_timetable_new(TIMERS);
    for (size_t id = 0; table && id < TIMERS; id++)
        lapse_timetable_set(table, id, TIMERS - id);
    lapse_due due[TIMERS];
    bool works = table && lapse_timetable_take(table, 50, due, TIMERS) == 50 && due[49].id == 50;
    lapse_timetable_free(table);
    return works;
}

static bool the_atomic_timetable_works(void)
{
#if LAPSE_HAS_ATOMIC_TIMETABLE
    lapse_atomic_timetable *table = lapse_atomic_timetable_new(TIMERS);
    lapse_due due;
    bool works = table && lapse_atomic_timetable_set(table, 7, 10) == LAPSE_WAKE &&
                 lapse_atomic_timetable_extend(table, 7, 20) &&
                 lapse_atomic_timetable_take(table, 19, &due, 1) == 0 &&
                 lapse_atomic_timetable_take(table, 20, &due, 1) == 1 && due.id == 7;
    lapse_atomic_timetable_free(table);
    return works;
#else
    return true;
#endif
}

static bool the_monitor_works(void)
{
    lapse_monitor_options options = {sizeof options, 10, 0, 0, 0, false};
    lapse_monitor *monitor = lapse_monitor_new(&options, 0);
    lapse_transition down;
    size_t count = 0;
    if (monitor && lapse_monitor_beat(monitor, "key", 3, 0, 0) == LAPSE_BEAT_NEW)
        lapse_monitor_poll(monitor, 11, &down, 1, &count);
    lapse_monitor_free(monitor);
    return count == 1;
}

static bool has_run;

static void note_run(lapse_service *service, lapse_task *task)
{
    (void)service, (void)task;
    has_run = true;
}

static bool the_service_works(void)
{
    lapse_service *service = lapse_service_new(NULL);
    lapse_task task;
    lapse_task_init(&task, note_run);
    if (service && lapse_service_start(service, &task, 0) == 0)
        lapse_service_flush(service);
    lapse_service_free(service);
    return has_run;
}

int main(void)
{
    return the_queue_works() && the_timetable_works() && the_atomic_timetable_works() &&
                   the_monitor_works() && the_service_works() &&
                   strcmp(lapse_version(), LAPSE_VERSION) == 0
               ? 0
               : 1;
}
