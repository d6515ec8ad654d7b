/* SPDX-License-Identifier: MIT */
/*
 * Timers in real time, on a thread of their own.
 *
 * A service has a queue for each thread that starts tasks, and one thread that sleeps until a queue
 * has work. A task is embedded in the caller's own object. Every call is safe from any thread and
 * from callbacks. None is safe in a signal handler, and none is a cancellation point.
 *
 *  - A delay counts from a fresh reading of the clock and rounds up: nothing runs early. A
 *    delay of 0, or a deadline in the past, is due at once.
 *  - Callbacks run on the service's thread, one at a time, in deadline order, with no lock held.
 *  - Equal deadlines run in starting order if one thread started them, or if they were due at once.
 *  - The service does not touch a task once its callback has begun, unless it is pending again.
 *  - In the child of a fork no call blocks and no task runs. A start gives LAPSE_EFORKED, a stop
 *    gives LAPSE_IDLE, and the parent is not disturbed. The child may make a service of its own.
 *
 * In return, the caller does not move or free a pending task, or initialise it again, and passes a
 * task that is pending or running only to its own service.
 */
#ifndef LAPSE_SERVICE_H
#define LAPSE_SERVICE_H

#include <lapse/lapse.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lapse_service lapse_service;
typedef struct lapse_service_options lapse_service_options;
typedef struct lapse_task lapse_task;

/* Zero is the default of every member. */
struct lapse_service_options {
    size_t size;     /* sizeof(lapse_service_options); 0 stands for the members below */
    lapse_kind kind; /* the queue's back end */

    /*
     * The length of a tick, at most INT64_MAX. Deadlines round up to one, so a longer tick merges
     * more wake-ups. 0: 50 microseconds, or 1 millisecond under an event-loop adapter.
     */
    uint64_t resolution_ns;

    /* On Linux only: count the time that the machine is suspended, by CLOCK_BOOTTIME. */
    bool count_suspended;

    uint64_t reserved; /* unused */

    /*
     * For tests: a clock in nanoseconds, in place of the system's.  It must never
     * go back, and a service calls it from any thread. After moving it, call lapse_service_flush or
     * lapse_driver_run.
     */
    uint64_t (*clock)(void *context);
    void *clock_context;
};

/* Runs when a task is due. It may start, stop or free any task, its own too. It must return. */
typedef void lapse_task_callback(lapse_service *service, lapse_task *task);

/* Embed it in your object. The members are private. All zeros is an idle task. */
struct lapse_task {
    lapse_timer timer;
    uintptr_t due, home;
};

/* What a stop found. */
typedef enum {
    LAPSE_IDLE,    /* neither pending nor running */
    LAPSE_STOPPED, /* pending and not running: its callback will not run */
    LAPSE_RUNNING  /* its callback had begun; if it was also pending, it no longer is */
} lapse_stop_result;

/* ---- Services ---- */

/*
 * Starts a service, with the defaults if `options` is NULL. It takes one descriptor on Linux,
 * closed on exec, and one thread, which blocks every signal but those that a fault raises. On
 * failure it returns NULL and sets errno: EINVAL for a bad option, else as the system did (ENOMEM,
 * EMFILE, EAGAIN).
 */
LAPSE_API lapse_service *lapse_service_new(const lapse_service_options *options);

/*
 * From now on no callback begins, and every start gives LAPSE_ESHUTDOWN. Pending tasks stay pending
 * until they are stopped. It does not wait, and a second call does nothing.
 */
LAPSE_API void lapse_service_shutdown(lapse_service *service);

/*
 * Shuts down, waits for a running callback, and hands each pending task to `release`, which may be
 * NULL. That runs on the caller's thread, as the task's callback would: it may free the task, and
 * must not throw. Returns how many it handed back. From a callback it returns 0, and the tasks go
 * to `release`, if there is one, when that callback has returned. O(n).
 */
LAPSE_API size_t lapse_service_close(lapse_service *service, lapse_task_callback *release);

/*
 * Shuts down, waits for a running callback, and frees the service. NULL is fine. Threads that are
 * waiting in lapse_service_stop_wait return as usual; any other call must be over by the time the
 * callback is. From a callback it does not wait, and the service goes when that returns. A task
 * that was pending needs lapse_task_init before it is used again.
 */
LAPSE_API void lapse_service_free(lapse_service *service);

/*
 * The clock's present time in nanoseconds: CLOCK_MONOTONIC, or the performance counter. With NULL,
 * that of a service with the default options.
 */
LAPSE_API uint64_t lapse_service_now(const lapse_service *service);

/* Whether its clock is Linux's CLOCK_MONOTONIC, so that a time from there needs no conversion. */
LAPSE_API bool lapse_service_is_monotonic(const lapse_service *service);

/* The number of pending tasks. It holds up every other call for a moment. */
LAPSE_API size_t lapse_service_count(lapse_service *service);

/*
 * Waits until every task that is due now has run, or the service shuts down. From a callback it
 * does nothing.
 */
LAPSE_API void lapse_service_flush(lapse_service *service);

/* ---- Tasks ---- */

/*
 * Makes `task` a new, idle task. A callback that is still running for an earlier task at the same
 * address has nothing to do with it.
 */
LAPSE_API void lapse_task_init(lapse_task *task, lapse_task_callback *callback);

/*
 * Starts or restarts `task`, to run after `delay_ns`. A deadline past the clock's 292nd year stays
 * pending and never comes. Returns 0, LAPSE_ESHUTDOWN, LAPSE_EFORKED, LAPSE_ENOMEM (only the heap
 * allocates), LAPSE_ESYSTEM if the program has closed the service's descriptor, or LAPSE_EINVAL for
 * a task that is periodic or has no callback; after an error the task is as it was. It costs a
 * clock reading, the lock of the caller's own queue and a lapse_start, and a system call only if
 * the thread must now wake sooner.
 */
LAPSE_API int lapse_service_start(lapse_service *service, lapse_task *task, uint64_t delay_ns);

/* lapse_service_start with a deadline on the clock of lapse_service_now, which it need not read if
 * that is far. */
LAPSE_API int lapse_service_start_at(lapse_service *service, lapse_task *task,
                                     uint64_t deadline_ns);

/* lapse_service_start that may run up to `slack_ns` later, to share a wake-up with other tasks. */
LAPSE_API int lapse_service_start_slack(lapse_service *service, lapse_task *task, uint64_t delay_ns,
                                        uint64_t slack_ns);

/*
 * A cheaper lapse_service_start for heartbeats, which loses the order among equal deadlines. To
 * move a pending task later, it costs as lapse_service_extend, and a clock reading. It also
 * restarts a task that is idle or running.
 */
LAPSE_API int lapse_service_postpone(lapse_service *service, lapse_task *task, uint64_t delay_ns);

/*
 * Moves a pending task's deadline later, and never earlier; to LAPSE_NEVER, it stops the task.
 * Returns whether the task was pending. If it was, its callback does not begin before
 * `deadline_ns`, unless it is started anew. If not, nothing has changed: it has begun to run, or
 * was stopped. False also for a periodic task, and in the child of a fork. Keep the task's memory
 * alive meanwhile, even if its callback would free it. It loses the order among equal deadlines. It
 * costs a compare-and-swap, or a lock on a 32-bit system; the thread still wakes at the old
 * deadline.
 */
LAPSE_API bool lapse_service_extend(lapse_service *service, lapse_task *task, uint64_t deadline_ns);

/*
 * Stops `task`, and never waits for a callback. After LAPSE_RUNNING, the callback may still be
 * using the task and may start it again. It costs a lapse_stop and no system call, so if this was
 * the earliest task, the thread still wakes once for it.
 */
LAPSE_API lapse_stop_result lapse_service_stop(lapse_service *service, lapse_task *task);

/*
 * Stops `task` and waits for its callback to return. Starts of the task meanwhile succeed and are
 * undone, so that it ends neither pending nor running, and the caller may free it. Hold no lock
 * that the callback takes. From the task's own callback it does not wait.
 */
LAPSE_API lapse_stop_result lapse_service_stop_wait(lapse_service *service, lapse_task *task);

/* Whether `task` has been started, and has neither begun to run nor stopped since. */
LAPSE_API bool lapse_service_pending(lapse_service *service, const lapse_task *task);

/* The deadline of the latest start, or as extended since, rounded to a tick; LAPSE_NEVER if it
 * never comes. */
LAPSE_API uint64_t lapse_service_deadline(lapse_service *service, const lapse_task *task);

/* ---- Periodic tasks ---- */

typedef struct lapse_periodic_task lapse_periodic_task;

/*
 * Runs when a period ends. `periods` is how many have ended since the last call. The task is
 * already pending for the next; stop it before freeing it.
 */
typedef void lapse_periodic_task_callback(lapse_service *service, lapse_periodic_task *periodic,
                                          uint64_t periods);

/* Pass `task` to the calls that stop a task or ask about it. The other members are private. */
struct lapse_periodic_task {
    lapse_task task;
    uint64_t due_ns, period_ns;
    lapse_periodic_task_callback *callback;
};

/* lapse_task_init for a periodic task. */
LAPSE_API void lapse_periodic_task_init(lapse_periodic_task *periodic,
                                        lapse_periodic_task_callback *callback);

/*
 * Starts or restarts `periodic`: it runs after `delay_ns` and then every `period_ns`. Its phase is
 * kept in nanoseconds, so it does not drift, whatever the resolution. Returns as
 * lapse_service_start, or LAPSE_EINVAL for a period of 0.
 */
LAPSE_API int lapse_service_start_periodic(lapse_service *service, lapse_periodic_task *periodic,
                                           uint64_t delay_ns, uint64_t period_ns);

/*
 * lapse_service_start_periodic that first runs at `first_ns`, on the clock of lapse_service_now. If
 * that is past, it runs at once, counts the periods that have ended since, and keeps that phase.
 */
LAPSE_API int lapse_service_start_periodic_at(lapse_service *service, lapse_periodic_task *periodic,
                                              uint64_t first_ns, uint64_t period_ns);

#ifdef __cplusplus
}
#endif

#endif
