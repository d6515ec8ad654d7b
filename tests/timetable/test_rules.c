/* SPDX-License-Identifier: MIT */
/* What the model does not reach: memory, limits, and the choice of instructions. */
#include "cpu.h"
#include "support/failing_alloc.h"
#include "support/test.h"
#include "timetable/gather.h"

#include <stdlib.h>
#include <string.h>

static void fill(lapse_timetable *table, size_t size)
{
    for (size_t id = 0; id < size; id++)
        assert_int_equal(lapse_timetable_set(table, id, size - id), 0);
}

/* Checks that the table holds what `fill` put there, and nothing else. */
static void drain(lapse_timetable *table, size_t size)
{
    lapse_due due;
    for (size_t deadline = 1; deadline <= size; deadline++) {
        assert_int_equal(lapse_timetable_take(table, LAPSE_NEVER, &due, 1), 1);
        assert_int_equal(due.id, size - deadline);
        assert_int_equal(due.deadline, deadline);
    }
    assert_int_equal(lapse_timetable_take(table, LAPSE_NEVER, &due, 1), 0);
}

static void it_takes_no_more_memory_than_it_says(void **)
{
    for (size_t size = 0; size < 2000000; size += 1 + size / 1024)
        assert_true(lapse_timetable_size(size) <= size * 86 / 10 + 1024);
    for (size_t size = 64; size <= 1 << 20; size = size == 64 ? 1 << 20 : SIZE_MAX) {
        size_t before = alloc_live_bytes();
        lapse_timetable *table = lapse_timetable_new(size);
        assert_in_range(alloc_live_bytes() - before, 8 * size, size == 64 ? 1023 : size * 86 / 10);
        lapse_timetable_free(table);
        assert_int_equal(alloc_live_bytes(), before);
    }
}

static void it_works_in_dirty_memory_of_any_alignment_and_allocates_nothing(void **)
{
    constexpr size_t SIZE = 300;
    size_t bytes = lapse_timetable_size(SIZE);
    for (size_t offset = 0; offset < 64; offset++) {
        char *memory = memset(malloc(offset + bytes), 1, offset + bytes);
        alloc_fail_after(0);
        assert_null(lapse_timetable_init(memory + offset, bytes - 1, SIZE));
        lapse_timetable *table = lapse_timetable_init(memory + offset, bytes, SIZE);
        assert_int_equal(lapse_timetable_resize(table, 1), 0);
        assert_int_equal(lapse_timetable_resize(table, SIZE), 0);
        fill(table, SIZE);
        assert_int_equal(lapse_timetable_resize(table, SIZE + 1), LAPSE_ENOMEM);
        drain(table, SIZE);
        lapse_timetable_free(table);
        assert_int_equal(alloc_stop_failing(), 0);
        free(memory);
    }
}

static void a_failed_allocation_changes_nothing_and_leaks_nothing(void **)
{
    size_t before = alloc_live_bytes();
    lapse_timetable *table = nullptr;
    for (size_t successes = 0; !table; successes++) {
        assert_int_equal(alloc_live_bytes(), before);
        alloc_fail_after(successes);
        table = lapse_timetable_new(1000);
    }
    fill(table, 100);
    assert_int_equal(lapse_timetable_next(table), 1);
    assert_int_equal(lapse_timetable_resize(table, 1001), LAPSE_ENOMEM);
    assert_int_equal(lapse_timetable_set(table, 1000, 1), LAPSE_EINVAL);
    assert_int_equal(lapse_timetable_resize(table, 100), 0);
    assert_int_equal(alloc_stop_failing(), 2);
    drain(table, 100);
    lapse_timetable_free(table);
    assert_int_equal(alloc_live_bytes(), before);
}

static void growing_by_one_seldom_allocates_and_shrinking_gives_memory_back(void **)
{
    constexpr size_t SIZE = 1 << 20;
    size_t before = alloc_live_bytes();
    lapse_timetable *table = lapse_timetable_new(0);
    alloc_fail_after(21);
    for (size_t id = 0; id < SIZE; id++) {
        assert_int_equal(lapse_timetable_resize(table, id + 1), 0);
        assert_int_equal(lapse_timetable_set(table, id, SIZE - id), 0);
    }
    alloc_stop_failing();
    drain(table, SIZE);
    assert_int_equal(lapse_timetable_resize(table, 100), 0);
    assert_true(alloc_live_bytes() - before < 4096);
    lapse_timetable_free(table);
}

static void sizes_past_the_limit_are_refused(void **)
{
    lapse_timetable *table = lapse_timetable_new(10);
    fill(table, 10);
    const size_t sizes[] = {LAPSE_MAX_IDS + 1, SIZE_MAX - 1, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_null(lapse_timetable_new(sizes[i]));
        assert_int_equal(lapse_timetable_size(sizes[i]), 0);
        assert_null(lapse_timetable_init(table, SIZE_MAX, sizes[i]));
        assert_int_equal(lapse_timetable_resize(table, sizes[i]), LAPSE_ENOMEM);
    }
    drain(table, 10);
    lapse_timetable_free(table);
    lapse_timetable_free(nullptr);
}

/* Whichever round finds the first live id, the one that runs out of patience among them. */
static void any_number_of_stale_bounds_may_come_before_the_first_deadline(void **)
{
    constexpr size_t SIZE = 40000;
    for (size_t live = 16; live < SIZE; live += 48) {
        lapse_timetable *table = lapse_timetable_new(SIZE);
        fill(table, SIZE);
        for (size_t id = live; id < SIZE; id++)
            lapse_timetable_stop(table, id);
        lapse_due due[300];
        size_t count = lapse_timetable_take(table, LAPSE_NEVER, due, 1);
        lapse_timetable_set(table, SIZE - 1, SIZE - live + 2);
        count += lapse_timetable_take(table, LAPSE_NEVER, due + 1, COUNT_OF(due) - 1);
        assert_int_equal(count, fewer(live + 1, COUNT_OF(due)));
        for (size_t i = 0; i < count; i++)
            assert_int_equal(due[i].id, i == 2 ? SIZE - 1 : live - 1 - i + (i > 2));
        lapse_timetable_free(table);
    }
}

static void many_stale_bounds_are_repaired_in_one_pass_and_the_window_grows(void **)
{
    constexpr size_t SIZE = 1 << 18;
    lapse_timetable *table = lapse_timetable_new(SIZE);
    fill(table, SIZE);
    for (size_t id = 0; id < SIZE; id++)
        lapse_timetable_set(table, id, (size_t)2 * SIZE - id);
    lapse_timetable_set(table, SIZE / 2, SIZE / 2);
    assert_int_equal(lapse_timetable_next(table), SIZE / 2);
    assert_true(table->levels[1][0] > SIZE); /* no round has come near it */
    lapse_due due[1000];
    assert_int_equal(lapse_timetable_take(table, LAPSE_NEVER, due, COUNT_OF(due)), COUNT_OF(due));
    assert_true(table->end >= LINE_ROOM / 4);
    lapse_timetable_free(table);
}

static void it_uses_the_widest_vectors_that_the_processor_has(void **)
{
    gather_variant widest = HAS_NEON ? GATHER_NEON : GATHER_PLAIN;
#if HAS_X86_VECTORS
    widest = cpu_has_avx512() ? GATHER_AVX512 : cpu_has_avx2() ? GATHER_AVX2 : widest;
#endif
    lapse_timetable *table = lapse_timetable_new(1);
    assert_true(table->gather == lapse_gather_variant(widest));
    lapse_timetable_free(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_takes_no_more_memory_than_it_says),
        cmocka_unit_test(it_works_in_dirty_memory_of_any_alignment_and_allocates_nothing),
        cmocka_unit_test(a_failed_allocation_changes_nothing_and_leaks_nothing),
        cmocka_unit_test(growing_by_one_seldom_allocates_and_shrinking_gives_memory_back),
        cmocka_unit_test(sizes_past_the_limit_are_refused),
        cmocka_unit_test(any_number_of_stale_bounds_may_come_before_the_first_deadline),
        cmocka_unit_test(many_stale_bounds_are_repaired_in_one_pass_and_the_window_grows),
        cmocka_unit_test(it_uses_the_widest_vectors_that_the_processor_has),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
