/* SPDX-License-Identifier: MIT */
/* An atomic timetable from a signal handler, and from another process. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <lapse/atomic_timetable.h>

#include "support/random.h"
#include "support/test.h"

constexpr size_t SIZE = 5000;

static lapse_atomic_timetable *table;

/* ---- A handler that interrupts the taker's own calls ---- */

static atomic_bool is_owed[SIZE];
static atomic_size_t handler_sets;

static void set_from_handler(int)
{
    size_t id = handler_sets * 2 * 17 % SIZE; /* the even ids are the handler's */
    if (!atomic_exchange(&is_owed[id], true)) {
        /* NOLINTNEXTLINE(bugprone-signal-handler): that it is safe here is the test */
        lapse_atomic_timetable_set(table, id, handler_sets % 7);
    }
    handler_sets++;
}

static void take_owed(void)
{
    lapse_due due[16];
    for (size_t count = COUNT_OF(due); count == COUNT_OF(due);) {
        count = lapse_atomic_timetable_take(table, 10, due, COUNT_OF(due));
        for (size_t i = 0; i < count; i++)
            assert_true(atomic_exchange(&is_owed[due[i].id], false));
    }
}

static void a_signal_handler_may_set_in_the_middle_of_any_call(void **)
{
    table = lapse_atomic_timetable_new(SIZE);
    signal(SIGALRM, set_from_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, nullptr);
    while (handler_sets < 5000) {
        size_t beside = handler_sets * 2 * 17 % SIZE + 1;
        is_owed[beside] = true;
        lapse_atomic_timetable_set(table, beside, 5);
        take_owed();
        assert_false(is_owed[beside]);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){}, nullptr);
    take_owed();
    for (size_t id = 0; id < SIZE; id++)
        assert_false(is_owed[id]);
    lapse_atomic_timetable_free(table);
}

/* ---- A process that sets, and is killed ---- */

static void *map(int file, size_t bytes)
{
    void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        file < 0 ? MAP_SHARED | MAP_ANONYMOUS : MAP_SHARED, file, 0);
    assert_true(memory != MAP_FAILED);
    return memory;
}

/* Each deadline is the earliest yet, so each set lowers every level. */
static lapse_tick deadline_of(uint64_t set)
{
    return LAPSE_NEVER - 1 - set;
}

static size_t id_of(uint64_t set)
{
    return (size_t)(set * 257 % SIZE);
}

static void a_process_that_is_killed_in_a_set_leaves_only_that_id_to_be_set_again(void **)
{
    size_t bytes = lapse_atomic_timetable_size(SIZE);
    int file = memfd_create("table", 0);
    assert_int_equal(ftruncate(file, (off_t)bytes), 0);
    table = lapse_atomic_timetable_init(map(file, bytes), bytes, SIZE);
    _Atomic uint64_t *returned = map(-1, sizeof *returned); /* the child's sets */
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        *returned = 0;
        pid_t child = fork();
        if (child == 0) {
            lapse_atomic_timetable *elsewhere = map(file, bytes);
            munmap(table, bytes);
            for (uint64_t set = 0;; *returned = ++set)
                lapse_atomic_timetable_set(elsewhere, id_of(set), deadline_of(set));
        }
        assert_true(child > 0);
        for (uint64_t goal = SIZE + random_below(&seed, SIZE), seen = 0; seen < goal;) {
            seen = *returned;
            assert_true(seen == 0 || lapse_atomic_timetable_next(table) <= deadline_of(seen - 1));
            usleep(20);
        }
        kill(child, SIGKILL);
        waitpid(child, nullptr, 0);

        uint64_t last = *returned;
        lapse_atomic_timetable_set(table, id_of(last), deadline_of(last));
        for (uint64_t set = last; set > last - SIZE; set--) {
            lapse_due due[2];
            assert_int_equal(lapse_atomic_timetable_take(table, deadline_of(set), due, 2), 1);
            assert_true(due->id == id_of(set) && due->deadline == deadline_of(set));
        }
        assert_true(lapse_atomic_timetable_next(table) == LAPSE_NEVER);
    }
    close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_signal_handler_may_set_in_the_middle_of_any_call),
        cmocka_unit_test(a_process_that_is_killed_in_a_set_leaves_only_that_id_to_be_set_again),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
