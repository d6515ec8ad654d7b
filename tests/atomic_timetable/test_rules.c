/* SPDX-License-Identifier: MIT */
/* The atomic timetable's promises to one thread. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <lapse/atomic_timetable.h>

#include "support/random.h"
#include "support/test.h"
#include "ticks.h"

constexpr size_t ALIGNMENT = LAPSE_ATOMIC_TIMETABLE_ALIGNMENT;

static lapse_tick any_time(uint64_t *seed, lapse_tick now)
{
    static const lapse_tick edges[] = {0, 1, INT64_MAX, LAPSE_NEVER - 1, LAPSE_NEVER};
    return random_below(seed, 50) ? now + random_below(seed, 1000)
                                  : edges[random_below(seed, COUNT_OF(edges))];
}

/* Takes and asks, beside `model`. Returns what the table said is next. */
static lapse_tick take_as_modelled(lapse_atomic_timetable *table, lapse_tick *model, size_t size,
                                   lapse_tick now, size_t most)
{
    lapse_due *due = malloc(most * sizeof *due + 1);
    size_t count = lapse_atomic_timetable_take(table, now, due, most);
    assert_in_range(count, 0, most);
    for (size_t i = 0; i < count; i++) {
        assert_true(due[i].id < size && due[i].deadline == model[due[i].id]);
        assert_true(due[i].deadline <= now && due[i].deadline != LAPSE_NEVER);
        model[due[i].id] = LAPSE_NEVER;
    }
    free(due);
    lapse_tick next = lapse_atomic_timetable_next(table);
    for (size_t id = 0; id < size; id++)
        assert_true(next <= model[id]);
    assert_true(count == most || next > earlier(now, LAPSE_NEVER - 1));
    return next;
}

static void it_agrees_with_a_plain_array(void **)
{
    static const size_t sizes[] = {0, 1, 15, 16, 17, 256, 257, 1000, 4096, 4097, 70000};
    uint64_t seed = 1;
    for (const size_t *size = sizes; size < sizes + COUNT_OF(sizes); size++) {
        lapse_atomic_timetable *table = lapse_atomic_timetable_new(*size);
        lapse_tick *model = malloc((*size + 1) * sizeof *model), now = 0, told = LAPSE_NEVER;
        memset(model, 0xff, (*size + 1) * sizeof *model);
        for (int step = 0; step < 100000; step++) {
            size_t id = (size_t)random_below(&seed, *size + 1); /* the last is out of range */
            lapse_tick time = any_time(&seed, now);
            bool is_pending = model[id] != LAPSE_NEVER;
            uint64_t choice = random_below(&seed, 4);
            if (choice < 2) {
                int expected = id == *size ? LAPSE_EINVAL : time < told ? LAPSE_WAKE : 0;
                assert_int_equal(lapse_atomic_timetable_set(table, id, time), expected);
                model[id] = id == *size ? LAPSE_NEVER : time;
            } else if (choice == 2) {
                assert_int_equal(lapse_atomic_timetable_extend(table, id, time), is_pending);
                model[id] = later(model[id], time);
            } else {
                assert_int_equal(lapse_atomic_timetable_stop(table, id), is_pending);
                model[id] = LAPSE_NEVER;
            }
            assert_true(lapse_atomic_timetable_get(table, id) == model[id]);
            if (random_below(&seed, 2 + *size / 16) == 0) {
                now += random_below(&seed, 300);
                size_t most = (size_t)random_below(&seed, 2U << random_below(&seed, 13));
                told = take_as_modelled(table, model, *size, step % 4 ? now : time, most);
            }
        }
        free(model);
        lapse_atomic_timetable_free(table);
    }
}

static void ids_that_are_always_due_starve_no_others(void **)
{
    constexpr size_t SIZE = 5000;
    lapse_atomic_timetable *table = lapse_atomic_timetable_new(SIZE);
    for (size_t id = 0; id < SIZE; id++)
        lapse_atomic_timetable_set(table, id, 1);
    static size_t times_taken[SIZE];
    for (size_t round = 0; round < 3 * SIZE / 5; round++) {
        lapse_due due[5];
        assert_int_equal(lapse_atomic_timetable_take(table, 1, due, 5), 5);
        for (size_t i = 0; i < 5; i++) {
            times_taken[due[i].id]++;
            lapse_atomic_timetable_set(table, due[i].id, 1);
        }
    }
    for (size_t id = 0; id < SIZE; id++)
        assert_int_equal(times_taken[id], 3);
    lapse_atomic_timetable_free(table);
}

static void it_works_in_dirty_aligned_memory_and_refuses_any_other(void **)
{
    size_t bytes = lapse_atomic_timetable_size(1000);
    char *memory = memset(aligned_alloc(ALIGNMENT, bytes + ALIGNMENT), 0xa5, bytes + ALIGNMENT);
    assert_null(lapse_atomic_timetable_init(nullptr, bytes, 1000));
    assert_null(lapse_atomic_timetable_init(memory + ALIGNMENT / 2, bytes, 1000));
    assert_null(lapse_atomic_timetable_init(memory, bytes - 1, 1000));
    lapse_atomic_timetable *table = lapse_atomic_timetable_init(memory, bytes, 1000);
    assert_ptr_equal(table, memory);
    assert_true(lapse_atomic_timetable_next(table) == LAPSE_NEVER);
    lapse_atomic_timetable_free(table);
    assert_int_equal(lapse_atomic_timetable_set(table, 999, 7), LAPSE_WAKE);
    lapse_due due[2];
    assert_int_equal(lapse_atomic_timetable_take(table, LAPSE_NEVER, due, 2), 1);
    assert_int_equal(due->id, 999);
    assert_int_equal((unsigned char)memory[bytes], 0xa5);
    free(memory);
}

static void it_takes_no_more_memory_than_it_says(void **)
{
    for (size_t size = 0; size < 100'000'000; size += size / 7 + 1) {
        size_t bytes = lapse_atomic_timetable_size(size);
        assert_in_range(bytes + ALIGNMENT, 8 * size, (uint64_t)size * 86 / 10 + 1024);
        assert_int_equal(bytes % ALIGNMENT, 0);
    }
}

static void ids_that_are_never_used_are_not_in_memory(void **)
{
    constexpr size_t SIZE = 3'000'000;
    for (int i = 0; i < 3; i++) /* an allocator may now have used memory to give */
        lapse_atomic_timetable_free(lapse_atomic_timetable_new(SIZE));
    lapse_atomic_timetable *table = lapse_atomic_timetable_new(SIZE);
    for (size_t id = 0; id < 1000; id++)
        lapse_atomic_timetable_set(table, id, id);
    lapse_due due[1001];
    assert_int_equal(lapse_atomic_timetable_take(table, LAPSE_NEVER, due, COUNT_OF(due)), 1000);

    size_t page = (size_t)getpagesize(), pages = lapse_atomic_timetable_size(SIZE) / page, used = 0;
    unsigned char *is_resident = malloc(pages);
    assert_int_equal(mincore((char *)table - (uintptr_t)table % page, pages * page, is_resident),
                     0);
    for (size_t i = 0; i < pages; i++)
        used += is_resident[i] & 1;
    assert_in_range(used * page, 1, 16 << 20); /* a huge page for each level, at worst */
    free(is_resident);
    lapse_atomic_timetable_free(table);
}

static void a_size_past_the_limit_is_refused(void **)
{
    alignas(ALIGNMENT) char memory[ALIGNMENT];
    const size_t sizes[] = {(size_t)LAPSE_MAX_IDS + 1, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(lapse_atomic_timetable_size(sizes[i]), 0);
        assert_null(lapse_atomic_timetable_new(sizes[i]));
        assert_null(lapse_atomic_timetable_init(memory, SIZE_MAX, sizes[i]));
    }
    lapse_atomic_timetable_free(nullptr);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_a_plain_array),
        cmocka_unit_test(ids_that_are_always_due_starve_no_others),
        cmocka_unit_test(it_works_in_dirty_aligned_memory_and_refuses_any_other),
        cmocka_unit_test(it_takes_no_more_memory_than_it_says),
        cmocka_unit_test(ids_that_are_never_used_are_not_in_memory),
        cmocka_unit_test(a_size_past_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
