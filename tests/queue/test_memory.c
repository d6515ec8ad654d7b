/* SPDX-License-Identifier: MIT */
/* What queues allocate and touch, and what they do when they cannot. */
#include "kinds.h"
#include "support/failing_alloc.h"

#include <string.h>

constexpr size_t TIMERS = 100;
static lapse_timer timers[TIMERS];
static size_t fired;

static void expect_in_order(lapse_queue *, lapse_timer *timer)
{
    assert_ptr_equal(timer, &timers[fired++]);
}

static void reset_timers(void)
{
    for (size_t i = 0; i < TIMERS; i++)
        lapse_timer_init(&timers[i], expect_in_order);
    fired = 0;
}

/* Starts timers until one fails, which must change nothing. Returns how many are pending. */
static size_t start_until_full(lapse_queue *queue)
{
    reset_timers();
    for (size_t i = 0; i < TIMERS; i++) {
        /* The front keeps two kinds of deadline itself: they need their room all the same. */
        const lapse_tick delays[] = {0, LAPSE_NEVER, 5 + i};
        int error = lapse_start(queue, &timers[i], delays[i % 3]);
        if (error) {
            assert_int_equal(error, LAPSE_ENOMEM);
            assert_false(lapse_pending(&timers[i]));
            break;
        }
    }
    return lapse_count(queue);
}

static void restart_and_fire(lapse_queue *queue, size_t count)
{
    for (size_t i = 0; i < 50 * count; i++)
        assert_int_equal(lapse_start(queue, &timers[i % count], 1 + i), 0);
    assert_int_equal(lapse_advance(queue, 50 * count), count);
}

static void each_failed_allocation_is_an_error_that_loses_nothing(void **state)
{
    size_t before = alloc_live_bytes(), successes = 0;
    for (size_t failures = 1; failures > 0; successes++) {
        alloc_fail_after(successes);
        lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
        assert_int_equal(queue != nullptr, successes > 0);
        if (queue)
            restart_and_fire(queue, start_until_full(queue));
        failures = alloc_stop_failing();
        lapse_queue_free(queue);
        assert_int_equal(alloc_live_bytes(), before);
    }
    assert_int_equal(fired, TIMERS);
    assert_int_equal(successes > 2, kind_of(state) == LAPSE_HEAP); /* only it allocates later */
}

static void a_million_starts_and_stops_leave_memory_flat(void **state)
{
    reset_timers();
    lapse_queue *queue = lapse_queue_new(kind_of(state), 0);
    lapse_start(queue, &timers[0], 1);
    size_t before = alloc_live_bytes();
    for (lapse_tick i = 0; i < 1000000; i++) {
        assert_int_equal(lapse_start(queue, &timers[1], 1000000000 + i), 0);
        lapse_stop(queue, &timers[1]);
    }
    assert_int_equal(alloc_live_bytes(), before);
    lapse_queue_free(queue);
}

static void a_queue_in_the_callers_memory_never_allocates(void **state)
{
    for (size_t misalignment = 0; misalignment < 16; misalignment += 3) {
        size_t size = lapse_queue_size(kind_of(state), 40);
        char *block = test_malloc(misalignment + size); /* cmocka checks the bytes after it */
        char *memory = memset(block + misalignment, 0xa5, size);
        alloc_fail_after(0);
        assert_null(
            lapse_queue_init(memory, lapse_queue_size(kind_of(state), 0) - 1, kind_of(state), 0));
        lapse_queue *queue = lapse_queue_init(memory, size, kind_of(state), 0);
        size_t count = start_until_full(queue);
        assert_int_equal(count, kind_of(state) == LAPSE_HEAP ? 40 : TIMERS);
        restart_and_fire(queue, count);
        lapse_queue_free(queue);
        assert_int_equal(alloc_stop_failing(), 0);
        test_free(block);
    }
}

static void timers_and_empty_queues_are_small(void **state)
{
    assert_in_range(sizeof(lapse_timer), 1, 32);
    size_t size = lapse_queue_size(kind_of(state), 0);
    assert_in_range(size, 1, kind_of(state) == LAPSE_WHEEL ? 1 << 20 : 511);

    unsigned char *memory = memset(test_malloc(size), 0xa5, size);
    lapse_queue *queue = lapse_queue_init(memory, size, kind_of(state), 0);
    lapse_advance(queue, 1000000);
    size_t touched = size;
    while (memory[touched - 1] == 0xa5)
        touched--;
    assert_in_range(touched, 1, 12 << 10); /* at most four pages, however it is aligned */
    test_free(memory);
}

static void an_unknown_kind_or_an_impossible_size_is_refused(void **)
{
    assert_null(lapse_queue_new((lapse_kind)4, 0));
    assert_null(lapse_queue_new((lapse_kind)-1, 0));
    assert_int_equal(lapse_queue_size(LAPSE_HEAP, SIZE_MAX / 2), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(each_failed_allocation_is_an_error_that_loses_nothing),
        ON_EACH_KIND(a_million_starts_and_stops_leave_memory_flat),
        ON_EACH_KIND(a_queue_in_the_callers_memory_never_allocates),
        ON_EACH_KIND(timers_and_empty_queues_are_small),
        cmocka_unit_test(an_unknown_kind_or_an_impossible_size_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
