/* SPDX-License-Identifier: MIT */
/*
 * Callers race a taker, and every result is checked against what the callers know. Each id has one
 * caller that sets and stops it, so that caller knows its fate. Any caller may extend any id.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include <lapse/atomic_timetable.h>

#include "support/ground_truth.h"
#include "support/random.h"
#include "support/test.h"
#include "support/threads.h"
#include "ticks.h"

constexpr size_t CALLERS = 3;
constexpr size_t SIZE = 300;
constexpr lapse_tick FAR = 1'000'000'000; /* no take reaches it */

/* They share bounds at each of the three levels. Callers own them in turn. */
static const size_t ids[] = {0, 1, 2, 16, 17, 18, 256, 257, 299};
constexpr size_t IDS = COUNT_OF(ids);

static struct record {
    atomic_uint sets;         /* odd while one is under way */
    atomic_bool woke;         /* by the latest of them */
    atomic_bool is_owed;      /* it was set, and neither a stop nor a take has ended that */
    _Atomic lapse_tick taken; /* the deadline that the taker got */
    promises extended;        /* never while it is far, since a set then replaces it */
    lapse_tick deadline;      /* of the owner's latest set */
    unsigned note;            /* plain, so that ThreadSanitizer sees whether it is handed over */
} records[IDS];

static lapse_atomic_timetable *table;
static _Atomic lapse_tick now;
static atomic_bool is_over;
static atomic_size_t takes, stops, extensions, wakes;

static lapse_tick get(size_t i)
{
    return lapse_atomic_timetable_get(table, ids[i]);
}

/* ---- Callers ---- */

static void set(size_t i, lapse_tick deadline)
{
    records[i].deadline = deadline;
    records[i].sets++;
    int result = lapse_atomic_timetable_set(table, ids[i], deadline);
    CHECK(result == 0 || result == LAPSE_WAKE);
    records[i].woke = result == LAPSE_WAKE;
    records[i].sets++;
}

static void extend(size_t i, lapse_tick deadline)
{
    bool is_kept = promises_enter(&records[i].extended) &&
                   lapse_atomic_timetable_extend(table, ids[i], deadline);
    promises_leave(&records[i].extended, is_kept ? deadline : 0);
    extensions += is_kept;
}

/* Once an id is idle and all have noted what they did: it was taken at its very latest deadline. */
static void begin_round(size_t i, lapse_tick deadline)
{
    struct record *record = &records[i];
    CHECK(get(i) == LAPSE_NEVER);
    lapse_tick kept;
    if (!promises_close(&record->extended, &kept))
        return;
    CHECK(record->taken == LAPSE_NEVER || record->taken == later(record->deadline, kept));
    record->taken = LAPSE_NEVER;
    record->is_owed = true;
    record->note++;
    if (deadline != FAR)
        promises_open(&record->extended);
    set(i, deadline);
}

static void stop(size_t i, bool by_extending)
{
    if (by_extending ? lapse_atomic_timetable_extend(table, ids[i], LAPSE_NEVER)
                     : lapse_atomic_timetable_stop(table, ids[i])) {
        CHECK(atomic_exchange(&records[i].is_owed, false));
        stops++;
    }
}

static void call(size_t caller, uint64_t seed)
{
    while (!is_over) {
        size_t i = caller + CALLERS * (size_t)random_below(&seed, IDS / CALLERS);
        lapse_tick soon = now + random_below(&seed, 6);
        uint64_t choice = random_below(&seed, 16);
        if (!records[i].is_owed)
            begin_round(i, choice < 2 ? FAR : soon);
        else if (records[i].deadline == FAR)
            set(i, soon);
        else if (choice < 2)
            stop(i, choice == 0);
        else if (choice < 5)
            extend((size_t)random_below(&seed, IDS), soon);
        else
            CHECK(get(i) >= records[i].deadline);
    }
}

/* ---- The taker ---- */

typedef struct {
    unsigned sets[IDS];
} snapshot;

static snapshot take_snapshot(void)
{
    snapshot before;
    for (size_t i = 0; i < IDS; i++)
        before.sets[i] = records[i].sets;
    return before;
}

/* The deadline of an id whose set had returned by the snapshot, with none since. */
static lapse_tick settled_deadline(const snapshot *before, size_t i, bool *woke)
{
    lapse_tick deadline = get(i);
    *woke = records[i].woke;
    return before->sets[i] % 2 == 0 && records[i].sets == before->sets[i] ? deadline : LAPSE_NEVER;
}

/* Returns whether it was short. */
static bool take(lapse_tick time, size_t most)
{
    snapshot before = take_snapshot();
    lapse_due due[IDS];
    size_t count = lapse_atomic_timetable_take(table, time, due, most);
    CHECK(count <= most);
    for (size_t n = 0; n < count; n++) {
        size_t i = 0;
        while (ids[i] != due[n].id)
            CHECK(++i < IDS);
        CHECK(due[n].deadline <= time && records[i].note > 0);
        records[i].taken = due[n].deadline;
        CHECK(atomic_exchange(&records[i].is_owed, false));
    }
    takes += count;
    for (size_t i = 0; i < IDS && count < most; i++)
        CHECK(settled_deadline(&before, i, &(bool){}) > time);
    return count < most;
}

static void fall_asleep(void)
{
    snapshot before = take_snapshot();
    lapse_tick next = lapse_atomic_timetable_next(table);
    bool woke;
    for (size_t i = 0; i < IDS; i++)
        CHECK(settled_deadline(&before, i, &woke) >= next);
    before = take_snapshot();
    for (size_t i = 0; i < IDS; i++) {
        if (settled_deadline(&before, i, &woke) < next) {
            CHECK(woke);
            wakes++;
        }
    }
}

static void reap(uint64_t seed)
{
    for (size_t goal = takes + 200; takes < goal;) {
        take(now += random_below(&seed, 3), 1 + (size_t)random_below(&seed, IDS));
        fall_asleep();
    }
    is_over = true;
}

static void play_part(size_t number)
{
    uint64_t seed = run_seed * (CALLERS + 1) + number;
    number < CALLERS ? call(number, seed) : reap(seed);
}

static uint64_t seeds = 100;

static void every_deadline_is_stopped_or_taken_once_and_on_time(void **)
{
    alignas(LAPSE_ATOMIC_TIMETABLE_ALIGNMENT) static char memory[4096];
    for (run_seed = 1; run_seed <= seeds; run_seed++) {
        table = lapse_atomic_timetable_init(memory, sizeof memory, SIZE);
        for (size_t i = 0; i < IDS; i++)
            records[i] = (struct record){.taken = LAPSE_NEVER};
        now = 0;
        is_over = false;
        threads_race(CALLERS + 1, play_part, run_seed);

        while (!take(LAPSE_NEVER - 1, IDS))
            continue;
        for (size_t i = 0; i < IDS; i++)
            assert_false(records[i].is_owed);
        assert_true(lapse_atomic_timetable_next(table) == LAPSE_NEVER);
    }
    printf("%zu taken, %zu stopped, %zu extended, %zu woke the taker\n", takes, stops, extensions,
           wakes);
    assert_true(stops > 0 && extensions > 0);
}

/* Its argument is the number of seeds. */
int main(int argc, char **argv)
{
    seeds = argc > 1 ? strtoull(argv[1], nullptr, 10) : seeds;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_deadline_is_stopped_or_taken_once_and_on_time),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
