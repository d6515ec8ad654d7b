/* SPDX-License-Identifier: MIT */
/* A service's several queues behave as one, and threads take turns at each. */
#include <pthread.h>
#include <stdlib.h>

#include "probe.h"
#include "real_time/task.h"
#include "support/random.h"
#include "test_clock.h"

static lapse_service *service;

static void open_service(lapse_kind kind, uint64_t resolution_ns)
{
    lapse_service_options options = on_test_clock(resolution_ns);
    options.kind = kind;
    service = lapse_service_new(&options);
    assert_non_null(service);
}

static void on_a_new_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, nullptr, run, argument), 0);
    pthread_join(thread, nullptr);
}

/* ---- Order ---- */

constexpr size_t STARTERS = 5;

typedef struct {
    lapse_task task;
    uint64_t deadline_ns;
    size_t starter, rank; /* of its latest start; a rank of 0 if it has been extended since */
    bool is_pending, is_posted;
} item;

static item items[200], *ran[COUNT_OF(items)];
static size_t ran_count;

static void note_run(lapse_service *, lapse_task *task)
{
    ran[ran_count++] = lapse_container_of(task, item, task);
}

static void start_item(item *self, size_t starter, uint64_t delay_ns)
{
    static size_t starts;
    self->deadline_ns = time_ns + delay_ns;
    self->starter = starter;
    self->rank = ++starts;
    self->is_pending = true;
    self->is_posted = delay_ns == 0;
    assert_int_equal(lapse_service_start(service, &self->task, delay_ns), 0);
}

/* One thread plays them all, by changing its seat. */
static void call_at_random(uint64_t *seed)
{
    item *self = &items[random_below(seed, COUNT_OF(items))];
    size_t starter = (size_t)random_below(seed, STARTERS);
    lapse_service_seat = (uint8_t)(1 + starter);
    uint64_t choice = random_below(seed, 8), delay_ns = random_below(seed, 12);
    if (choice == 0) {
        assert_int_equal(lapse_service_stop(service, &self->task),
                         self->is_pending ? LAPSE_STOPPED : LAPSE_IDLE);
        self->is_pending = false;
    } else if (choice < 3) {
        assert_int_equal(lapse_service_extend(service, &self->task, time_ns + delay_ns),
                         self->is_pending);
        self->deadline_ns = later(self->deadline_ns, time_ns + delay_ns);
        self->rank = 0;
    } else {
        start_item(self, starter, choice == 3 ? 0 : delay_ns);
    }
    if (self->is_pending)
        assert_true(lapse_service_deadline(service, &self->task) == self->deadline_ns);
    time_ns += random_below(seed, 16) == 0;
}

static void check_order(void)
{
    for (size_t i = 0; i < ran_count; i++) {
        assert_true(ran[i]->is_pending && ran[i]->deadline_ns <= time_ns);
        ran[i]->is_pending = false;
        for (size_t before = 0; before < i; before++) {
            const item *a = ran[before], *b = ran[i];
            bool keep_order = a->starter == b->starter || (a->is_posted && b->is_posted);
            assert_true(a->deadline_ns <= b->deadline_ns);
            if (a->deadline_ns == b->deadline_ns && keep_order && a->rank && b->rank)
                assert_true(a->rank < b->rank);
        }
    }
    size_t pending = 0;
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        assert_true(!items[i].is_pending || items[i].deadline_ns > time_ns);
        pending += items[i].is_pending;
    }
    assert_int_equal(lapse_service_count(service), pending);
}

static void tasks_run_in_deadline_order_and_ties_as_one_thread_started_or_any_posted_them(void **)
{
    uint64_t seed = 1;
    for (lapse_kind kind = LAPSE_WHEEL; kind <= LAPSE_LIST; kind++) {
        open_service(kind, 1);
        for (size_t i = 0; i < COUNT_OF(items); i++) {
            items[i] = (item){};
            lapse_task_init(&items[i].task, note_run);
        }
        for (int round = 0; round < 100; round++) {
            probe blocker;
            lapse_service_flush(service);
            probe_hold(service, &blocker, nullptr);
            ran_count = 0;
            for (int step = 0; step < 300; step++)
                call_at_random(&seed);
            blocker.held = false;
            lapse_service_flush(service);
            check_order();
        }
        assert_int_equal(service->queue_count, 1 + STARTERS);
        lapse_service_free(service);
    }
}

static void start_an_item(lapse_service *, probe *self)
{
    item *next = &items[self->result];
    lapse_task_init(&next->task, note_run);
    lapse_service_start_at(service, &next->task, START + HOUR);
}

static void *start_probe(void *self)
{
    lapse_service_start(service, &((probe *)self)->task, 1 + (uint64_t)((probe *)self)->result);
    return nullptr;
}

static void ties_that_callbacks_start_keep_their_order_too(void **)
{
    open_service(LAPSE_WHEEL, 1);
    probe probes[4];
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        probe_init(&probes[i], start_an_item);
        probes[i].result = (int)i;
        on_a_new_thread(start_probe, &probes[i]);
    }
    assert_int_equal(service->queue_count, 1 + COUNT_OF(probes));
    ran_count = 0;
    for (int step = 0; step < 2; step++) {
        time_ns += HOUR / 2;
        lapse_service_flush(service);
    }
    assert_int_equal(ran_count, COUNT_OF(probes));
    for (size_t i = 0; i < ran_count; i++)
        assert_true(ran[i] == &items[i]);
    lapse_service_free(service);
}

/* The start comes after the thread has chosen the posted tasks, and before it has their lock. */
static void a_task_that_was_slow_to_start_still_runs_before_what_is_posted(void **)
{
    open_service(LAPSE_WHEEL, 1);
    lapse_task_init(&items[0].task, note_run);
    lapse_task_init(&items[1].task, note_run);
    task_queue *posted = service->queues[POSTED_QUEUE];
    ran_count = 0;
    task_queue_lock(posted);
    items[1].task.home = posted->home;
    task_place(service, &items[1].task, posted, posted, START);
    AWAIT(posted->gate_is_shut);
    staleness_ns = 1;
    lapse_service_start(service, &items[0].task, 1);
    staleness_ns = 0;
    task_queue_unlock(posted);
    lapse_service_flush(service);
    assert_true(ran_count == 2 && ran[0] == &items[0]);
    lapse_service_free(service);
}

/* ---- Whose queue ---- */

static void restart_in_an_hour(lapse_service *, probe *self)
{
    lapse_service_start(service, &self->task, HOUR);
}

static void one_thread_and_its_callbacks_need_no_further_queue(void **)
{
    open_service(LAPSE_WHEEL, 1);
    probe task;
    probe_init(&task, restart_in_an_hour);
    lapse_service_start(service, &task.task, 1);
    time_ns++;
    lapse_service_flush(service);
    assert_int_equal(task.ended, 1);
    assert_int_equal(service->queue_count, 2);
    lapse_service_free(service);
}

static void more_threads_than_seats_share_queues(void **)
{
    open_service(LAPSE_SORTED_LIST, 1);
    static probe probes[3 * SERVICE_SEATS];
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        probe_init(&probes[i], nullptr);
        on_a_new_thread(start_probe, &probes[i]);
    }
    assert_int_equal(service->queue_count, SERVICE_QUEUES);
    assert_int_equal(lapse_service_count(service), COUNT_OF(probes));
    assert_int_equal(lapse_service_close(service, nullptr), COUNT_OF(probes));
    assert_false(lapse_service_extend(service, &probes[0].task, LAPSE_NEVER - 1));
    lapse_service_free(service);
}

static void an_idle_task_may_come_from_a_service_that_is_gone(void **)
{
    probe tasks[3];
    open_service(LAPSE_WHEEL, 1);
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        probe_init(&tasks[i], nullptr);
        on_a_new_thread(start_probe, &tasks[i]);
    }
    time_ns++;
    lapse_service_flush(service);
    lapse_service_free(service);
    open_service(LAPSE_WHEEL, 1); /* perhaps at the same address */
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        assert_int_equal(lapse_service_stop_wait(service, &tasks[i].task), LAPSE_IDLE);
        assert_int_equal(lapse_service_start(service, &tasks[i].task, 0), 0);
        lapse_service_flush(service);
        assert_int_equal(tasks[i].ended, 2);
    }
    lapse_service_free(service);
}

/* ---- Turns ---- */

static void a_thread_that_calls_nonstop_cannot_keep_the_services_thread_out(void **)
{
    open_service(LAPSE_WHEEL, 1);
    task_queue *queue = service->queues[FIRST_QUEUE];
    for (int round = 0; round < 100; round++) {
        probe task;
        probe_init(&task, nullptr);
        lapse_service_start(service, &task.task, 1);
        task_queue_lock(queue);
        time_ns++;
        AWAIT(queue->gate_is_shut);
        task_queue_unlock(queue);
        task_queue_lock(queue);
        bool has_had_its_turn = !lapse_pending(&task.task.timer);
        task_queue_unlock(queue);
        lapse_service_flush(service);
        assert_true(has_had_its_turn);
    }
    lapse_service_free(service);
}

/* No callback runs, so the thread gives the lock up only between batches. Until seen, it retries.
 */
static void a_caller_gets_in_while_the_thread_files_an_extended_crowd_again(void **)
{
    static lapse_task crowd[100000];
    open_service(LAPSE_WHEEL, 1);
    task_queue *queue = service->queues[FIRST_QUEUE];
    bool got_in = !WORDS_HOLD_TIMES;
    for (int tries = 0; tries < 1000 && !got_in; tries++) {
        lapse_service_flush(service);
        for (size_t i = 0; i < COUNT_OF(crowd); i++) {
            lapse_service_stop(service, &crowd[i]);
            lapse_task_init(&crowd[i], note_run);
            lapse_service_start(service, &crowd[i], 1);
            lapse_service_extend(service, &crowd[i], time_ns + HOUR);
        }
        time_ns++;
        for (bool has_begun = false; !has_begun; sleep_ns(10 * MICROSECOND)) {
            task_queue_lock(queue);
            has_begun = lapse_deadline(&crowd[0].timer) > time_ns;
            got_in = lapse_deadline(&crowd[COUNT_OF(crowd) - 1].timer) == time_ns;
            task_queue_unlock(queue);
        }
    }
    lapse_service_free(service);
    assert_true(got_in);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ties_that_callbacks_start_keep_their_order_too),
        cmocka_unit_test(a_task_that_was_slow_to_start_still_runs_before_what_is_posted),
        cmocka_unit_test(one_thread_and_its_callbacks_need_no_further_queue),
        cmocka_unit_test(more_threads_than_seats_share_queues),
        cmocka_unit_test(an_idle_task_may_come_from_a_service_that_is_gone),
        cmocka_unit_test(a_thread_that_calls_nonstop_cannot_keep_the_services_thread_out),
        cmocka_unit_test(a_caller_gets_in_while_the_thread_files_an_extended_crowd_again),
        cmocka_unit_test(
            tasks_run_in_deadline_order_and_ties_as_one_thread_started_or_any_posted_them),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
