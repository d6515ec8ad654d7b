/* SPDX-License-Identifier: MIT */
/* When the service runs a task. */
#include <errno.h>
#include <signal.h>

#include "probe.h"
#include "support/random.h"

static void no_task_runs_early_on_any_back_end_or_resolution(void **)
{
    static const uint64_t resolutions[] = {0, 1, 333, 7 * MILLISECOND};
    uint64_t seed = 1;
    for (lapse_kind kind = LAPSE_WHEEL; kind <= LAPSE_LIST; kind++) {
        for (size_t r = 0; r < COUNT_OF(resolutions); r++) {
            lapse_service *service = lapse_service_new(
                &(lapse_service_options){sizeof(lapse_service_options), kind, resolutions[r],
                                         .count_suspended = SYSTEM_IS_LINUX && r % 2});
            probe probes[50];
            for (size_t i = 0; i < COUNT_OF(probes); i++) {
                probe_init(&probes[i], nullptr);
                uint64_t delay = random_below(&seed, 10 * MILLISECOND);
                assert_int_equal(probe_start(service, &probes[i], delay), 0);
                sleep_ns(random_below(&seed, 100 * MICROSECOND));
            }
            let_pass(service, 10 * MILLISECOND);
            for (size_t i = 0; i < COUNT_OF(probes); i++) {
                assert_int_equal(probes[i].ended, 1);
                assert_false(probes[i].early);
            }
            lapse_service_free(service);
        }
    }
}

static void dawdle_then_restart_once(lapse_service *service, probe *self)
{
    if (self->begun == 1) {
        sleep_ns(20 * MILLISECOND);
        probe_start(service, self, 10 * MILLISECOND);
    }
}

static void a_start_after_a_long_callback_counts_from_the_real_time(void **state)
{
    probe slow;
    probe_init(&slow, dawdle_then_restart_once);
    probe_start(*state, &slow, 0);
    AWAIT(slow.ended == 2);
    assert_false(slow.early);
}

static void a_sooner_task_does_not_wait_for_a_later_one(void **state)
{
    probe later;
    probe_init(&later, nullptr);
    probe_start(*state, &later, HOUR);
    let_pass(*state, MILLISECOND);
    assert_int_equal(lapse_service_stop(*state, &later.task), LAPSE_STOPPED);
    assert_int_equal(lapse_service_stop(*state, &later.task), LAPSE_IDLE);
    assert_int_equal(later.begun, 0);
}

static void a_delay_that_overflows_stays_pending_and_delays_nothing(void **state)
{
    const uint64_t delays[] = {UINT64_MAX, UINT64_MAX - now_ns(), INT64_MAX,
                               INT64_MAX - now_ns() - HOUR, HOUR * 24 * 365 * 100};
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        probe far;
        probe_init(&far, nullptr);
        assert_int_equal(probe_start(*state, &far, delays[i]), 0);
        let_pass(*state, MILLISECOND);
        assert_int_equal(lapse_service_postpone(*state, &far.task, delays[i]), 0);
        let_pass(*state, MILLISECOND);
        assert_int_equal(lapse_service_stop(*state, &far.task), LAPSE_STOPPED);
        assert_int_equal(far.begun, 0);
    }
}

static void postponing_moves_a_deadline_either_way(void **state)
{
    probe blocker, task;
    probe_hold(*state, &blocker, nullptr);
    probe_init(&task, nullptr);
    assert_int_equal(lapse_service_postpone(*state, &task.task, MILLISECOND), 0);
    assert_int_equal(lapse_service_postpone(*state, &task.task, HOUR), 0);
    blocker.held = false;
    let_pass(*state, 2 * MILLISECOND);
    assert_int_equal(task.begun, 0);

    task.due_ns = now_ns() + MILLISECOND;
    assert_int_equal(lapse_service_postpone(*state, &task.task, MILLISECOND), 0);
    AWAIT(task.ended);
    assert_false(task.early);
}

constexpr size_t CROWD = 100000;
static lapse_task crowd[CROWD];
static atomic_size_t in_order;

static void count_in_order(lapse_service *, lapse_task *task)
{
    in_order += task == &crowd[in_order];
}

static void a_mass_expiry_runs_every_task_in_order(void **state)
{
    probe blocker;
    probe_hold(*state, &blocker, nullptr);
    for (size_t i = 0; i < CROWD; i++) {
        lapse_task_init(&crowd[i], count_in_order);
        assert_int_equal(lapse_service_start(*state, &crowd[i], MILLISECOND), 0);
    }
    blocker.held = false;
    let_pass(*state, MILLISECOND);
    assert_int_equal(in_order, CROWD);
}

typedef struct {
    lapse_periodic_task periodic;
    uint64_t first_ns; /* no later than the first deadline */
    uint64_t periods, calls, most_at_once;
    bool early;
    atomic_bool done;
} metronome;

constexpr uint64_t BEAT_NS = 1'700'001;
constexpr uint64_t BEATS = 100;
constexpr uint64_t COARSE_NS = 1'000'000;

static void beat(lapse_service *service, lapse_periodic_task *periodic, uint64_t periods)
{
    metronome *self = lapse_container_of(periodic, metronome, periodic);
    self->periods += periods;
    self->most_at_once = periods > self->most_at_once ? periods : self->most_at_once;
    self->early |= now_ns() < self->first_ns + (self->periods - 1) * BEAT_NS;
    if (++self->calls == 1)
        sleep_ns(10 * BEAT_NS);
    if (self->periods >= BEATS && self->calls > 1) {
        lapse_service_stop(service, &periodic->task);
        self->done = true;
    }
}

static void a_periodic_task_keeps_its_phase_and_reports_missed_periods(void **)
{
    lapse_service *service =
        lapse_service_new(&(lapse_service_options){.resolution_ns = COARSE_NS});
    metronome self = {.first_ns = now_ns() + MILLISECOND};
    lapse_periodic_task_init(&self.periodic, beat);
    assert_int_equal(lapse_service_start_periodic(service, &self.periodic, MILLISECOND, BEAT_NS),
                     0);
    uint64_t last_ns = now_ns() + MILLISECOND;
    AWAIT(self.done);
    lapse_service_free(service);

    assert_false(self.early);
    assert_true(self.most_at_once >= 9);
    uint64_t next_ns = lapse_deadline(&self.periodic.task.timer) * COARSE_NS;
    assert_in_range(next_ns - self.periods * BEAT_NS, self.first_ns, last_ns + COARSE_NS);
}

static void count_periods(lapse_service *, lapse_periodic_task *periodic, uint64_t periods)
{
    lapse_container_of(periodic, metronome, periodic)->periods += periods;
}

static void a_period_that_overflows_runs_once_and_stays_pending(void **state)
{
    metronome self = {};
    lapse_periodic_task_init(&self.periodic, count_periods);
    assert_int_equal(lapse_service_start_periodic(*state, &self.periodic, 0, UINT64_MAX), 0);
    let_pass(*state, 2 * MILLISECOND);
    assert_int_equal(lapse_service_stop(*state, &self.periodic.task), LAPSE_STOPPED);
    assert_int_equal(self.periods, 1);
}

static void run_again(lapse_service *service, lapse_task *task)
{
    in_order++;
    lapse_service_start(service, task, 0);
}

static void a_flush_ends_though_more_than_a_batch_is_always_due(void **)
{
    lapse_service *service = lapse_service_new(&(lapse_service_options){.resolution_ns = HOUR});
    in_order = 0;
    for (size_t i = 0; i < 5000; i++) {
        lapse_task_init(&crowd[i], run_again);
        assert_int_equal(lapse_service_start(service, &crowd[i], 0), 0);
    }
    lapse_service_flush(service);
    assert_true(in_order >= 5000);
    lapse_service_free(service);
}

static void bad_arguments_are_refused(void **state)
{
    lapse_task zeroed = {};
    assert_int_equal(lapse_service_start(*state, &zeroed, 0), LAPSE_EINVAL);
    assert_int_equal(lapse_service_stop_wait(*state, &zeroed), LAPSE_IDLE);

    lapse_periodic_task periodic;
    lapse_periodic_task_init(&periodic, count_periods);
    assert_int_equal(lapse_service_start_periodic(*state, &periodic, 0, 0), LAPSE_EINVAL);
    assert_int_equal(lapse_service_postpone(*state, &periodic.task, 0), LAPSE_EINVAL);

    const lapse_service_options bad[] = {
        {.size = 1}, {.kind = (lapse_kind)99}, {.resolution_ns = UINT64_MAX}};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_null(lapse_service_new(&bad[i]));
        assert_int_equal(errno, EINVAL);
    }
    lapse_service_free(nullptr);
}

#ifndef _WIN32
static bool blocks(int signal)
{
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, nullptr, &mask);
    return sigismember(&mask, signal);
}

static void check_signals(lapse_service *, probe *self)
{
    self->result = blocks(SIGINT) && blocks(SIGTERM) && blocks(SIGUSR1) && !blocks(SIGSEGV);
}

static void the_thread_blocks_signals_and_its_maker_does_not(void **state)
{
    probe task;
    probe_init(&task, check_signals);
    probe_start(*state, &task, 0);
    AWAIT(task.ended);
    assert_true(task.result);
    assert_false(blocks(SIGUSR1));
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_task_runs_early_on_any_back_end_or_resolution),
        SERVICE_TEST(a_start_after_a_long_callback_counts_from_the_real_time),
        SERVICE_TEST(a_sooner_task_does_not_wait_for_a_later_one),
        SERVICE_TEST(a_delay_that_overflows_stays_pending_and_delays_nothing),
        SERVICE_TEST(postponing_moves_a_deadline_either_way),
        SERVICE_TEST(a_mass_expiry_runs_every_task_in_order),
        cmocka_unit_test(a_periodic_task_keeps_its_phase_and_reports_missed_periods),
        SERVICE_TEST(a_period_that_overflows_runs_once_and_stays_pending),
        cmocka_unit_test(a_flush_ends_though_more_than_a_batch_is_always_due),
        SERVICE_TEST(bad_arguments_are_refused),
#ifndef _WIN32
        SERVICE_TEST(the_thread_blocks_signals_and_its_maker_does_not),
#endif
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
