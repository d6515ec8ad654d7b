/* SPDX-License-Identifier: MIT */
/*
 * A service's thread, its alarm, and callbacks. service.h has the design.
 *
 * The thread always serves the queue whose `next` is earliest, and moves it to just that time. So
 * tasks run in deadline order over all the queues, and so does one that was extended a little.
 */
#include "task.h"

#include <stdatomic.h>

#include "../queue/take.h"

/* Timers that the thread takes, or moves, before a waiting caller gets in: tens of microseconds. */
constexpr size_t SERVICE_BUDGET = 256;

/* ---- The alarm ---- */

int lapse_service_wake_by(lapse_service *service, lapse_tick at)
{
    return at < service->driver->alarm_at ? lapse_driver_set_alarm(service->driver, at) : 0;
}

int lapse_service_bring_forward(lapse_service *service, task_queue *queue, lapse_tick at)
{
    lapse_system_lock(&service->lock);
    int error = lapse_service_wake_by(service, at);
    if (!error)
        queue->next = at;
    lapse_system_unlock(&service->lock);
    return error;
}

/*
 * A daemon may have closed the descriptor. Its number is then no longer ours, and a new one could
 * be a number that another service has lost. So from then on the thread does without.
 */
static void rearm(lapse_driver *driver, lapse_tick at)
{
    if (lapse_driver_set_alarm(driver, at) != 0) {
        driver->has_alarm = false;
        driver->alarm.fd = -1;
    }
}

/* ---- Callbacks ---- */

/* Returns the process's generation, since a child may free the service before the callback ends. */
static unsigned begin_callback(lapse_service *service, task_queue *home, lapse_task *task)
{
    task_set_home(task, task_home(task) | HOME_MAY_BE_RUNNING);
    /* A release is enough, as those who ask about this task lock its home first. */
    atomic_store_explicit(&service->running, (uintptr_t)task, memory_order_release);
    task_queue_unlock(home);
    return service->generation;
}

static void end_callback(lapse_service *service, task_queue *queue, unsigned generation)
{
    if (!system_generation_is(generation)) /* the callback forked */
        lapse_system_end_thread();
    if (atomic_exchange(&service->running, 0) & RUN_IS_AWAITED) {
        lapse_system_lock(&service->lock);
        service->awaited_ends++;
        lapse_system_wake_all(&service->changed);
        lapse_system_unlock(&service->lock);
    }
    task_queue_lock(queue);
}

void lapse_service_call_back(lapse_service *service, task_queue *queue, lapse_task *task,
                             lapse_task_callback *callback)
{
    unsigned generation = begin_callback(service, queue, task);
    callback(service, task);
    end_callback(service, queue, generation);
}

/* ---- Running what is due ---- */

/* Where a task that was just taken from `queue` waits again. */
static task_queue *lock_next_home(lapse_service *service, task_queue *queue)
{
    if (queue != service->queues[POSTED_QUEUE])
        return queue;
    task_queue_lock(service->queues[FIRST_QUEUE]);
    return service->queues[FIRST_QUEUE];
}

/* Starting a task again cannot fail: the thread needs no alarm, and `queue` has just had room. */
static void run_task(lapse_service *service, task_queue *queue, lapse_task *task,
                     lapse_task_callback *callback)
{
    uintptr_t reached = due_word(driver_time_of(service->driver, lapse_now(queue->timers)));
    uintptr_t due = task_due(task);
    while (due <= reached) {
        if (word_replace(&task->due, &due, 0)) {
            lapse_service_call_back(service, queue, task, callback);
            return;
        }
    }
    task_queue *to = lock_next_home(service, queue);
    task_place(service, task, queue, to, driver_tick_from(service->driver, due - 1));
    if (to != queue)
        task_queue_unlock(to);
}

static void run_periodic(lapse_service *service, task_queue *queue, lapse_periodic_task *periodic,
                         lapse_tick present)
{
    lapse_periodic_task_callback *callback = periodic->callback;
    uint64_t periods =
        driver_end_periods(service->driver, present, &periodic->due_ns, periodic->period_ns);
    task_queue *to = lock_next_home(service, queue);
    task_place(service, &periodic->task, queue, to,
               driver_tick_from(service->driver, periodic->due_ns));
    unsigned generation = begin_callback(service, to, &periodic->task);
    if (to != queue)
        task_queue_unlock(queue);
    callback(service, periodic, periods);
    end_callback(service, queue, generation);
}

/* With `queue` locked: runs a batch of what is due at `time`. Returns whether that was all. */
static bool serve(lapse_service *service, task_queue *queue, lapse_tick time, lapse_tick present)
{
    bool caught_up = false;
    for (size_t moves = SERVICE_BUDGET, taken = 0; taken < SERVICE_BUDGET && !service->is_closing;
         taken++) {
        lapse_timer *timer = lapse_take_within(queue->timers, time, &moves, &caught_up);
        if (!timer)
            break;
        lapse_task *task = lapse_container_of(timer, lapse_task, timer);
        lapse_task_callback *callback = task_callback(task);
        if (callback)
            run_task(service, queue, task, callback);
        else
            run_periodic(service, queue, lapse_container_of(task, lapse_periodic_task, task),
                         present);
    }
    return caught_up;
}

/* Posted tasks come last among equal deadlines, since the others were started before that time. */
static task_queue *earliest_queue(const lapse_service *service)
{
    task_queue *earliest = service->queues[POSTED_QUEUE];
    for (size_t number = FIRST_QUEUE, count = service->queue_count; number < count; number++)
        if (service->queues[number]->next <= earliest->next)
            earliest = service->queues[number];
    return earliest;
}

/* With the service's lock held. A pass keeps its time, so that it ends. */
static void run_pass(lapse_service *service, lapse_tick present)
{
    task_queue *posted = service->queues[POSTED_QUEUE];
    for (task_queue *queue;
         !service->is_closing && (queue = earliest_queue(service))->next <= present;) {
        lapse_system_unlock(&service->lock);
        task_queue_lock(queue);
        lapse_tick time = queue->next;
        bool is_its_turn = true;
        /* A thread may just have started a task elsewhere, and then posted. */
        if (queue == posted) {
            lapse_system_lock(&service->lock);
            is_its_turn = earliest_queue(service) == posted;
            lapse_system_unlock(&service->lock);
        }
        bool caught_up = is_its_turn && serve(service, queue, time, present);
        lapse_tick next = caught_up ? lapse_next(queue->timers) : queue->next;
        lapse_system_lock(&service->lock);
        queue->next = next;
        task_queue_unlock(queue);
        if (caught_up && queue == posted && time == present)
            break;
    }
}

void lapse_service_run(system_job *job)
{
    lapse_service *service = lapse_container_of(job, lapse_service, job);
    lapse_driver *driver = service->driver;
    lapse_service_seat = SERVICE_SEATS + 1;
    lapse_system_name_thread("lapse");
    lapse_system_lock(&service->lock);
    while (!service->is_closing) {
        lapse_system_alarm_sleep(&driver->alarm, &service->lock);
        lapse_system_lock(&service->lock);
        driver->alarm_at = 0;
        if (service->is_closing)
            break;
        service->has_runner = true;
        service->runner = lapse_system_self();
        uint64_t flushes = service->flushes_asked; /* a pass serves those that came before it */
        run_pass(service, driver_present(driver, driver_now(driver)));
        if (service->release) /* a callback has closed the service */
            lapse_service_hand_back(service);
        service->flushes_done = flushes;
        service->has_runner = false;
        rearm(driver, service->is_closing || flushes != service->flushes_asked
                          ? 0
                          : earliest_queue(service)->next);
        if (service->waiters > 0)
            lapse_system_wake_all(&service->changed);
    }
    driver->alarm_at = 0; /* it needs no more waking */
    if (service->to_be_freed != BY_THREAD) {
        lapse_system_unlock(&service->lock);
        return;
    }
    lapse_system_detach(job);
    lapse_service_destroy(service);
}

void lapse_service_flush(lapse_service *service)
{
    if (!service_is_ours(service))
        return;
    lapse_system_lock(&service->lock);
    if (!service_is_calling_back(service) && lapse_service_wake_by(service, 0) == 0)
        for (uint64_t mine = ++service->flushes_asked;
             service->flushes_done < mine && !service->is_closing;)
            lapse_service_wait(service);
    lapse_system_unlock(&service->lock);
}
