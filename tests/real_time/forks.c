/* SPDX-License-Identifier: MIT */
/* A service in the child of a fork. */
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"
#include "real_time/service.h"

static void count_period(lapse_service *, lapse_periodic_task *, uint64_t)
{
}

static bool exits_cleanly(pid_t child)
{
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

/* Forks a child that tries every call. */
static void assert_child_is_refused(lapse_service *service, lapse_task *task)
{
    pid_t child = fork();
    if (child == 0) {
        lapse_periodic_task periodic;
        lapse_periodic_task_init(&periodic, count_period);
        bool right = lapse_service_start(service, task, 0) == LAPSE_EFORKED &&
                     lapse_service_postpone(service, task, 0) == LAPSE_EFORKED &&
                     lapse_service_start_periodic(service, &periodic, 0, 1) == LAPSE_EFORKED &&
                     !lapse_service_extend(service, task, HOUR) &&
                     lapse_service_stop(service, task) == LAPSE_IDLE &&
                     lapse_service_stop_wait(service, task) == LAPSE_IDLE &&
                     !lapse_service_pending(service, task) && lapse_service_count(service) == 0 &&
                     lapse_service_close(service, nullptr) == 0;
        lapse_service_flush(service);
        lapse_service_shutdown(service);
        lapse_service_free(service);
        _exit(right ? 0 : 1);
    }
    assert_true(exits_cleanly(child));
}

static void a_child_forked_during_a_callback_gets_errors(void **state)
{
    probe task;
    probe_hold(*state, &task, nullptr);
    assert_child_is_refused(*state, &task.task);
    task.held = false;
    let_pass(*state, MILLISECOND);
}

static void a_child_forked_while_the_lock_is_held_gets_errors(void **state)
{
    probe task;
    probe_init(&task, nullptr);
    let_pass(*state, 0);
    probe_start(*state, &task, HOUR);
    lapse_service *service = *state;
    task_queue_lock(service->queues[FIRST_QUEUE]);
    lapse_system_lock(&service->lock);
    assert_child_is_refused(service, &task.task);
    lapse_system_unlock(&service->lock);
    task_queue_unlock(service->queues[FIRST_QUEUE]);
    lapse_service_stop(service, &task.task);
}

static void a_child_does_not_keep_its_parents_task_from_running(void **state)
{
    probe task;
    probe_init(&task, nullptr);
    let_pass(*state, 0);
    probe_start(*state, &task, 100 * MILLISECOND);
    assert_child_is_refused(*state, &task.task);
    AWAIT(task.ended);
    assert_false(task.early);
    lapse_service_stop_wait(*state, &task.task);
}

static void leave(void *status)
{
    _exit(*(int *)status);
}

/* The child's thread ends in a thread-specific destructor, which skips the exit handlers. */
static void fork_and_return(lapse_service *, probe *self)
{
    static int success;
    pid_t child = fork();
    pthread_key_t key;
    if (child != 0)
        self->result = exits_cleanly(child);
    else if (pthread_key_create(&key, leave) != 0 || pthread_setspecific(key, &success) != 0)
        _exit(1);
}

static void a_child_that_returns_from_a_callback_ends(void **state)
{
    probe task;
    probe_init(&task, fork_and_return);
    probe_start(*state, &task, 0);
    let_pass(*state, MILLISECOND);
    assert_true(task.result);
}

static void a_child_may_make_its_own_service(void **state)
{
    let_pass(*state, 0); /* a sanitizer's locks do not survive a fork during a thread's start */
    pid_t child = fork();
    if (child == 0) {
        lapse_service *own = lapse_service_new(nullptr);
        let_pass(own, MILLISECOND);
        lapse_service_free(own);
        _exit(0);
    }
    assert_true(exits_cleanly(child));
}

static lapse_service *watched;
static int early_result;

static void start_in_child(void)
{
    probe task;
    probe_init(&task, nullptr);
    early_result = watched ? probe_start(watched, &task, 0) : 0;
}

static void a_fork_handler_that_runs_before_the_librarys_gets_errors_too(void **state)
{
    watched = *state;
    pid_t child = fork();
    if (child == 0)
        _exit(early_result != LAPSE_EFORKED);
    watched = nullptr;
    assert_true(exits_cleanly(child));
}

int main(void)
{
    pthread_atfork(nullptr, nullptr, start_in_child);
    const struct CMUnitTest tests[] = {
        SERVICE_TEST(a_child_forked_during_a_callback_gets_errors),
        SERVICE_TEST(a_child_forked_while_the_lock_is_held_gets_errors),
        SERVICE_TEST(a_child_does_not_keep_its_parents_task_from_running),
        SERVICE_TEST(a_child_that_returns_from_a_callback_ends),
        SERVICE_TEST(a_fork_handler_that_runs_before_the_librarys_gets_errors_too),
        SERVICE_TEST(a_child_may_make_its_own_service),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
