/* SPDX-License-Identifier: MIT */
#include "task_queue.h"

#include <stdlib.h>

/* Tries before a thread waits in the kernel. They outlast a call that misses the cache. */
constexpr int LOCK_TRIES = 100;

static bool init_locks(task_queue *queue)
{
    if (!lapse_system_lock_init(&queue->mutex))
        return false;
    if (lapse_system_lock_init(&queue->gate))
        return true;
    lapse_system_lock_free(&queue->mutex);
    return false;
}

task_queue *lapse_task_queue_new(lapse_queue *timers, uintptr_t home)
{
    task_queue *queue = timers ? malloc(sizeof *queue) : nullptr;
    if (queue)
        *queue = (task_queue){.timers = timers, .home = home, .next = LAPSE_NEVER};
    if (queue && init_locks(queue))
        return queue;
    free(queue);
    lapse_queue_free(timers);
    return nullptr;
}

void lapse_task_queue_free(task_queue *queue, bool is_inherited)
{
    if (!is_inherited) {
        lapse_system_lock_free(&queue->gate);
        lapse_system_lock_free(&queue->mutex);
    }
    /* If the fork caught the timers in use, the child's copy is not safe to free. */
    if (!is_inherited || lapse_system_try_lock(&queue->mutex)) {
        lapse_recover(queue->timers);
        lapse_queue_free(queue->timers);
    }
    free(queue);
}

void lapse_task_queue_wait(task_queue *queue)
{
    for (int i = 0; i < LOCK_TRIES; i++) {
        spin_pause();
        if (!queue->gate_is_shut && lapse_system_try_lock(&queue->mutex))
            return;
    }
    lapse_system_lock(&queue->gate);
    queue->gate_is_shut = true;
    lapse_system_lock(&queue->mutex);
    queue->gate_is_shut = false;
    lapse_system_unlock(&queue->gate);
}
