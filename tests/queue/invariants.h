/* SPDX-License-Identifier: MIT */
/* Checks a queue's inner structure, by brute force. */
#ifndef QUEUE_INVARIANTS_H
#define QUEUE_INVARIANTS_H

#include <lapse/lapse.h>

/* Aborts, naming the condition and its place. Fuzzers use it too, so it is not cmocka's. */
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : requirement_failed(#condition, __FILE__, __LINE__))
[[noreturn]] void requirement_failed(const char *condition, const char *file, int line);

/* Requires the invariants of the front and of the queue's back end. O(n). */
void check_invariants(lapse_queue *queue);

#endif
