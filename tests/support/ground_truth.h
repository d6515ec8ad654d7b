/* SPDX-License-Identifier: MIT */
/* What race tests share to know the right answer. */
#ifndef SUPPORT_GROUND_TRUTH_H
#define SUPPORT_GROUND_TRUTH_H

#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t run_seed;

/* cmocka's assertions are for the main thread only. */
#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "seed %llu: %s\n", (unsigned long long)run_seed, #condition),  \
                    abort()))

/* The latest deadline that any thread's true extend has promised, in one round of a timer's life.
 */
typedef struct {
    atomic_bool is_open;
    atomic_uint extenders; /* who have yet to note their promise */
    _Atomic uint64_t latest;
} promises;

/* Returns whether the caller may extend. Either way, it has to leave. */
static inline bool promises_enter(promises *self)
{
    self->extenders++;
    return self->is_open;
}

static inline void promises_leave(promises *self, uint64_t promised)
{
    uint64_t latest = self->latest;
    while (latest < promised && !atomic_compare_exchange_weak(&self->latest, &latest, promised))
        continue;
    self->extenders--;
}

/* Ends the round, and gives its latest promise or 0. False: try again, as one may be to come. */
static inline bool promises_close(promises *self, uint64_t *latest)
{
    self->is_open = false;
    if (self->extenders > 0)
        return false;
    *latest = atomic_exchange(&self->latest, 0);
    return true;
}

static inline void promises_open(promises *self)
{
    self->is_open = true;
}

#endif
