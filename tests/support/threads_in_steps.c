/* SPDX-License-Identifier: MIT */
#include "threads.h"

#include <ucontext.h>

#include "random.h"

static void (*racer)(size_t number);
static ucontext_t scheduler, contexts[MOST_RACERS];
static bool is_finished[MOST_RACERS], is_racing;
static size_t current;
static uint64_t steps_left;

void thread_step(void)
{
    if (is_racing && steps_left-- == 0)
        swapcontext(&contexts[current], &scheduler);
}

static void race(void)
{
    racer(current);
    is_finished[current] = true;
}

static void prepare(size_t number)
{
    static char stacks[MOST_RACERS][256 << 10];
    getcontext(&contexts[number]);
    contexts[number].uc_stack = (stack_t){.ss_sp = stacks[number], .ss_size = sizeof *stacks};
    contexts[number].uc_link = &scheduler;
    makecontext(&contexts[number], race, 0);
    is_finished[number] = false;
}

void threads_race(size_t count, void (*run)(size_t number), uint64_t seed)
{
    racer = run;
    for (size_t i = 0; i < count; i++)
        prepare(i);
    is_racing = true;
    for (size_t finished = 0; finished < count;) {
        current = (size_t)random_below(&seed, count);
        if (is_finished[current])
            continue;
        /* Turns of a step or two meet inside calls, and long ones pass a thread that has stalled.
         */
        steps_left = random_below(&seed, UINT64_C(2) << random_below(&seed, 10));
        swapcontext(&scheduler, &contexts[current]);
        finished += is_finished[current];
    }
    is_racing = false;
}
