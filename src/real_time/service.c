/* SPDX-License-Identifier: MIT */
/* A service's thread, and its life. service.h has the design. */
#include "service.h"

#include <errno.h>
#include <stdlib.h>

/* Timers that the thread fires or moves before a waiting caller gets in: tens of microseconds. */
constexpr size_t SERVICE_BUDGET = 512;

/* lapse_service_free waits for the last waiter to have gone. */
void lapse_service_wait(lapse_service *service)
{
    service->waiters++;
    lapse_system_wait(&service->changed, &service->lock.mutex);
    if (--service->waiters == 0 && service->closing)
        lapse_system_wake_all(&service->changed);
}

/* ---- Callbacks ---- */

static lapse_service *begin_callback(lapse_task *task)
{
    lapse_service *service = task->service;
    service->running = task;
    service_leave(service);
    return service;
}

static void end_callback(lapse_service *service)
{
    if (!service_is_ours(service)) /* the callback forked */
        lapse_system_end_thread();
    lock_enter_first(&service->lock);
    service->running = nullptr;
    if (service->is_awaited) {
        service->is_awaited = false;
        service->awaited_ends++;
        lapse_system_wake_all(&service->changed);
    }
}

/* After a shutdown, a task that is due stays pending. The queue has just had room for it. */
static bool stays_pending(lapse_queue *queue, lapse_task *task)
{
    if (task->service->closing)
        lapse_start(queue, &task->timer, 0);
    return task->service->closing;
}

static void call_back(lapse_task *task, lapse_task_callback *callback)
{
    lapse_service *service = begin_callback(task);
    callback(service, task);
    end_callback(service);
}

void lapse_service_fire(lapse_queue *queue, lapse_timer *timer)
{
    lapse_task *task = lapse_container_of(timer, lapse_task, timer);
    if (!stays_pending(queue, task))
        call_back(task, task->callback);
}

void lapse_service_fire_periodic(lapse_queue *queue, lapse_timer *timer)
{
    lapse_periodic_task *periodic = lapse_container_of(timer, lapse_periodic_task, task.timer);
    if (stays_pending(queue, &periodic->task))
        return;
    lapse_periodic_task_callback *callback = periodic->callback;
    uint64_t periods =
        lapse_driver_repeat(lapse_driver_of(queue), timer, &periodic->due_ns, periodic->period_ns);
    lapse_service *service = begin_callback(&periodic->task);
    callback(service, periodic, periods);
    end_callback(service);
}

/* ---- The thread ---- */

static void end_running(lapse_service *service)
{
    service->has_runner = false;
    lapse_system_wake_all(&service->changed);
}

static void run_service(system_job *job)
{
    lapse_service *service = lapse_container_of(job, lapse_service, job);
    lapse_driver *driver = service->driver;
    lock_enter_first(&service->lock);
    service->runner = lapse_system_self();
    lapse_tick present = 0;
    uint64_t flushes = 0;
    for (bool caught_up = true;;) {
        if (!caught_up) {
            lapse_lock_give_way(&service->lock);
        } else if (!service->closing && service->flushes_done == service->flushes_asked) {
            lapse_system_alarm_sleep(&driver->alarm, &service->lock.mutex);
            lock_enter_first(&service->lock);
        }
        if (service->closing)
            break;
        /* A pass keeps its time, so that it ends. It serves the flushes that came before it. */
        if (caught_up) {
            present = driver_present(driver, driver_now(driver));
            flushes = service->flushes_asked;
        }
        caught_up = lapse_driver_advance(driver, present, SERVICE_BUDGET);
        service->lock.is_mass_expiry = !caught_up;
        /* That fails only if the program closed the descriptor. Let its starts say so. */
        service->closing |= caught_up && lapse_driver_rearm(driver, true) != 0;
        if (caught_up && flushes != service->flushes_done) {
            service->flushes_done = flushes;
            lapse_system_wake_all(&service->changed);
        }
    }
    service->lock.is_mass_expiry = false;
    end_running(service);
    service_leave(service);
}

void lapse_service_flush(lapse_service *service)
{
    if (!service_enter(service))
        return;
    if (!service_is_calling_back(service) && !service->closing) {
        uint64_t mine = ++service->flushes_asked;
        lapse_driver_set_alarm(service->driver, 0);
        while (service->flushes_done < mine && !service->closing)
            lapse_service_wait(service);
    }
    service_leave(service);
}

/* ---- Its life ---- */

static void free_locks(lapse_service *service)
{
    lapse_system_condition_free(&service->changed);
    lapse_lock_free(&service->lock);
}

static bool start_thread(lapse_service *service)
{
    if (!lapse_lock_init(&service->lock))
        return false;
    if (!lapse_system_condition_init(&service->changed)) {
        lapse_lock_free(&service->lock);
        return false;
    }
    if (lapse_system_spawn(&service->job))
        return true;
    free_locks(service);
    return false;
}

static void release_service(lapse_service *service)
{
    lapse_driver_free(service->driver);
    free(service);
}

lapse_service *lapse_service_new(const lapse_service_options *options)
{
    lapse_service *service = lapse_system_watch_forks() ? malloc(sizeof *service) : nullptr;
    if (!service)
        return nullptr;
    *service = (lapse_service){.driver = lapse_driver_new_for_thread(options),
                               .generation = lapse_system_generation(),
                               .job.run = run_service,
                               .has_runner = true};
    if (service->driver && start_thread(service))
        return service;
    int cause = errno;
    release_service(service);
    errno = cause;
    return nullptr;
}

static void begin_closing(lapse_service *service)
{
    service->closing = true;
    lapse_driver_set_alarm(service->driver, 0);
}

void lapse_service_shutdown(lapse_service *service)
{
    if (!service_enter(service))
        return;
    begin_closing(service);
    service_leave(service);
}

static void hand_back(lapse_queue *, lapse_timer *timer)
{
    lapse_task *task = lapse_container_of(timer, lapse_task, timer);
    call_back(task, task->service->release);
}

size_t lapse_service_close(lapse_service *service, lapse_task_callback *release)
{
    if (!service_enter(service))
        return 0;
    begin_closing(service);
    size_t released = 0;
    if (!service_is_calling_back(service)) {
        while (service->has_runner)
            lapse_service_wait(service);
        service->has_runner = true;
        service->runner = lapse_system_self();
        service->release = release;
        released = lapse_clear(service->driver->queue, release ? hand_back : nullptr);
        end_running(service);
    }
    service_leave(service);
    return released;
}

void lapse_service_free(lapse_service *service)
{
    if (!service)
        return;
    if (!service_is_ours(service)) {
        /* If the fork caught the queue in use, the child's copy is not safe to free. */
        if (!lapse_system_try_lock(&service->lock.mutex))
            service->driver->queue = nullptr;
        else
            lapse_recover(service->driver->queue);
        release_service(service);
        return;
    }
    lapse_service_shutdown(service);
    lapse_system_join(&service->job);
    lapse_lock_enter_last(&service->lock);
    while (service->waiters > 0)
        lapse_system_wait(&service->changed, &service->lock.mutex);
    service_leave(service);
    free_locks(service);
    release_service(service);
}
