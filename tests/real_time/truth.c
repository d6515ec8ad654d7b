/* SPDX-License-Identifier: MIT */
/* Threads race on shared tasks, and every result is checked against what the threads know. */
#include <stdatomic.h>

#include "real_time/task.h"
#include "support/ground_truth.h"
#include "support/random.h"
#include "support/test.h"
#include "support/threads.h"
#include "test_clock.h"

constexpr size_t CALLERS = 3;

static lapse_service *service;
static atomic_bool is_over;

static struct record {
    lapse_task task;
    atomic_bool is_owed; /* it was started, and neither a stop nor its callback has ended that */
    _Atomic uint64_t ran_ns; /* when that callback began */
    promises extended;
} records[CALLERS];

static void check_queues_are_empty(void)
{
    for (size_t number = 0; number < service->queue_count; number++)
        CHECK(lapse_count(service->queues[number]->timers) == 0);
}

static void race(void (*play_part)(size_t number), lapse_task_callback *callback)
{
    for (run_seed = 1; run_seed <= 8; run_seed++) {
        lapse_service_options options = on_test_clock(1);
        options.kind = (lapse_kind)(run_seed % 4);
        service = lapse_service_new(&options);
        for (size_t i = 0; i < CALLERS; i++) {
            records[i] = (struct record){.ran_ns = LAPSE_NEVER};
            lapse_task_init(&records[i].task, callback);
            lapse_service_start(service, &records[i].task, HOUR);
        }
        is_over = false;
        threads_race(CALLERS + 1, play_part, run_seed);
        time_ns += HOUR / 2;
        lapse_service_flush(service);
        for (size_t i = 0; i < CALLERS; i++) {
            CHECK(!records[i].is_owed);
            lapse_service_stop(service, &records[i].task);
        }
        check_queues_are_empty();
        lapse_service_free(service);
    }
}

/* ---- A task that moves between queues is in exactly one at every moment ---- */

static void never_runs(lapse_service *, lapse_task *)
{
    CHECK(false);
}

static void move_or_look(size_t number)
{
    uint64_t seed = run_seed * MOST_RACERS + number;
    for (int step = 0; step < 400; step++) {
        lapse_task *task = &records[random_below(&seed, CALLERS)].task;
        if (number < CALLERS)
            CHECK(lapse_service_start(service, task, HOUR + random_below(&seed, HOUR)) == 0);
        CHECK(lapse_service_pending(service, task) && lapse_service_extend(service, task, 0));
        CHECK(lapse_service_count(service) == CALLERS);
    }
}

static void a_task_that_threads_restart_is_always_pending_and_counted_once(void **)
{
    race(move_or_look, never_runs);
}

/* ---- A task's first start, from several threads at once ---- */

static lapse_task newcomers[200];

static atomic_size_t turns;

/* Every thread takes the next turn, and several turns in a row are for one task. */
static void start_newcomers(size_t number)
{
    for (size_t i; (i = turns++ / MOST_RACERS) < COUNT_OF(newcomers);)
        CHECK(lapse_service_start(service, &newcomers[i], HOUR + number) == 0);
}

static void a_new_task_or_one_from_an_earlier_service_gets_one_home(void **)
{
    for (run_seed = 1; run_seed <= 8; run_seed++) {
        service = lapse_service_new(nullptr);
        for (size_t i = 0; i < COUNT_OF(newcomers); i++) {
            lapse_task_init(&newcomers[i], never_runs);
            newcomers[i].home =
                run_seed % 2 ? home_for(service, (unsigned)(2 + i % (MOST_RACERS - 1))) : 0;
        }
        turns = 0;
        threads_race(MOST_RACERS, start_newcomers, run_seed);
        for (size_t i = 0; i < COUNT_OF(newcomers); i++)
            lapse_service_stop(service, &newcomers[i]);
        check_queues_are_empty();
        lapse_service_free(service);
    }
}

/* ---- Of an extend and a callback, exactly one wins ---- */

static atomic_size_t runs, extensions;

static void note_run(lapse_service *, lapse_task *task)
{
    struct record *self = lapse_container_of(task, struct record, task);
    self->ran_ns = time_ns;
    CHECK(atomic_exchange(&self->is_owed, false));
    runs++;
}

static void extend(struct record *other, uint64_t deadline_ns)
{
    bool is_kept = promises_enter(&other->extended) &&
                   lapse_service_extend(service, &other->task, deadline_ns);
    promises_leave(&other->extended, is_kept ? deadline_ns : 0);
    extensions += is_kept;
}

static void begin_round(struct record *own, uint64_t delay_ns)
{
    uint64_t kept_ns;
    if (!promises_close(&own->extended, &kept_ns))
        return;
    CHECK(own->ran_ns >= kept_ns);
    own->ran_ns = LAPSE_NEVER;
    own->is_owed = true;
    CHECK(lapse_service_start(service, &own->task, delay_ns) == 0);
    promises_open(&own->extended);
}

static void extend_or_tick(size_t number)
{
    uint64_t seed = run_seed * MOST_RACERS + number;
    if (number == CALLERS) {
        for (size_t goal = runs + 300; runs < goal; lapse_service_flush(service))
            time_ns++;
        is_over = true;
        return;
    }
    struct record *own = &records[number];
    CHECK(lapse_service_stop(service, &own->task) == LAPSE_STOPPED);
    while (!is_over) {
        uint64_t choice = random_below(&seed, 32);
        if (!own->is_owed)
            begin_round(own, random_below(&seed, 3));
        else if (choice == 0 && lapse_service_stop_wait(service, &own->task) != LAPSE_IDLE)
            own->is_owed = false;
        else if (choice < 8)
            extend(&records[random_below(&seed, CALLERS)], time_ns + random_below(&seed, 3));
        else
            sleep_ns(1);
    }
}

static void after_a_true_extend_no_callback_begins_before_the_new_deadline(void **)
{
    race(extend_or_tick, note_run);
    assert_true(extensions > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_that_threads_restart_is_always_pending_and_counted_once),
        cmocka_unit_test(a_new_task_or_one_from_an_earlier_service_gets_one_home),
        cmocka_unit_test(after_a_true_extend_no_callback_begins_before_the_new_deadline),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
