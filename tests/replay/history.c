/* SPDX-License-Identifier: MIT */
/* The store of beats: its sort, its limit on keys, and running out of memory. */
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "replay/load.h"
#include "replay/sort.h"
#include "report.h"
#include "support/failing_alloc.h"
#include "support/random.h"

static void sorting_orders_any_spread_of_times_and_keeps_every_beat(void **)
{
    constexpr int MOST = 70000;
    static beat beats[MOST];
    static int64_t times[MOST];
    uint64_t seed = 2;
    for (size_t round = 0; round < 128; round++) {
        size_t count = (size_t)random_below(&seed, round % 3 ? MOST : 100);
        for (size_t i = 0; i < count; i++) {
            /* Evenly spread, or crowded towards zero; in a narrow range or in all of it. */
            uint64_t bits = random_next(&seed) >> (round % 2 ? round / 2 : random_below(&seed, 64));
            times[i] = round % 5 ? (int64_t)bits : (int64_t)(count - i + bits % (1 + round % 4));
            beats[i] = (beat){times[i], (unsigned)i & 0xfffff, 0};
        }
        sort_beats(beats, count);
        for (size_t i = 0; i < count; i++) {
            assert_true(i == 0 || beats[i - 1].time <= beats[i].time);
            assert_true(beats[i].time == times[beats[i].key]);
            times[beats[i].key] ^= 1; /* so that a second copy fails */
        }
    }
}

constexpr size_t ROWS = 10000;

/* Loads rows that each have a new key. All but the last could have the day or the month first. */
static int load_keys(size_t max_keys, size_t allocations, char *message, size_t size)
{
    int input = memfd_create("input", 0), errors = memfd_create("errors", 0);
    for (size_t i = 1; i <= ROWS; i++)
        dprintf(input, "key %zu,01/%s/2020\n", i, i < ROWS ? "02" : "13");
    assert_int_equal(lseek(input, 0, SEEK_SET), 0);
    int saved = dup(STDERR_FILENO);
    dup2(errors, STDERR_FILENO);

    size_t live = alloc_live_bytes();
    input_options options = input_options_new(true);
    input_option(&options, OPTION_KEY, "1");
    input_option(&options, OPTION_TIME, "2");
    loader into = {};
    alloc_fail_after(allocations);
    int status = loader_open(&into, &options, 1, max_keys);
    if (!status)
        status = load(&into, input, "input");
    if (!status)
        status = loader_finish(&into);
    alloc_stop_failing();
    loader_close(&into);

    dup2(saved, STDERR_FILENO);
    ssize_t length = pread(errors, message, size - 1, 0);
    message[length > 0 ? length : 0] = '\0';
    close(saved), close(errors), close(input);
    assert_int_equal(alloc_live_bytes(), live);
    assert_true(status || into.past.count == ROWS);
    return status;
}

static void one_key_too_many_is_refused_by_the_limit(void **)
{
    char message[256];
    assert_int_equal(load_keys(ROWS, SIZE_MAX, message, sizeof message), STATUS_DONE);
    assert_int_equal(load_keys(ROWS - 1, SIZE_MAX, message, sizeof message), STATUS_FAILED);
    assert_non_null(strstr(message, "limit of 9999 keys"));
}

static void any_failed_allocation_is_reported_and_leaks_nothing(void **)
{
    char message[256];
    size_t allocations = 0;
    for (; load_keys(ROWS, allocations, message, sizeof message); allocations++)
        assert_non_null(strstr(message, "memory"));
    assert_true(allocations > 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorting_orders_any_spread_of_times_and_keeps_every_beat),
        cmocka_unit_test(one_key_too_many_is_refused_by_the_limit),
        cmocka_unit_test(any_failed_allocation_is_reported_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
