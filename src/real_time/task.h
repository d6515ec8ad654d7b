/* SPDX-License-Identifier: MIT */
/*
 * The two words of a task that threads read with no lock.
 *
 * `home` names the queue whose lock guards the task. It changes only while that queue and the new
 * one are both locked, so a call locks the queue and then checks that it is still the home. It is
 * an address inside the service, which is never followed: an idle task may come from a service that
 * is gone. A task with no home here is idle, and the first start claims it by compare-and-swap.
 *
 * `due` is 0, unless the task is pending and not periodic. Then it is one more than the time before
 * which the callback must not begin. An extend raises it by compare-and-swap, and the thread begins
 * a callback only by swapping it for 0, so exactly one of the two wins.
 *
 * The stores need only release: each is made under a lock, whose unlocking orders it before the
 * call returns, and no thread then reads another word on the strength of it.
 */
#ifndef LAPSE_REAL_TIME_TASK_H
#define LAPSE_REAL_TIME_TASK_H

#include "service.h"

/*
 * Added to `home` as a callback begins. Nothing may write to the task when that ends, so only the
 * service's `running` knows; but calls on other tasks need not read that busy word, and a new task
 * at the same address is not taken for the old one.
 */
constexpr uintptr_t HOME_MAY_BE_RUNNING = 1;

static_assert(sizeof(lapse_task) == sizeof(lapse_timer) + 2 * sizeof(void *), "programs embed it");
static_assert(sizeof(lapse_service) > 2 * (size_t)SERVICE_QUEUES, "no two services share a home");

static inline uintptr_t home_for(const lapse_service *service, unsigned number)
{
    return (uintptr_t)service + 2 * (uintptr_t)number;
}

static inline uintptr_t task_home(const lapse_task *task)
{
    return __atomic_load_n(&task->home, __ATOMIC_SEQ_CST);
}

static inline void task_set_home(lapse_task *task, uintptr_t home)
{
    __atomic_store_n(&task->home, home, __ATOMIC_RELEASE);
}

static inline bool task_is_in(const lapse_task *task, const task_queue *queue)
{
    return (task_home(task) & ~HOME_MAY_BE_RUNNING) == queue->home;
}

/* NULL if it is not one of this service's. */
static inline task_queue *queue_at(const lapse_service *service, uintptr_t home)
{
    uintptr_t number = (home - (uintptr_t)service) / 2;
    return number < service->queue_count ? service->queues[number] : nullptr;
}

static inline uintptr_t due_word(uint64_t time_ns)
{
    return WORDS_HOLD_TIMES ? (uintptr_t)saturating_sum(time_ns, 1) : 0;
}

static inline uintptr_t task_due(const lapse_task *task)
{
    return __atomic_load_n(&task->due, __ATOMIC_SEQ_CST);
}

static inline void task_set_due(lapse_task *task, uintptr_t due)
{
    __atomic_store_n(&task->due, due, __ATOMIC_RELEASE);
}

/* For a task whose timer has just stopped. The last deadline that it keeps gets any extension. */
static inline void task_end_due(const lapse_service *service, lapse_task *task)
{
    uintptr_t due = __atomic_exchange_n(&task->due, 0, __ATOMIC_SEQ_CST);
    lapse_tick *deadline = &task->timer.place.idle.deadline;
    if (UNLIKELY(due > due_word(driver_time_of(service->driver, *deadline))))
        *deadline = driver_tick_from(service->driver, due - 1);
}

/* Replaces `*seen` with `value`. If the word is no longer that, it fails and updates `*seen`. */
static inline bool word_replace(uintptr_t *word, uintptr_t *seen, uintptr_t value)
{
    return __atomic_compare_exchange_n(word, seen, value, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/* The service takes timers and never fires them, so a timer keeps its task's callback. */
typedef void any_callback(void);

/* Stands in for the callback of a periodic task, and for none at all. */
lapse_task_callback lapse_task_has_no_callback;

/* NULL for a periodic task. */
static inline lapse_task_callback *task_callback(const lapse_task *task)
{
    lapse_task_callback *callback = (lapse_task_callback *)(any_callback *)task->timer.callback;
    return callback == lapse_task_has_no_callback ? nullptr : callback;
}

/* With `queue` locked, before a start: the alarm comes first, so that a failure changes nothing. */
static inline int task_queue_expect(lapse_service *service, task_queue *queue, lapse_tick deadline)
{
    /* Not while the thread is in a pass over it, when asking would do that pass's work. */
    if (UNLIKELY(++queue->starts % DRIVER_STARTS_PER_UPDATE == 0) &&
        queue->next > lapse_now(queue->timers))
        deadline = earlier(deadline, lapse_next(queue->timers));
    return UNLIKELY(deadline < queue->next) ? lapse_service_bring_forward(service, queue, deadline)
                                            : 0;
}

/* task_place for a task that has to move. */
int lapse_task_move(lapse_service *service, lapse_task *task, task_queue *from, task_queue *to,
                    lapse_tick deadline);

/* With both queues locked: starts the timer of a task whose home is `from`, in `to` if it can. */
static inline int task_place(lapse_service *service, lapse_task *task, task_queue *from,
                             task_queue *to, lapse_tick deadline)
{
    int error = task_queue_expect(service, to, deadline);
    if (UNLIKELY(error))
        return error;
    return LIKELY(from == to) ? lapse_start_at(to->timers, &task->timer, deadline)
                              : lapse_task_move(service, task, from, to, deadline);
}

#endif
