/* SPDX-License-Identifier: MIT */
/* A service's calls on its tasks. Each reads the clock, if it must, before it takes a lock. */
#include "task.h"

#include <stdatomic.h>

/* It is never called. It has a body so that no linker folds a program's empty callback into it. */
void lapse_task_has_no_callback(lapse_service *, lapse_task *task)
{
    lapse_task_init(task, nullptr);
}

void lapse_task_init(lapse_task *task, lapse_task_callback *callback)
{
    any_callback *kept = (any_callback *)(callback ? callback : lapse_task_has_no_callback);
    *task = (lapse_task){};
    lapse_timer_init(&task->timer, (lapse_callback *)kept);
}

void lapse_periodic_task_init(lapse_periodic_task *periodic, lapse_periodic_task_callback *callback)
{
    *periodic = (lapse_periodic_task){.callback = callback};
    lapse_task_init(&periodic->task, nullptr);
}

uint64_t lapse_service_now(const lapse_service *service)
{
    return service ? driver_now(service->driver) : lapse_system_clock(false);
}

bool lapse_service_is_monotonic(const lapse_service *service)
{
    return driver_is_monotonic(service->driver);
}

/* ---- Finding a task ---- */

/* Locks a task's home, and returns it. NULL: the task has none, or this is the child of a fork. */
static ALWAYS_INLINE task_queue *lock_home(lapse_service *service, const lapse_task *task)
{
    if (UNLIKELY(!service_is_ours(service)))
        return nullptr;
    for (task_queue *home; (home = queue_at(service, task_home(task)));) {
        task_queue_lock(home);
        if (LIKELY(task_is_in(task, home)))
            return home;
        task_queue_unlock(home);
    }
    return nullptr;
}

/*
 * With `to` locked, makes it the home of a task that had none. What an earlier service at this
 * address has left in the task may name a queue that is being made just now, under the lock.
 */
static bool claim(lapse_service *service, lapse_task *task, uintptr_t seen, task_queue *to)
{
    if (LIKELY(seen - (uintptr_t)service >= sizeof *service))
        return word_replace(&task->home, &seen, to->home);
    lapse_system_lock(&service->lock);
    bool is_claimed = !queue_at(service, seen) && word_replace(&task->home, &seen, to->home);
    lapse_system_unlock(&service->lock);
    return is_claimed;
}

/* Locks `to` and a task's home, and returns the home. A task that has none gets `to`. */
static ALWAYS_INLINE task_queue *lock_home_and(lapse_service *service, lapse_task *task,
                                               task_queue *to)
{
    for (;;) {
        uintptr_t seen = task_home(task);
        task_queue *home = LIKELY(seen == to->home) ? to : queue_at(service, seen);
        task_queue *from = home ? home : to;
        task_queue_lock_both(from, to);
        if (LIKELY(home ? task_is_in(task, home) : claim(service, task, seen, to)))
            return from;
        task_queue_unlock_both(from, to);
    }
}

/* With its home locked: the service's `running`, if that is this task; or else 0. */
static ALWAYS_INLINE uintptr_t run_of(lapse_service *service, lapse_task *task, task_queue *home)
{
    if (LIKELY(task_home(task) == home->home))
        return 0;
    uintptr_t running = service->running;
    if ((running & ~RUN_IS_AWAITED) == (uintptr_t)task)
        return running;
    task_set_home(task, home->home);
    return 0;
}

/* ---- Starts ---- */

/* The coarse clock is cheaper, and lags by a kernel's tick: at most a tenth of this. */
constexpr uint64_t COARSE_CLOCK_LAG_NS = 100'000'000;

/* Only a heap with no memory refuses a timer, and not one that has just left it. */
int lapse_task_move(lapse_service *service, lapse_task *task, task_queue *from, task_queue *to,
                    lapse_tick deadline)
{
    lapse_stop(from->timers, &task->timer);
    if (lapse_start_at(to->timers, &task->timer, deadline) != 0) {
        task_queue_expect(service, from, deadline);
        return lapse_start_at(from->timers, &task->timer, deadline);
    }
    task_set_home(task, to->home | (task_home(task) & HOME_MAY_BE_RUNNING));
    return 0;
}

typedef struct {
    lapse_tick tick;
    uint64_t time_ns; /* of that tick */
    bool is_due;
} start_time;

/* A deadline in the past becomes the present. */
static ALWAYS_INLINE start_time at_time(const lapse_driver *driver, uint64_t now_ns,
                                        uint64_t due_ns)
{
    uint64_t resolution_ns = driver->options.resolution_ns;
    bool is_due = due_ns <= now_ns;
    lapse_tick tick = is_due ? now_ns / resolution_ns : driver_tick_from(driver, due_ns);
    return (start_time){tick, tick == LAPSE_NEVER ? LAPSE_NEVER : tick * resolution_ns, is_due};
}

static ALWAYS_INLINE start_time after_delay(const lapse_driver *driver, uint64_t delay_ns)
{
    uint64_t now_ns = driver_now(driver);
    return at_time(driver, now_ns, saturating_sum(now_ns, delay_ns));
}

/* Every start. With a `period_ns`, the task is a periodic one, and is first due at `first_ns`. */
static ALWAYS_INLINE int start_any(lapse_service *service, lapse_task *task, start_time when,
                                   uint64_t first_ns, uint64_t period_ns)
{
    if (UNLIKELY(!service_is_ours(service)))
        return LAPSE_EFORKED;
    if (UNLIKELY(!period_ns && !task_callback(task)))
        return LAPSE_EINVAL;
    task_queue *to = when.is_due ? service->queues[POSTED_QUEUE] : service_own_queue(service);
    task_queue *from = lock_home_and(service, task, to);
    int error = 0;
    if (UNLIKELY(service->is_closing)) {
        error = LAPSE_ESHUTDOWN;
    } else if (UNLIKELY(run_of(service, task, from) & RUN_IS_AWAITED)) {
        /* It is as good as started, and stopped by the waiter. */
    } else if (LIKELY(!(error = task_place(service, task, from, to, when.tick)))) {
        if (period_ns) {
            lapse_periodic_task *periodic = lapse_container_of(task, lapse_periodic_task, task);
            periodic->due_ns = first_ns;
            periodic->period_ns = period_ns;
        } else {
            task_set_due(task, due_word(when.time_ns));
        }
    }
    task_queue_unlock_both(from, to);
    return error;
}

static ALWAYS_INLINE int start_task(lapse_service *service, lapse_task *task, start_time when)
{
    return start_any(service, task, when, 0, 0);
}

int lapse_service_start(lapse_service *service, lapse_task *task, uint64_t delay_ns)
{
    prefetch(task);
    return start_task(service, task, after_delay(service->driver, delay_ns));
}

int lapse_service_start_at(lapse_service *service, lapse_task *task, uint64_t deadline_ns)
{
    prefetch(task);
    /* The present matters only if it may have reached the deadline. */
    bool is_ahead = driver_is_monotonic(service->driver) &&
                    deadline_ns > lapse_system_coarse_clock() + COARSE_CLOCK_LAG_NS;
    uint64_t now_ns = is_ahead ? 0 : driver_now(service->driver);
    return start_task(service, task, at_time(service->driver, now_ns, deadline_ns));
}

int lapse_service_start_slack(lapse_service *service, lapse_task *task, uint64_t delay_ns,
                              uint64_t slack_ns)
{
    lapse_driver *driver = service->driver;
    uint64_t now_ns = driver_now(driver);
    lapse_tick tick = driver_deadline_with_slack(driver, now_ns, delay_ns, slack_ns);
    return start_task(service, task, at_time(driver, now_ns, driver_time_of(driver, tick)));
}

int lapse_service_start_periodic_at(lapse_service *service, lapse_periodic_task *periodic,
                                    uint64_t first_ns, uint64_t period_ns)
{
    if (period_ns == 0 || !periodic->callback)
        return LAPSE_EINVAL;
    start_time when = at_time(service->driver, driver_now(service->driver), first_ns);
    return start_any(service, &periodic->task, when, first_ns, period_ns);
}

int lapse_service_start_periodic(lapse_service *service, lapse_periodic_task *periodic,
                                 uint64_t delay_ns, uint64_t period_ns)
{
    uint64_t first_ns = saturating_sum(driver_now(service->driver), delay_ns);
    return lapse_service_start_periodic_at(service, periodic, first_ns, period_ns);
}

/* ---- Stops ---- */

/* Gives up the lock of the task's home, and waits for the callback that is running. */
static void await_callback(lapse_service *service, task_queue *home, uintptr_t running)
{
    lapse_system_lock(&service->lock);
    bool waits =
        !service_is_calling_back(service) &&
        (atomic_compare_exchange_strong(&service->running, &running, running | RUN_IS_AWAITED));
    task_queue_unlock(home);
    for (uint64_t ends = service->awaited_ends; waits && ends == service->awaited_ends;)
        lapse_service_wait(service);
    lapse_system_unlock(&service->lock);
}

static ALWAYS_INLINE bool stop_timer(lapse_service *service, task_queue *home, lapse_task *task)
{
    bool was_pending = lapse_stop(home->timers, &task->timer);
    if (was_pending)
        task_end_due(service, task);
    return was_pending;
}

static ALWAYS_INLINE lapse_stop_result stop_task(lapse_service *service, lapse_task *task,
                                                 bool waits)
{
    task_queue *home = lock_home(service, task);
    if (UNLIKELY(!home))
        return LAPSE_IDLE;
    bool was_pending = stop_timer(service, home, task);
    uintptr_t running = run_of(service, task, home);
    if (waits && UNLIKELY(running))
        await_callback(service, home, running);
    else
        task_queue_unlock(home);
    return running ? LAPSE_RUNNING : was_pending ? LAPSE_STOPPED : LAPSE_IDLE;
}

lapse_stop_result lapse_service_stop(lapse_service *service, lapse_task *task)
{
    return stop_task(service, task, false);
}

lapse_stop_result lapse_service_stop_wait(lapse_service *service, lapse_task *task)
{
    return stop_task(service, task, true);
}

/* ---- Heartbeats ---- */

/* A stop has to take the timer out of its queue, and so has an extend with no word for its time. */
static bool extend_under_lock(lapse_service *service, lapse_task *task, uint64_t deadline_ns)
{
    task_queue *home = lock_home(service, task);
    if (!home)
        return false;
    bool is_pending = task_callback(task) && lapse_pending(&task->timer);
    lapse_tick deadline = driver_tick_from(service->driver, deadline_ns);
    if (is_pending && deadline_ns == LAPSE_NEVER)
        stop_timer(service, home, task);
    else if (is_pending && !service->is_closing && deadline > lapse_deadline(&task->timer))
        lapse_postpone_at(home->timers, &task->timer, deadline);
    task_queue_unlock(home);
    return is_pending;
}

bool lapse_service_extend(lapse_service *service, lapse_task *task, uint64_t deadline_ns)
{
    if (!WORDS_HOLD_TIMES || UNLIKELY(deadline_ns == LAPSE_NEVER))
        return extend_under_lock(service, task, deadline_ns);
    if (UNLIKELY(!service_is_ours(service)))
        return false;
    /* Even with nothing to move it writes, so that the callback sees what this thread has done. */
    for (uintptr_t seen = task_due(task); seen;)
        if (LIKELY(word_replace(&task->due, &seen, (uintptr_t)later(seen, due_word(deadline_ns)))))
            return true;
    return false;
}

int lapse_service_postpone(lapse_service *service, lapse_task *task, uint64_t delay_ns)
{
    prefetch(task);
    start_time when = after_delay(service->driver, delay_ns);
    if (LIKELY(!when.is_due && !service->is_closing && service_is_ours(service))) {
        uintptr_t due = due_word(when.time_ns);
        for (uintptr_t seen = task_due(task); seen && seen <= due;)
            if (LIKELY(word_replace(&task->due, &seen, due)))
                return 0;
    }
    return start_task(service, task, when);
}

/* ---- Questions ---- */

bool lapse_service_pending(lapse_service *service, const lapse_task *task)
{
    task_queue *home = lock_home(service, task);
    if (!home)
        return false;
    bool is_pending = lapse_pending(&task->timer);
    task_queue_unlock(home);
    return is_pending;
}

uint64_t lapse_service_deadline(lapse_service *service, const lapse_task *task)
{
    task_queue *home = lock_home(service, task);
    if (!home)
        return service_is_ours(service) ? 0 : LAPSE_NEVER;
    uintptr_t due = task_due(task);
    lapse_tick extended = due ? driver_tick_from(service->driver, due - 1) : 0;
    lapse_tick deadline = later(lapse_deadline(&task->timer), extended);
    task_queue_unlock(home);
    return driver_time_of(service->driver, deadline);
}

/* It holds every queue at once, or it could count a task that moves twice, or not at all. */
size_t lapse_service_count(lapse_service *service)
{
    size_t count = 0, held = 0;
    for (; service_is_ours(service) && held < service->queue_count; held++) {
        task_queue_lock(service->queues[held]);
        count += lapse_count(service->queues[held]->timers);
    }
    while (held > 0)
        task_queue_unlock(service->queues[--held]);
    return count;
}
