/* SPDX-License-Identifier: MIT */
/* A service's life, and which queue is whose. service.h has the design. */
#include "task.h"

#include <errno.h>
#include <stdlib.h>

thread_local uint8_t lapse_service_seat;

/* lapse_service_destroy waits for the last waiter to have gone. */
void lapse_service_wait(lapse_service *service)
{
    service->waiters++;
    lapse_system_wait(&service->changed, &service->lock);
    if (--service->waiters == 0 && service->is_closing)
        lapse_system_wake_all(&service->changed);
}

/* ---- Queues ---- */

static bool add_queue(lapse_service *service, lapse_kind kind)
{
    lapse_driver *driver = service->driver;
    lapse_queue *timers = lapse_queue_new(kind, driver_present(driver, driver_now(driver)));
    task_queue *queue = lapse_task_queue_new(timers, home_for(service, service->queue_count));
    if (!queue)
        return false;
    lapse_queue_set_data(timers, service);
    service->queues[service->queue_count] = queue;
    service->queue_count++;
    return true;
}

uint8_t lapse_service_take_seat(lapse_service *service)
{
    static _Atomic unsigned seated;
    if (lapse_service_seat == 0)
        lapse_service_seat = (uint8_t)(1 + seated++ % SERVICE_SEATS);
    _Atomic uint8_t *number = &service->queue_by_seat[lapse_service_seat];
    lapse_system_lock(&service->lock);
    if (*number == 0) {
        bool has_own = service->first_is_taken && add_queue(service, service->driver->options.kind);
        *number = (uint8_t)(has_own ? service->queue_count - 1U : FIRST_QUEUE);
        service->first_is_taken = true;
    }
    lapse_system_unlock(&service->lock);
    return *number;
}

/* ---- Making and freeing ---- */

static void free_locks(lapse_service *service)
{
    lapse_system_condition_free(&service->changed);
    lapse_system_lock_free(&service->lock);
}

static bool start_thread(lapse_service *service)
{
    if (!lapse_system_lock_init(&service->lock))
        return false;
    if (!lapse_system_condition_init(&service->changed)) {
        lapse_system_lock_free(&service->lock);
        return false;
    }
    if (lapse_system_spawn(&service->job))
        return true;
    free_locks(service);
    return false;
}

static void release_service(lapse_service *service)
{
    for (size_t number = 0; number < service->queue_count; number++)
        lapse_task_queue_free(service->queues[number], !service_is_ours(service));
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
                               .queue_by_seat[SERVICE_SEATS + 1] = FIRST_QUEUE,
                               .job.run = lapse_service_run};
    /* Posted tasks come in order of time, so a sorted list only appends them. */
    if (service->driver && add_queue(service, LAPSE_SORTED_LIST) &&
        add_queue(service, service->driver->options.kind) && start_thread(service))
        return service;
    int cause = errno;
    release_service(service);
    errno = cause;
    return nullptr;
}

void lapse_service_destroy(lapse_service *service)
{
    while (service->waiters > 0 || service->has_runner)
        lapse_system_wait(&service->changed, &service->lock);
    lapse_system_unlock(&service->lock);
    /* A descriptor that cannot be set was closed by the program, and may be another file by now. */
    service->driver->has_alarm &= lapse_driver_set_alarm(service->driver, LAPSE_NEVER) == 0;
    free_locks(service);
    release_service(service);
}

/* With the lock held. Returns whether the thread will end. */
static bool begin_closing(lapse_service *service)
{
    service->is_closing = true;
    lapse_system_wake_all(&service->changed);
    return lapse_service_wake_by(service, 0) == 0;
}

void lapse_service_shutdown(lapse_service *service)
{
    if (!service_is_ours(service))
        return;
    lapse_system_lock(&service->lock);
    begin_closing(service);
    lapse_system_unlock(&service->lock);
}

void lapse_service_free(lapse_service *service)
{
    if (!service)
        return;
    if (!service_is_ours(service)) {
        release_service(service);
        return;
    }
    lapse_system_lock(&service->lock);
    bool will_end = begin_closing(service), is_calling_back = service_is_calling_back(service);
    if (is_calling_back || !will_end) {
        bool is_closer = is_calling_back && !lapse_system_runs(&service->job);
        service->to_be_freed = is_closer ? BY_CLOSER : BY_THREAD;
        lapse_system_unlock(&service->lock);
        return;
    }
    lapse_system_unlock(&service->lock);
    lapse_system_join(&service->job);
    lapse_system_lock(&service->lock);
    lapse_service_destroy(service);
}

/* ---- Closing ---- */

static void hand_back(lapse_queue *timers, lapse_timer *timer)
{
    lapse_service *service = lapse_queue_data(timers);
    lapse_task *task = lapse_container_of(timer, lapse_task, timer);
    task_end_due(service, task);
    if (service->release)
        lapse_service_call_back(service, queue_at(service, task_home(task)), task,
                                service->release);
}

/* No start succeeds by now, so no task moves to a queue that has been emptied. */
size_t lapse_service_hand_back(lapse_service *service)
{
    lapse_system_unlock(&service->lock);
    size_t released = 0;
    for (size_t number = 0; number < service->queue_count; number++) {
        task_queue_lock(service->queues[number]);
        released += lapse_clear(service->queues[number]->timers, hand_back);
        task_queue_unlock(service->queues[number]);
    }
    lapse_system_lock(&service->lock);
    service->release = nullptr;
    return released;
}

size_t lapse_service_close(lapse_service *service, lapse_task_callback *release)
{
    if (!service_is_ours(service))
        return 0;
    lapse_system_lock(&service->lock);
    begin_closing(service);
    if (service_is_calling_back(service)) {
        service->release = service->release ? service->release : release;
        lapse_system_unlock(&service->lock);
        return 0;
    }
    while (service->has_runner)
        lapse_service_wait(service);
    service->has_runner = true;
    service->runner = lapse_system_self();
    service->release = release;
    size_t released = lapse_service_hand_back(service);
    service->has_runner = false;
    lapse_system_wake_all(&service->changed);
    bool frees = service->to_be_freed == BY_CLOSER;
    lapse_system_unlock(&service->lock);
    if (frees)
        lapse_service_free(service);
    return released;
}
