/* SPDX-License-Identifier: MIT */
/* A checked build stops at each misuse, and names it. */
#include "kinds.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int TIMERS = 200;

static lapse_queue *queue, *other;
static lapse_timer timers[TIMERS], strangers[TIMERS];

static void expect_abort(void **state, void (*misuse)(void), const char *words)
{
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSEGV, SIG_DFL);
        dup2(ends[1], STDERR_FILENO);
        queue = lapse_queue_new(kind_of(state), 0);
        other = lapse_queue_new(kind_of(state), 0);
        for (size_t i = 0; i < TIMERS; i++) {
            lapse_timer_init(&timers[i], nullptr);
            lapse_timer_init(&strangers[i], nullptr);
            lapse_start(queue, &timers[i], 1 + i / 4);
            lapse_start(other, &strangers[i], 1 + i / 4);
        }
        misuse();
        _exit(0);
    }
    close(ends[1]);
    char message[256] = "";
    waitpid(child, &status, 0);
    assert_true(read(ends[0], message, sizeof message - 1) > 0);
    close(ends[0]);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    assert_non_null(strstr(message, words));
}

static void start_zeros(void)
{
    static lapse_timer zeros;
    lapse_start(queue, &zeros, 5);
}

static void start_with_no_period(void)
{
    lapse_periodic periodic;
    lapse_periodic_init(&periodic, nullptr);
    lapse_start(queue, &periodic.timer, 5);
}

static void a_timer_that_is_not_set_up_cannot_start(void **state)
{
    expect_abort(state, start_zeros, "before lapse_timer_init");
    expect_abort(state, start_with_no_period, "has no period");
}

static void stop_in_other(void)
{
    lapse_stop(other, &timers[TIMERS / 2]);
}

static void postpone_in_other(void)
{
    lapse_postpone(other, &strangers[0], 500);
    lapse_postpone(other, &timers[TIMERS / 2], 500);
}

static void a_pending_timer_belongs_to_its_queue(void **state)
{
    expect_abort(state, stop_in_other, "not its own");
    expect_abort(state, postpone_in_other, "not its own");
}

static void stop_a_copy(void)
{
    lapse_timer copy = timers[7];
    lapse_stop(queue, &copy);
}

static void a_pending_timer_cannot_be_copied(void **state)
{
    expect_abort(state, stop_a_copy, "see lapse_move");
}

static void free_it(lapse_queue *owner, lapse_timer *)
{
    lapse_queue_free(owner);
}

static void free_in_a_callback(void)
{
    lapse_clear(queue, free_it);
}

static void a_callback_cannot_free_its_queue(void **state)
{
    expect_abort(state, free_in_a_callback, "its own callback");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(a_timer_that_is_not_set_up_cannot_start),
        ON_EACH_KIND(a_pending_timer_belongs_to_its_queue),
        ON_EACH_KIND(a_pending_timer_cannot_be_copied),
        ON_EACH_KIND(a_callback_cannot_free_its_queue),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
