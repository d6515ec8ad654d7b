/* SPDX-License-Identifier: MIT */
/*
 * Keys beat and are retired at random, while watchers pause and the store loses data.
 * In the end, exactly the keys that were not last retired are down: in the store, and by the lines
 * of every watcher. test_store_retirements [SEED] tries another history.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fleet.h"
#include "support/random.h"

constexpr size_t WATCHERS = 3;
constexpr size_t KEYS = 12;
constexpr size_t STEPS = 60;
constexpr unsigned SHARDS = 16;

static uint64_t first_seed = 115;

static bool shows_down(const member *watcher, const char *key)
{
    for (size_t i = watcher->count; i-- > 0;)
        if (strcmp(watcher->seen[i].key, key) == 0)
            return watcher->seen[i].kind == LAPSE_STORE_DOWN;
    return false;
}

static void take_step(member **all, bool *wanted, uint64_t *seed)
{
    member *watcher = all[random_below(seed, WATCHERS)];
    uint64_t kind = random_below(seed, 20), number = random_below(seed, KEYS);
    char key[] = {(char)('a' + number), '\0'};
    if (kind < 2) {
        watcher->paused = !watcher->paused;
    } else if (kind < 4) {
        COMMAND(&server, "SAVE");
    } else if (kind < 6) {
        restart_from_snapshot();
    } else if (kind < 7) {
        COMMAND(&server, "FLUSHALL");
    } else if (!watcher->paused) {
        wanted[number] = kind >= 13;
        if (wanted[number])
            beat(watcher, key);
        else
            retire(watcher, key);
    }
    run_for(TIMEOUT / 8 + random_below(seed, TIMEOUT / 2));
}

static bool agrees(member **all, const bool *wanted, bool says_why)
{
    long long count = 0;
    bool right = true;
    for (size_t number = 0; number < KEYS; number++) {
        count += wanted[number];
        for (size_t i = 0; i < WATCHERS; i++) {
            char key[] = {(char)('a' + number), '\0'};
            bool is_wrong = shows_down(all[i], key) != wanted[number];
            if (is_wrong && says_why)
                print_error("watcher %zu has %s %sdown\n", i, key, wanted[number] ? "not " : "");
            right &= !is_wrong;
        }
    }
    return right && sum_over_shards(&server, "ZCARD", "down") == SHARDS + count;
}

static void in_the_end_only_the_keys_that_were_not_retired_are_down(void **)
{
    uint64_t seed = first_seed;
    member *all[WATCHERS];
    bool wanted[KEYS] = {false};
    for (size_t i = 0; i < WATCHERS; i++)
        all[i] = join();
    for (size_t step = 0; step < STEPS; step++)
        take_step(all, wanted, &seed);
    for (size_t i = 0; i < WATCHERS; i++)
        all[i]->paused = false;
    run_for(5 * TIMEOUT);
    for (int tries = 0; tries < 100 && !agrees(all, wanted, false); tries++)
        run_for(TIMEOUT);
    assert_true(agrees(all, wanted, true));
}

int main(int argc, char **argv)
{
    if (argc > 1)
        first_seed = strtoull(argv[1], nullptr, 10);
    const struct CMUnitTest tests[] = {
        FLEET_TEST(in_the_end_only_the_keys_that_were_not_retired_are_down)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
