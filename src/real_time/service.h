/* SPDX-License-Identifier: MIT */
/*
 * A service: a queue for each thread that calls, and one thread that runs their tasks.
 *
 *     service.c        its life, and which queue is whose
 *     service_run.c    its thread, and callbacks
 *     tasks.c          the calls on tasks; task.h has a task's words
 *
 * Queue 0 has the tasks that are due at once, so that posted work keeps its order across threads.
 * Queue 1 is that of the first caller and of callbacks. The others are made on first use.
 *
 * A queue's lock guards its timers and the tasks whose home it is. The service's own lock guards
 * the alarm and the thread's state, and is taken last. Unless the thread is awake, the alarm is no
 * later than any queue's `next`. So a start needs the service's lock only to bring that forward.
 *
 * tests/real_time/protocol.pml is a model of how a task moves, is extended, and begins to run.
 */
#ifndef LAPSE_REAL_TIME_SERVICE_H
#define LAPSE_REAL_TIME_SERVICE_H

#include "driver.h"
#include "task_queue.h"

/* A process's threads are seated in turn, for life. Those with the same seat share a queue. */
constexpr unsigned SERVICE_SEATS = 64;
constexpr unsigned SERVICE_QUEUES = SERVICE_SEATS + 1;
constexpr unsigned POSTED_QUEUE = 0;
constexpr unsigned FIRST_QUEUE = 1;

/* Whether a word that threads share holds a time. If not, the calls that use one take a lock. */
constexpr bool WORDS_HOLD_TIMES = UINTPTR_MAX >= UINT64_MAX;

struct lapse_service {
    /* Every call reads these, and they seldom change. */
    lapse_driver *driver; /* the clock and the alarm; it has no queue */
    unsigned generation;  /* of the process; read before any lock, which a child may inherit held */
    _Atomic bool is_closing;
    _Atomic uint8_t queue_count;
    _Atomic uint8_t queue_by_seat[SERVICE_SEATS + 2]; /* 0: none yet */
    task_queue *queues[SERVICE_QUEUES];
    char apart[CACHE_LINE_SIZE];

    /* The task whose callback has begun, plus RUN_IS_AWAITED; or 0. It may be freed by now. */
    _Atomic uintptr_t running;

    system_lock lock; /* of the rest */
    system_job job;
    bool first_is_taken;
    bool has_runner; /* the thread is awake, or lapse_service_close is handing tasks back */
    system_thread_id runner;
    enum : uint8_t { BY_NOBODY, BY_THREAD, BY_CLOSER } to_be_freed;
    lapse_task_callback *release; /* of the runner's lapse_service_close */
    uint64_t awaited_ends;        /* of callbacks */
    uint64_t flushes_asked, flushes_done;
    unsigned waiters; /* on `changed` */
    system_condition changed;
};

/* A thread waits for the running callback, which then cannot restart its task. */
constexpr uintptr_t RUN_IS_AWAITED = 1;

/* From 1 to SERVICE_SEATS; one more for a service's thread; 0 before a thread's first start. */
extern thread_local uint8_t lapse_service_seat;

static inline bool service_is_ours(const lapse_service *service)
{
    return system_generation_is(service->generation);
}

/* Seats the calling thread, and returns the number of its queue. */
uint8_t lapse_service_take_seat(lapse_service *service);

static inline task_queue *service_own_queue(lapse_service *service)
{
    uint8_t number = service->queue_by_seat[lapse_service_seat];
    return service->queues[LIKELY(number) ? number : lapse_service_take_seat(service)];
}

/* With `queue` locked: it has work at `at`, which is before its `next`. Returns 0 or an error. */
int lapse_service_bring_forward(lapse_service *service, task_queue *queue, lapse_tick at);

/* With `queue` locked: runs a task's callback, with no lock held meanwhile. */
void lapse_service_call_back(lapse_service *service, task_queue *queue, lapse_task *task,
                             lapse_task_callback *callback);

/* The rest need the service's lock. */

static inline bool service_is_calling_back(const lapse_service *service)
{
    return service->has_runner && lapse_system_is_self(service->runner);
}

/* Waits on `changed`, once. */
void lapse_service_wait(lapse_service *service);

/* Makes the thread wake by `at`. It fails only if the program has closed the descriptor. */
int lapse_service_wake_by(lapse_service *service, lapse_tick at);

/* For the runner, once it is closing: hands every task to `release`, with the lock given up. */
size_t lapse_service_hand_back(lapse_service *service);

/* The thread. */
void lapse_service_run(system_job *job);

/* Frees a service whose thread is ending, once the last waiter has gone. */
void lapse_service_destroy(lapse_service *service);

#endif
