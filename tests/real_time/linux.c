/* SPDX-License-Identifier: MIT */
/*
 * What the service and the descriptor ask of Linux, and what they do when it refuses.
 * The linker's --wrap puts the functions below in front of the real calls.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <lapse/driver.h>

#include "probe.h"
#include "support/failing_alloc.h"

int __real_timerfd_create(int clock, int flags);
int __real_timerfd_settime(int fd, int flags, const struct itimerspec *to, struct itimerspec *from);
int __real_clock_gettime(clockid_t clock, struct timespec *time);
ssize_t __real_read(int fd, void *bytes, size_t size);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument);
int __real_pthread_mutex_lock(pthread_mutex_t *mutex);
int __real_pthread_mutex_trylock(pthread_mutex_t *mutex);

typedef enum : uint8_t { NOTHING, CREATING, SETTING, SPAWNING } call;
static _Atomic call refused;
static atomic_int settings, wake_ups, timer_clock, timer_fd;
static atomic_uint clocks_read;
static atomic_bool reading;
static lapse_service *borrowed;
static char clock_source[16];
static _Atomic time_t fine_jump, coarse_jump; /* seconds that the cycle counter has missed */

static bool refuse(call which, int cause)
{
    if (refused == which)
        errno = cause;
    return refused == which;
}

int __wrap_timerfd_create(int clock, int flags)
{
    timer_clock = clock;
    timer_fd = refuse(CREATING, EMFILE) ? -1 : __real_timerfd_create(clock, flags);
    return timer_fd;
}

int __wrap_timerfd_settime(int fd, int flags, const struct itimerspec *to, struct itimerspec *from)
{
    settings++;
    return refuse(SETTING, EBADF) ? -1 : __real_timerfd_settime(fd, flags, to, from);
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    clocks_read |= 1U << clock;
    int result = __real_clock_gettime(clock, time);
    time->tv_sec += clock == CLOCK_MONOTONIC_COARSE ? coarse_jump : fine_jump;
    return result;
}

FILE *__wrap_fopen(const char *path, const char *)
{
    assert_non_null(strstr(path, "current_clocksource"));
    return clock_source[0] ? fmemopen(clock_source, strlen(clock_source), "r") : nullptr;
}

ssize_t __wrap_read(int fd, void *bytes, size_t size)
{
    reading = true;
    ssize_t result = __real_read(fd, bytes, size);
    reading = false;
    wake_ups++;
    return result;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument)
{
    return refused == SPAWNING ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
}

static thread_local int locks_waited_for, tries_to_fail;

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    locks_waited_for++;
    return __real_pthread_mutex_lock(mutex);
}

int __wrap_pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return tries_to_fail-- > 0 ? EBUSY : __real_pthread_mutex_trylock(mutex);
}

/* ---- What a call costs ---- */

static void a_call_that_meets_another_does_not_go_to_sleep_at_once(void **state)
{
    probe task;
    probe_init(&task, nullptr);
    probe_start(*state, &task, HOUR);
    locks_waited_for = 0;
    tries_to_fail = 10;
    assert_int_equal(lapse_service_stop(*state, &task.task), LAPSE_STOPPED);
    assert_int_equal(locks_waited_for, 0);
}

static void a_heartbeat_takes_no_lock_and_a_far_deadline_only_the_coarse_clock(void **state)
{
    probe task;
    probe_init(&task, nullptr);
    probe_start(*state, &task, HOUR);
    uint64_t deadline_ns = now_ns() + 2 * HOUR;
    clocks_read = 0;
    assert_int_equal(lapse_service_start_at(*state, &task.task, deadline_ns), 0);
    tries_to_fail = locks_waited_for = 0;
    assert_true(lapse_service_extend(*state, &task.task, deadline_ns + HOUR));
    assert_int_equal(clocks_read, 1U << CLOCK_MONOTONIC_COARSE);
    assert_int_equal(lapse_service_postpone(*state, &task.task, 4 * HOUR), 0);
    assert_true(tries_to_fail == 0 && locks_waited_for == 0);
    lapse_service_stop(*state, &task.task);
}

/* The thread's alarm has passed, as if it were slow to wake. */
static void a_deadline_that_is_past_waits_for_no_tick(void **)
{
    lapse_service *service =
        lapse_service_new(&(lapse_service_options){.resolution_ns = MILLISECOND});
    probe first, late;
    probe_init(&first, nullptr);
    probe_init(&late, nullptr);
    probe_start(service, &first, HOUR);
    fine_jump = coarse_jump = 7200;
    lapse_service_start_at(service, &late.task, now_ns());
    bool is_due = lapse_service_deadline(service, &late.task) <= now_ns();
    lapse_service_free(service);
    fine_jump = coarse_jump = 0;
    assert_true(is_due);
}

static void read_name(lapse_service *, probe *self)
{
    char name[16];
    self->result = prctl(PR_GET_NAME, name) == 0 && strcmp(name, "lapse") == 0;
}

static void the_thread_has_a_name(void **state)
{
    probe task;
    probe_init(&task, read_name);
    probe_start(*state, &task, 0);
    lapse_service_flush(*state);
    assert_true(task.result);
}

/* ---- Wake-ups and clocks ---- */

static void nothing_due_means_no_wake_up_and_a_later_start_no_system_call(void **state)
{
    wake_ups = 0;
    settings = 0;
    sleep_ns(50 * MILLISECOND);
    probe tasks[3];
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        probe_init(&tasks[i], nullptr);
        probe_start(*state, &tasks[i], (i + 2) * HOUR);
    }
    lapse_service_stop(*state, &tasks[0].task);
    lapse_service_postpone(*state, &tasks[1].task, 9 * HOUR);
    assert_int_equal(settings, 1);
    probe_start(*state, &tasks[2], HOUR);
    assert_int_equal(settings, 2);
    sleep_ns(50 * MILLISECOND);
    assert_int_equal(wake_ups, 0);

    let_pass(*state, 5 * MILLISECOND);
    sleep_ns(50 * MILLISECOND);
    assert_int_equal(wake_ups, 1);
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        lapse_service_stop(*state, &tasks[i].task);
}

static void do_nothing(lapse_queue *, lapse_timer *)
{
}

static void the_descriptor_is_set_only_when_the_wake_up_moves_earlier_or_has_passed(void **)
{
    lapse_driver *driver = lapse_driver_new(nullptr);
    lapse_timer timer;
    lapse_timer_init(&timer, do_nothing);
    settings = 0;
    for (int i = 0; i < 1000; i++) {
        assert_int_equal(lapse_driver_start(driver, &timer, HOUR), 0);
        assert_int_equal(lapse_driver_postpone(driver, &timer, 2 * HOUR), 0);
        assert_true(lapse_driver_stop(driver, &timer));
        assert_int_equal(lapse_driver_run(driver), 0);
    }
    assert_int_equal(settings, 1);
    lapse_driver_start(driver, &timer, 0);
    assert_int_equal(settings, 2);
    struct pollfd alarm = {.fd = lapse_driver_fd(driver), .events = POLLIN};
    assert_int_equal(poll(&alarm, 1, -1), 1);
    assert_int_equal(lapse_driver_run(driver), 0);
    assert_int_equal(settings, 3);
    assert_int_equal(poll(&alarm, 1, 10), 0);
    assert_int_equal(fcntl(alarm.fd, F_GETFD), FD_CLOEXEC);
    lapse_driver_free(driver);
}

static void assert_alarm_rings_a_while_before(uint64_t first_ns)
{
    uint64_t before_ns = now_ns();
    struct itimerspec left;
    assert_int_equal(timerfd_gettime(timer_fd, &left), 0);
    uint64_t ring_ns = before_ns + (uint64_t)left.it_value.tv_sec * 1000 * MILLISECOND +
                       (uint64_t)left.it_value.tv_nsec;
    assert_in_range(ring_ns, first_ns - HOUR / 2, first_ns - MILLISECOND);
}

static void a_crowd_brings_the_wake_up_forward_so_that_it_moves_in_good_time(void **)
{
    static lapse_task crowd[50000];
    lapse_driver *driver = lapse_driver_new(nullptr);
    uint64_t first_ns = now_ns() + HOUR;
    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        lapse_timer_init(&crowd[i].timer, do_nothing);
        assert_int_equal(lapse_driver_start(driver, &crowd[i].timer, HOUR), 0);
    }
    assert_alarm_rings_a_while_before(first_ns);
    lapse_driver_free(driver);

    lapse_service *service = lapse_service_new(nullptr);
    first_ns = now_ns() + HOUR;
    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        lapse_task_init(&crowd[i], probe_run);
        assert_int_equal(lapse_service_start(service, &crowd[i], HOUR), 0);
    }
    assert_alarm_rings_a_while_before(first_ns);
    lapse_service_free(service);
}

static void the_caller_picks_whether_suspension_counts_and_the_wall_clock_never_does(void **)
{
    for (int counts = 0; counts <= 1; counts++) {
        const clockid_t clock = counts ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;
        clocks_read = 0;
        lapse_service *service =
            lapse_service_new(&(lapse_service_options){.count_suspended = counts});
        probe task;
        probe_init(&task, nullptr);
        lapse_service_start(service, &task.task, HOUR);
        assert_int_equal(timer_clock, clock);
        assert_int_equal(clocks_read, 1U << clock);
        let_pass(service, MILLISECOND);
        lapse_service_free(service);
        assert_int_equal(clocks_read, 1U << clock | 1U << CLOCK_MONOTONIC);
    }
}

/* Starts a timer a thousand times, each a second later by the clock but not by the counter. */
static void assert_jumps_are_seen(const char *source, bool by_coarse_clock)
{
    snprintf(clock_source, sizeof clock_source, "%s", source);
    lapse_driver *driver = lapse_driver_new(&(lapse_driver_options){.resolution_ns = MILLISECOND});
    lapse_timer timer;
    lapse_timer_init(&timer, do_nothing);
    int early = 0;
    for (int i = 0; i < 1000; i++) {
        fine_jump++;
        coarse_jump += by_coarse_clock;
        uint64_t due_ns = now_ns() + HOUR;
        lapse_driver_start(driver, &timer, HOUR);
        early += lapse_deadline(&timer) * MILLISECOND < due_ns;
    }
    fine_jump = coarse_jump = 0;
    lapse_driver_free(driver);
    assert_int_equal(early, 0);
}

static void a_cycle_counter_that_the_kernel_does_not_use_makes_nothing_early(void **)
{
    assert_jumps_are_seen("hpet\n", false);
    assert_jumps_are_seen("tsc-early\n", false);
    assert_jumps_are_seen("", false);
}

static void a_cycle_counter_that_a_suspension_resets_makes_nothing_early(void **)
{
    assert_jumps_are_seen("tsc\n", true);
}

/* Sandboxes do this, and poll then fails at once. */
static void a_limit_of_no_descriptors_does_not_spin_the_thread(void **state)
{
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max}), 0);
    settings = 0;
    let_pass(*state, 0);
    sleep_ns(50 * MILLISECOND);
    int seen = settings;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &before), 0);
    assert_in_range(seen, 1, 3);
}

/* ---- Refusals ---- */

static void assert_all_released(size_t bytes_before)
{
    assert_int_equal(alloc_live_bytes(), bytes_before);
    assert_int_equal(fcntl(timer_fd, F_GETFD), -1);
}

static void a_refused_descriptor_or_thread_is_an_error_and_leaks_nothing(void **)
{
    const struct {
        call which;
        int cause;
    } cases[] = {{CREATING, EMFILE}, {SPAWNING, EAGAIN}};
    size_t before = alloc_live_bytes();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        refused = cases[i].which;
        lapse_service *service = lapse_service_new(nullptr);
        refused = NOTHING;
        assert_null(service);
        assert_int_equal(errno, cases[i].cause);
        assert_all_released(before);
    }
}

static void *make_and_free_while_cancelled(void *finished)
{
    pthread_cancel(pthread_self());
    lapse_driver_free(lapse_driver_new(nullptr));
    lapse_service_free(lapse_service_new(nullptr));
    *(bool *)finished = true;
    return nullptr;
}

static void a_cancelled_thread_finishes_freeing(void **)
{
    size_t before = alloc_live_bytes();
    bool finished = false;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, nullptr, make_and_free_while_cancelled, &finished), 0);
    pthread_join(thread, nullptr);
    assert_true(finished);
    assert_all_released(before);
}

static void each_failed_allocation_is_an_error_and_loses_nothing(void **)
{
    static probe tasks[300];
    size_t before = alloc_live_bytes();
    for (lapse_kind kind = LAPSE_WHEEL; kind <= LAPSE_LIST; kind++) {
        for (size_t allowed = 0, failures = 1; failures; allowed++) {
            alloc_fail_after(allowed);
            lapse_service *service = lapse_service_new(&(lapse_service_options){.kind = kind});
            assert_true(service || errno == ENOMEM);
            for (size_t i = 0; service && i < COUNT_OF(tasks); i++) {
                probe_init(&tasks[i], nullptr);
                tasks[i].result = probe_start(service, &tasks[i], HOUR);
                assert_true(tasks[i].result == 0 || tasks[i].result == LAPSE_ENOMEM);
            }
            for (size_t i = 0; service && i < COUNT_OF(tasks); i++) {
                if (tasks[i].result == 0)
                    assert_int_equal(probe_start(service, &tasks[i], 0), 0);
                else
                    assert_int_equal(lapse_service_stop(service, &tasks[i].task), LAPSE_IDLE);
            }
            for (size_t i = 0; service && i < COUNT_OF(tasks); i++)
                AWAIT(tasks[i].result != 0 || tasks[i].ended);
            lapse_service_free(service);
            failures = alloc_stop_failing();
            assert_all_released(before);
        }
    }
}

static void count_period(lapse_service *, lapse_periodic_task *, uint64_t)
{
    wake_ups++;
}

static void a_periodic_task_on_a_full_heap_needs_no_memory(void **)
{
    static probe fillers[5000];
    lapse_service *service = lapse_service_new(&(lapse_service_options){.kind = LAPSE_HEAP});
    lapse_periodic_task periodic;
    lapse_periodic_task_init(&periodic, count_period);
    assert_int_equal(lapse_service_start_periodic(service, &periodic, 0, MILLISECOND), 0);
    alloc_fail_after(0);
    int error = 0;
    for (size_t i = 0; !error && i < COUNT_OF(fillers); i++) {
        probe_init(&fillers[i], nullptr);
        error = probe_start(service, &fillers[i], HOUR);
    }
    wake_ups = 0;
    AWAIT(wake_ups >= 10);
    alloc_stop_failing();
    assert_int_equal(error, LAPSE_ENOMEM);
    assert_int_not_equal(lapse_service_stop_wait(service, &periodic.task), LAPSE_IDLE);
    lapse_service_free(service);
}

static void a_start_that_cannot_set_the_alarm_changes_nothing(void **state)
{
    probe task;
    probe_init(&task, nullptr);
    probe_start(*state, &task, HOUR);
    refused = SETTING;
    int error = lapse_service_start(*state, &task.task, 0);
    refused = NOTHING;
    assert_int_equal(error, LAPSE_ESYSTEM);
    assert_int_equal(errno, EBADF);
    let_pass(*state, MILLISECOND);
    assert_int_equal(lapse_service_stop(*state, &task.task), LAPSE_STOPPED);
}

static void *start_elsewhere(void *task)
{
    probe *self = task;
    self->result = probe_start(borrowed, self, 20 * MILLISECOND);
    return nullptr;
}

static void a_task_runs_though_there_is_no_memory_for_the_callers_queue_or_room_in_it(void **)
{
    for (size_t allowed = 0, failures = 1; failures; allowed++) {
        borrowed = lapse_service_new(&(lapse_service_options){.kind = LAPSE_HEAP});
        probe task;
        probe_init(&task, nullptr);
        probe_start(borrowed, &task, HOUR);
        alloc_fail_after(allowed);
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, nullptr, start_elsewhere, &task), 0);
        pthread_join(thread, nullptr);
        failures = alloc_stop_failing();
        assert_int_equal(task.result, 0);
        AWAIT(task.ended);
        lapse_service_free(borrowed);
    }
}

static void free_the_service(lapse_service *service, probe *)
{
    lapse_service_free(service);
}

static void free_at_release(lapse_service *service, lapse_task *)
{
    lapse_service_free(service);
}

static void a_callback_may_free_its_service(void **)
{
    size_t before = alloc_live_bytes();
    lapse_service *service = lapse_service_new(nullptr);
    probe first, second;
    probe_hold(service, &first, free_the_service);
    probe_init(&second, nullptr);
    probe_start(service, &second, 0);
    first.held = false;
    AWAIT(alloc_live_bytes() == before);
    assert_true(first.ended == 1 && second.begun == 0);

    service = lapse_service_new(nullptr);
    probe_init(&first, nullptr);
    probe_start(service, &first, HOUR);
    assert_int_equal(lapse_service_close(service, free_at_release), 1);
    assert_all_released(before);
}

/* As a daemon does. The number then goes to another file, which the service must leave alone. */
static int replace_descriptor(lapse_service *service, probe *pending, uint64_t delay_ns)
{
    probe_init(pending, nullptr);
    probe_start(service, pending, 0);
    AWAIT(pending->ended && reading);
    sleep_ns(50 * MILLISECOND); /* for it to be inside that read */
    probe_start(service, pending, delay_ns);
    int number = timer_fd, other = open("/dev/null", O_RDONLY);
    assert_int_equal(dup2(other, number), number);
    close(other);
    return number;
}

static void tasks_still_run_after_the_program_has_closed_the_descriptor(void **)
{
    lapse_service *service = lapse_service_new(nullptr);
    probe pending;
    int number = replace_descriptor(service, &pending, 100 * MILLISECOND);
    AWAIT(pending.ended == 2);
    AWAIT(lapse_service_start(service, &pending.task, MILLISECOND) == 0);
    AWAIT(pending.ended == 3);
    lapse_service_free(service);
    assert_int_equal(close(number), 0);
}

static void a_thread_that_cannot_be_woken_is_an_error_and_holds_nobody_up(void **)
{
    size_t before = alloc_live_bytes();
    lapse_service *service = lapse_service_new(nullptr);
    int alarm = dup(timer_fd);
    probe pending;
    int number = replace_descriptor(service, &pending, HOUR);
    assert_int_equal(lapse_service_start(service, &pending.task, 0), LAPSE_ESYSTEM);
    lapse_service_flush(service);
    assert_int_equal(lapse_service_close(service, nullptr), 1);
    lapse_service_free(service);
    timerfd_settime(alarm, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, nullptr);
    AWAIT(alloc_live_bytes() == before);
    assert_true(close(number) == 0 && close(alarm) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVICE_TEST(a_call_that_meets_another_does_not_go_to_sleep_at_once),
        SERVICE_TEST(a_heartbeat_takes_no_lock_and_a_far_deadline_only_the_coarse_clock),
        cmocka_unit_test(a_deadline_that_is_past_waits_for_no_tick),
        SERVICE_TEST(the_thread_has_a_name),
        SERVICE_TEST(nothing_due_means_no_wake_up_and_a_later_start_no_system_call),
        cmocka_unit_test(the_descriptor_is_set_only_when_the_wake_up_moves_earlier_or_has_passed),
        cmocka_unit_test(a_crowd_brings_the_wake_up_forward_so_that_it_moves_in_good_time),
        cmocka_unit_test(the_caller_picks_whether_suspension_counts_and_the_wall_clock_never_does),
        cmocka_unit_test(a_cycle_counter_that_the_kernel_does_not_use_makes_nothing_early),
        cmocka_unit_test(a_cycle_counter_that_a_suspension_resets_makes_nothing_early),
        SERVICE_TEST(a_limit_of_no_descriptors_does_not_spin_the_thread),
        cmocka_unit_test(a_refused_descriptor_or_thread_is_an_error_and_leaks_nothing),
        cmocka_unit_test(a_cancelled_thread_finishes_freeing),
        cmocka_unit_test(each_failed_allocation_is_an_error_and_loses_nothing),
        cmocka_unit_test(a_periodic_task_on_a_full_heap_needs_no_memory),
        SERVICE_TEST(a_start_that_cannot_set_the_alarm_changes_nothing),
        cmocka_unit_test(a_task_runs_though_there_is_no_memory_for_the_callers_queue_or_room_in_it),
        cmocka_unit_test(a_callback_may_free_its_service),
        cmocka_unit_test(tasks_still_run_after_the_program_has_closed_the_descriptor),
        cmocka_unit_test(a_thread_that_cannot_be_woken_is_an_error_and_holds_nobody_up),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
