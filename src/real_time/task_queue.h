/* SPDX-License-Identifier: MIT */
/*
 * One of a service's queues, with its lock.
 *
 * The lock is the system's mutex, which is not fair: a thread that calls nonstop takes it again
 * before a waiter has woken, and so does the service's thread in a mass expiry. So a thread that
 * has tried for some microseconds, and has to wait, shuts a gate behind it, where later comers wait
 * until it has had its turn.
 */
#ifndef LAPSE_REAL_TIME_TASK_QUEUE_H
#define LAPSE_REAL_TIME_TASK_QUEUE_H

#include "../system/system.h"

typedef struct {
    lapse_queue *timers;
    uintptr_t home; /* what its tasks have as theirs; it grows with the queue's number */

    /* It has no work before this. Written under both this lock and the service's. */
    lapse_tick next;
    char apart[CACHE_LINE_SIZE];

    system_lock mutex;
    _Atomic bool gate_is_shut;
    unsigned starts;
    system_lock gate;
    char apart_from_others[CACHE_LINE_SIZE];
} task_queue;

/* Takes `timers`, which may be NULL, over. NULL: there is no memory, and they have been freed. */
task_queue *lapse_task_queue_new(lapse_queue *timers, uintptr_t home);

/* `is_inherited`: from the parent of a fork, where it may have been in use. */
void lapse_task_queue_free(task_queue *queue, bool is_inherited);

void lapse_task_queue_wait(task_queue *queue);

static inline void task_queue_lock(task_queue *queue)
{
    if (UNLIKELY(queue->gate_is_shut || !lapse_system_try_lock(&queue->mutex)))
        lapse_task_queue_wait(queue);
}

static inline void task_queue_unlock(task_queue *queue)
{
    lapse_system_unlock(&queue->mutex);
}

/* The two may be one. Whoever holds several queues has locked them in the order of their numbers.
 */
static inline void task_queue_lock_both(task_queue *a, task_queue *b)
{
    task_queue_lock(a->home < b->home ? a : b);
    if (a != b)
        task_queue_lock(a->home < b->home ? b : a);
}

static inline void task_queue_unlock_both(task_queue *a, task_queue *b)
{
    task_queue_unlock(a);
    if (a != b)
        task_queue_unlock(b);
}

#endif
