/* SPDX-License-Identifier: MIT */
/* The service, with a thread now and then held up just after it has read a word of a task. */
#include "support/random.h"
#include "timing.h"

static uintptr_t stall_after(uintptr_t word)
{
    static _Atomic uint64_t seeds;
    static thread_local uint64_t seed;
    seed = seed ? seed : ++seeds << 32;
    if (random_below(&seed, 16) == 0)
        sleep_ns(1);
    return word;
}

#define __atomic_load_n(word, order) stall_after(__atomic_load_n(word, order))

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "../src/real_time/service.c"
#include "../src/real_time/service_run.c"
#include "../src/real_time/tasks.c"
/* NOLINTEND(bugprone-suspicious-include) */
