/* SPDX-License-Identifier: MIT */
/* Stopping, waiting and freeing against a running callback, and against each other. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "probe.h"
#include "real_time/service.h"
#include "support/random.h"

static unsigned waiters_of(lapse_service *service)
{
    lapse_system_lock(&service->lock);
    unsigned waiters = service->waiters;
    lapse_system_unlock(&service->lock);
    return waiters;
}

typedef struct {
    lapse_service *service;
    lapse_task *task;
    pthread_t thread;
    lapse_stop_result result;
    atomic_bool returned;
} waiter;

static void *stop_and_wait(void *argument)
{
    waiter *self = argument;
    self->result = lapse_service_stop_wait(self->service, self->task);
    self->returned = true;
    return nullptr;
}

/* Returns with another thread waiting for the callback of `task`. */
static void waiter_begin(waiter *self, lapse_service *service, lapse_task *task)
{
    unsigned before = waiters_of(service);
    *self = (waiter){.service = service, .task = task};
    assert_int_equal(pthread_create(&self->thread, nullptr, stop_and_wait, self), 0);
    AWAIT(waiters_of(service) > before || self->returned);
    assert_false(self->returned);
}

static void waiter_end(waiter *self)
{
    pthread_join(self->thread, nullptr);
    assert_true(self->returned);
    assert_int_equal(self->result, LAPSE_RUNNING);
}

static void restart(lapse_service *service, probe *self)
{
    self->result = lapse_service_start(service, &self->task, 0);
}

static void stop_does_not_wait_and_cancels_a_restart(void **state)
{
    probe task;
    probe_hold(*state, &task, nullptr);
    assert_int_equal(lapse_service_stop(*state, &task.task), LAPSE_RUNNING);
    assert_int_equal(lapse_service_start(*state, &task.task, 0), 0);
    assert_int_equal(lapse_service_stop(*state, &task.task), LAPSE_RUNNING);
    task.held = false;
    let_pass(*state, MILLISECOND);
    assert_int_equal(task.ended, 1);
    assert_int_equal(lapse_service_stop(*state, &task.task), LAPSE_IDLE);
}

static void stop_wait_undoes_every_start_made_while_it_waits(void **state)
{
    probe task;
    waiter first, second;
    probe_hold(*state, &task, restart);
    waiter_begin(&first, *state, &task.task);
    waiter_begin(&second, *state, &task.task);
    assert_int_equal(lapse_service_postpone(*state, &task.task, HOUR), 0);
    task.held = false;
    waiter_end(&first);
    assert_int_equal(task.ended, 1);
    waiter_end(&second);
    assert_int_equal(task.result, 0);
    assert_int_equal(lapse_service_stop(*state, &task.task), LAPSE_IDLE);

    task.then = nullptr;
    assert_int_equal(probe_start(*state, &task, 0), 0);
    let_pass(*state, MILLISECOND);
    assert_int_equal(task.ended, 2);
}

static void stop_wait_on_self(lapse_service *service, probe *self)
{
    restart(service, self);
    self->result = (int)lapse_service_stop_wait(service, &self->task);
}

static void stop_wait_from_the_tasks_own_callback_does_not_wait(void **state)
{
    probe task;
    probe_init(&task, stop_wait_on_self);
    probe_start(*state, &task, 0);
    AWAIT(task.ended);
    let_pass(*state, MILLISECOND);
    assert_int_equal(task.result, LAPSE_RUNNING);
    assert_int_equal(task.begun, 1);
}

/* For callbacks whose task does not outlive them. */
static atomic_int entered;
static atomic_bool gate_open;

static void pass_gate(void)
{
    entered++;
    AWAIT(gate_open);
}

static void close_gate(void)
{
    entered = 0;
    gate_open = false;
}

static void periodic_at_gate(lapse_service *, lapse_periodic_task *, uint64_t)
{
    pass_gate();
}

/* Waits for the first callback of a fast periodic task, and sees no second. Returns the task. */
static lapse_periodic_task *stop_wait_for_periodic(lapse_service *service,
                                                   lapse_periodic_task_callback *callback)
{
    close_gate();
    lapse_periodic_task *periodic = malloc(sizeof *periodic);
    lapse_periodic_task_init(periodic, callback);
    assert_int_equal(lapse_service_start_periodic(service, periodic, 0, MICROSECOND), 0);
    AWAIT(entered);
    waiter other;
    waiter_begin(&other, service, &periodic->task);
    gate_open = true;
    waiter_end(&other);
    let_pass(service, MILLISECOND);
    assert_int_equal(entered, 1);
    return periodic;
}

static void stop_wait_ends_a_running_periodic_task(void **state)
{
    free(stop_wait_for_periodic(*state, periodic_at_gate));
}

static void stop_and_free_self(lapse_service *service, lapse_periodic_task *task, uint64_t)
{
    pass_gate();
    lapse_service_stop(service, &task->task);
    free(task);
}

static void a_callback_may_free_its_task_while_another_thread_waits(void **state)
{
    stop_wait_for_periodic(*state, stop_and_free_self);
}

static void task_at_gate(lapse_service *, lapse_task *)
{
    pass_gate();
}

static void a_new_task_at_a_running_tasks_address_is_a_stranger(void **state)
{
    close_gate();
    probe reused;
    lapse_task_init(&reused.task, task_at_gate);
    lapse_service_start(*state, &reused.task, 0);
    AWAIT(entered);
    waiter for_the_old;
    waiter_begin(&for_the_old, *state, &reused.task);

    probe_init(&reused, nullptr);
    assert_int_equal(lapse_service_stop_wait(*state, &reused.task), LAPSE_IDLE);
    assert_int_equal(probe_start(*state, &reused, HOUR), 0);
    assert_int_equal(lapse_service_stop_wait(*state, &reused.task), LAPSE_STOPPED);
    assert_int_equal(probe_start(*state, &reused, 0), 0);
    assert_false(for_the_old.returned);
    gate_open = true;
    waiter_end(&for_the_old);
    let_pass(*state, MILLISECOND);
    assert_int_equal(reused.ended, 1);
}

#ifndef _WIN32
static void ignore(int)
{
}

static void neither_a_signal_nor_cancellation_cuts_a_wait_short(void **state)
{
    probe task;
    waiter other;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, nullptr);
    probe_hold(*state, &task, nullptr);
    waiter_begin(&other, *state, &task.task);
    sleep_ns(5 * MILLISECOND);
    pthread_kill(other.thread, SIGUSR1);
    pthread_cancel(other.thread);
    sleep_ns(5 * MILLISECOND);
    assert_false(other.returned);
    task.held = false;
    waiter_end(&other);
}

#endif

static void after_shutdown_nothing_starts_or_runs_and_stops_still_work(void **)
{
    for (lapse_kind kind = LAPSE_WHEEL; kind <= LAPSE_LIST; kind++) {
        lapse_service *service = lapse_service_new(&(lapse_service_options){.kind = kind});
        probe blocker, running, due;
        probe_hold(service, &blocker, nullptr); /* so that the next two come due in one advance */
        probe_init(&running, restart);
        probe_init(&due, nullptr);
        running.held = true;
        probe_start(service, &running, 0);
        probe_start(service, &due, 0);
        sleep_ns(MILLISECOND);
        blocker.held = false;
        AWAIT(running.begun);

        lapse_service_shutdown(service);
        assert_int_equal(probe_start(service, &blocker, 0), LAPSE_ESHUTDOWN);
        running.held = false;
        AWAIT(running.ended);
        sleep_ns(5 * MILLISECOND);
        assert_int_equal(running.result, LAPSE_ESHUTDOWN);
        assert_int_equal(lapse_service_stop(service, &due.task), LAPSE_STOPPED);
        lapse_service_free(service);
        assert_int_equal(due.begun, 0);
    }
}

static void restart_until_refused(lapse_service *service, probe *self)
{
    int error;
    AWAIT((error = lapse_service_start(service, &self->task, HOUR)) != 0);
    self->result = error;
    sleep_ns(MILLISECOND);
}

static void free_waits_for_the_callback_and_lets_waiters_go(void **)
{
    for (int round = 0; round < 20; round++) {
        lapse_service *service = lapse_service_new(nullptr);
        probe task;
        waiter waiters[4];
        probe_hold(service, &task, restart_until_refused);
        for (size_t i = 0; i < COUNT_OF(waiters); i++)
            waiter_begin(&waiters[i], service, &task.task);
        task.held = false;
        lapse_service_free(service);
        assert_int_equal(task.ended, 1);
        assert_int_equal(task.result, LAPSE_ESHUTDOWN);
        for (size_t i = 0; i < COUNT_OF(waiters); i++)
            waiter_end(&waiters[i]);
    }
}

static void *close_at_gate(void *service)
{
    return lapse_service_close(service, task_at_gate) == 1 ? service : nullptr;
}

static void closing_waits_for_the_callback_and_counts_as_one_for_other_threads(void **state)
{
    probe running, pending;
    close_gate();
    probe_init(&pending, nullptr);
    probe_start(*state, &pending, HOUR);
    probe_hold(*state, &running, nullptr);
    pthread_t closer;
    assert_int_equal(pthread_create(&closer, nullptr, close_at_gate, *state), 0);
    AWAIT(waiters_of(*state) > 0);
    assert_int_equal(entered, 0);
    running.held = false;
    AWAIT(entered);

    waiter other;
    waiter_begin(&other, *state, &pending.task);
    gate_open = true;
    waiter_end(&other);
    void *closed;
    pthread_join(closer, &closed);
    assert_non_null(closed);
}

/* Its plain members are the evidence: a sanitizer objects if a callback outlives stop-and-wait. */
typedef struct {
    lapse_task task;
    bool restarts;
    unsigned runs;
} job;

static atomic_uint faults;

static void run_job(lapse_service *service, lapse_task *task)
{
    job *self = lapse_container_of(task, job, task);
    self->runs++;
    if (self->restarts)
        faults += lapse_service_start(service, task, 0) != 0;
}

static void *churn(void *service)
{
    static _Atomic uint64_t seeds;
    uint64_t seed = seeds++;
    job *jobs[16] = {};
    for (size_t step = 0, steps = 20000; step < steps + COUNT_OF(jobs); step++) {
        job **slot = &jobs[step < steps ? random_below(&seed, COUNT_OF(jobs)) : step - steps];
        uint64_t action = random_below(&seed, 4), delay = random_below(&seed, 20 * MICROSECOND);
        if (!*slot) {
            *slot = calloc(1, sizeof **slot);
            (*slot)->restarts = action % 2;
            lapse_task_init(&(*slot)->task, run_job);
            faults += lapse_service_start(service, &(*slot)->task, delay) != 0;
        }
        lapse_task *task = &(*slot)->task;
        if (action == 0 || step >= steps) {
            lapse_stop_result found = lapse_service_stop_wait(service, task);
            faults += found == LAPSE_RUNNING && (*slot)->runs == 0;
            faults += lapse_service_stop(service, task) != LAPSE_IDLE;
            free(*slot);
            *slot = nullptr;
        } else if (action == 1) {
            lapse_service_stop(service, task);
        } else {
            faults += (action == 2 ? lapse_service_start : lapse_service_postpone)(service, task,
                                                                                   delay) != 0;
        }
        if (step % 256 == 0)
            sleep_ns(MICROSECOND);
    }
    return nullptr;
}

static void many_threads_start_stop_wait_and_free(void **)
{
    for (lapse_kind kind = LAPSE_WHEEL; kind <= LAPSE_LIST; kind++) {
        lapse_service *service =
            lapse_service_new(&(lapse_service_options){.kind = kind, .resolution_ns = 1000});
        pthread_t threads[8];
        for (size_t i = 0; i < COUNT_OF(threads); i++)
            assert_int_equal(pthread_create(&threads[i], nullptr, churn, service), 0);
        for (size_t i = 0; i < COUNT_OF(threads); i++)
            pthread_join(threads[i], nullptr);
        let_pass(service, MILLISECOND);
        lapse_service_free(service);
        assert_int_equal(faults, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVICE_TEST(stop_does_not_wait_and_cancels_a_restart),
        SERVICE_TEST(stop_wait_undoes_every_start_made_while_it_waits),
        SERVICE_TEST(stop_wait_from_the_tasks_own_callback_does_not_wait),
        SERVICE_TEST(stop_wait_ends_a_running_periodic_task),
        SERVICE_TEST(a_callback_may_free_its_task_while_another_thread_waits),
        SERVICE_TEST(a_new_task_at_a_running_tasks_address_is_a_stranger),
#ifndef _WIN32
        SERVICE_TEST(neither_a_signal_nor_cancellation_cuts_a_wait_short),
#endif
        cmocka_unit_test(after_shutdown_nothing_starts_or_runs_and_stops_still_work),
        cmocka_unit_test(free_waits_for_the_callback_and_lets_waiters_go),
        SERVICE_TEST(closing_waits_for_the_callback_and_counts_as_one_for_other_threads),
        cmocka_unit_test(many_threads_start_stop_wait_and_free),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
