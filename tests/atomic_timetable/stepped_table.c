/* SPDX-License-Identifier: MIT */
/* The atomic timetable, with a thread_step before each of its atomic operations. */
#include <stdatomic.h>

#include "support/threads.h"

#undef atomic_load
#undef atomic_exchange
#undef atomic_compare_exchange_weak
#define atomic_load(word) (thread_step(), *(word))
#define atomic_exchange(word, value)                                                               \
    (thread_step(), atomic_exchange_explicit(word, value, memory_order_seq_cst))
#define atomic_compare_exchange_weak(...)                                                          \
    (thread_step(), atomic_compare_exchange_strong(__VA_ARGS__))

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "timetable/atomic.c"
#include "timetable/atomic_take.c"
/* NOLINTEND(bugprone-suspicious-include) */
