/* SPDX-License-Identifier: MIT */
/* A service's calls on its tasks. Each reads the clock before it takes the lock. */
#include "service.h"

void lapse_task_init(lapse_task *task, lapse_task_callback *callback)
{
    *task = (lapse_task){.callback = callback};
    lapse_timer_init(&task->timer, lapse_service_fire);
}

void lapse_periodic_task_init(lapse_periodic_task *periodic, lapse_periodic_task_callback *callback)
{
    *periodic = (lapse_periodic_task){.callback = callback};
    lapse_timer_init(&periodic->task.timer, lapse_service_fire_periodic);
}

uint64_t lapse_service_now(const lapse_service *service)
{
    return driver_now(service->driver);
}

/* ---- Starts ---- */

/* Every start, with the lock held. */
static inline int schedule_task(lapse_service *service, lapse_task *task, lapse_tick deadline,
                                bool postpone)
{
    if (service->closing)
        return LAPSE_ESHUTDOWN;
    if (task == service->running) {
        if (task->service != service)
            service->running = nullptr; /* a new task has the address */
        else if (service->is_awaited)
            return 0; /* as good as started, and stopped by the waiter */
    }
    task->service = service;
    return driver_schedule(service->driver, &task->timer, deadline, postpone);
}

static inline int start_task(lapse_service *service, lapse_task *task, lapse_tick deadline,
                             bool postpone)
{
    if (!task->callback)
        return service_is_ours(service) ? LAPSE_EINVAL : LAPSE_EFORKED;
    if (!service_enter(service))
        return LAPSE_EFORKED;
    int error = schedule_task(service, task, deadline, postpone);
    service_leave(service);
    return error;
}

static inline lapse_tick tick_after(lapse_service *service, uint64_t delay_ns)
{
    uint64_t now_ns = driver_now(service->driver);
    return driver_deadline(service->driver, now_ns, saturating_sum(now_ns, delay_ns));
}

int lapse_service_start(lapse_service *service, lapse_task *task, uint64_t delay_ns)
{
    prefetch(task);
    return start_task(service, task, tick_after(service, delay_ns), false);
}

int lapse_service_postpone(lapse_service *service, lapse_task *task, uint64_t delay_ns)
{
    prefetch(task);
    return start_task(service, task, tick_after(service, delay_ns), true);
}

int lapse_service_start_at(lapse_service *service, lapse_task *task, uint64_t deadline_ns)
{
    prefetch(task);
    lapse_driver *driver = service->driver;
    return start_task(service, task, driver_deadline(driver, driver_now(driver), deadline_ns),
                      false);
}

int lapse_service_start_slack(lapse_service *service, lapse_task *task, uint64_t delay_ns,
                              uint64_t slack_ns)
{
    return start_task(service, task,
                      driver_deadline_with_slack(service->driver, delay_ns, slack_ns), false);
}

int lapse_service_start_periodic(lapse_service *service, lapse_periodic_task *periodic,
                                 uint64_t delay_ns, uint64_t period_ns)
{
    if (period_ns == 0 || !periodic->callback)
        return LAPSE_EINVAL;
    uint64_t now_ns = driver_now(service->driver), due_ns = saturating_sum(now_ns, delay_ns);
    if (!service_enter(service))
        return LAPSE_EFORKED;
    int error = schedule_task(service, &periodic->task,
                              driver_deadline(service->driver, now_ns, due_ns), false);
    if (!error) {
        periodic->due_ns = due_ns;
        periodic->period_ns = period_ns;
    }
    service_leave(service);
    return error;
}

/* ---- Stops ---- */

static inline lapse_stop_result stop_task(lapse_service *service, lapse_task *task, bool waits)
{
    prefetch(task);
    if (!service_enter(service))
        return LAPSE_IDLE;
    lapse_stop_result result = LAPSE_IDLE;
    if (task->service == service) {
        bool was_pending = lapse_stop(service->driver->queue, &task->timer);
        result = task == service->running ? LAPSE_RUNNING : was_pending ? LAPSE_STOPPED : result;
    }
    if (waits && result == LAPSE_RUNNING && !service_is_calling_back(service)) {
        service->is_awaited = true;
        for (uint64_t ends = service->awaited_ends; ends == service->awaited_ends;)
            lapse_service_wait(service);
    }
    service_leave(service);
    return result;
}

lapse_stop_result lapse_service_stop(lapse_service *service, lapse_task *task)
{
    return stop_task(service, task, false);
}

lapse_stop_result lapse_service_stop_wait(lapse_service *service, lapse_task *task)
{
    return stop_task(service, task, true);
}

/* ---- Questions ---- */

bool lapse_service_pending(lapse_service *service, const lapse_task *task)
{
    if (!service_enter(service))
        return false;
    bool pending = lapse_pending(&task->timer);
    service_leave(service);
    return pending;
}

uint64_t lapse_service_deadline(lapse_service *service, const lapse_task *task)
{
    if (!service_enter(service))
        return LAPSE_NEVER;
    uint64_t deadline_ns = lapse_driver_deadline(service->driver, &task->timer);
    service_leave(service);
    return deadline_ns;
}

size_t lapse_service_count(lapse_service *service)
{
    if (!service_enter(service))
        return 0;
    size_t count = lapse_driver_count(service->driver);
    service_leave(service);
    return count;
}
