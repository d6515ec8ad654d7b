/* SPDX-License-Identifier: MIT */
/*
 * Racing a few threads, and stopping them in mid-call. A test links one of two ways:
 *
 *     threads_at_once.c    real threads, which a signal puts to sleep at random moments
 *     threads_in_steps.c   coroutines, which take turns at each thread_step; a seed repeats its run
 */
#ifndef SUPPORT_THREADS_H
#define SUPPORT_THREADS_H

#include <stddef.h>
#include <stdint.h>

constexpr size_t MOST_RACERS = 8;

/* Calls `run` with each number below `count`, all at once, and waits for them. */
void threads_race(size_t count, void (*run)(size_t number), uint64_t seed);

/* Where the code under test may be interrupted. Only threads_in_steps.c has it. */
void thread_step(void);

#endif
