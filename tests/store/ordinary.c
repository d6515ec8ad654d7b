/* SPDX-License-Identifier: MIT */
/*
 * test_store_ordinary [SEED]
 *
 * No fault at all. A key's beats are due at an exact period below its timeout. As in a real loop, a
 * round reads the clock, gives the beats that were due by then with the later time of reading, and
 * polls. So however slow the machine is, no living key may go down; and the rest must, but not
 * early.
 */
#include "fleet.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/random.h"

constexpr uint64_t TIMEOUTS[] = {LAPSE_STORE_MIN_TIMEOUT, 160 * MS, 500 * MS};
constexpr unsigned KEYS = 240;
constexpr unsigned DYING = 24;    /* the first keys */
constexpr unsigned FRACTIONS = 6; /* periods go from the whole timeout down to this part of it */
constexpr size_t MOST_WATCHERS = 3;

typedef struct {
    uint64_t period, next, dies, last;
    unsigned downs; /* a bit for each watcher that has told of it */
} steady_key;

typedef struct {
    uint64_t timeout;
    size_t watcher_count;
    bool bursty;
    member *watchers[MOST_WATCHERS];
    steady_key keys[KEYS];
    size_t downs;
} run;

static uint64_t seed = 1;

static void plan_keys(run *self, uint64_t start)
{
    for (unsigned i = 0; i < KEYS; i++) {
        uint64_t parts = 1 + i % FRACTIONS, under = i / FRACTIONS % 2 ? self->timeout / 100 : 0;
        uint64_t period = (self->timeout - under) / parts - (parts == 1);
        self->keys[i] = (steady_key){
            .period = period,
            .next = start + (self->bursty ? 0 : random_below(&seed, period)),
            .dies = i < DYING ? start + self->timeout + random_below(&seed, 2 * self->timeout)
                              : LAPSE_NEVER};
    }
}

/* Every fifth key picks a watcher for each beat. */
static void give_beats(run *self, uint64_t now)
{
    for (unsigned i = 0; i < KEYS; i++) {
        steady_key *key = &self->keys[i];
        for (; key->next <= now && key->next < key->dies; key->next += key->period) {
            size_t choice = i % 5 ? i / 5 : (size_t)random_next(&seed);
            beat_numbers(self->watchers[choice % self->watcher_count], i, i + 1);
            key->last = key->next;
        }
    }
}

static void take_event(run *self, size_t watcher, const lapse_store_event *event)
{
    char name[12];
    snprintf(name, sizeof name, "%.*s", (int)event->size, (const char *)event->key);
    unsigned long number = strtoul(name, nullptr, 10);
    steady_key *key = &self->keys[number];
    uint64_t silence = steady_time() - key->last;
    if (event->kind != LAPSE_STORE_DOWN || key->next < key->dies || silence <= self->timeout ||
        key->downs >> watcher & 1)
        fail_msg("a wrong verdict on key %lu: timeout %.0f ms, period %.3f ms, silence %.3f ms",
                 number, (double)self->timeout / MS, (double)key->period / MS,
                 (double)silence / MS);
    key->downs |= 1U << watcher;
    self->downs++;
}

static void run_steadily(run *self)
{
    char name[32];
    snprintf(name, sizeof name, "%u-%d", (unsigned)(self->timeout / MS), self->bursty);
    for (size_t i = 0; i < self->watcher_count; i++)
        self->watchers[i] =
            join_with((lapse_store_options){.name = name, .timeout = self->timeout});
    uint64_t start = steady_time();
    plan_keys(self, start);
    for (uint64_t now = start;
         now < start + 4 * self->timeout || self->downs < DYING * self->watcher_count;
         now = steady_time()) {
        assert_true(now < start + 60000 * MS);
        give_beats(self, now);
        for (size_t i = 0; i < self->watcher_count; i++) {
            lapse_store_event events[64];
            size_t count;
            member *watcher = self->watchers[i];
            lapse_store_poll(watcher->store, now + watcher->skew, events, COUNT_OF(events), &count);
            for (size_t j = 0; j < count; j++)
                if (!events[j].message)
                    take_event(self, i, &events[j]);
        }
        poll(nullptr, 0, 1);
    }
    for (size_t i = 0; i < self->watcher_count; i++)
        kill_member(self->watchers[i]);
}

static void run_each_timeout(size_t watcher_count, bool bursty)
{
    for (size_t i = 0; i < COUNT_OF(TIMEOUTS); i++)
        run_steadily(
            &(run){.timeout = TIMEOUTS[i], .watcher_count = watcher_count, .bursty = bursty});
}

static void one_watcher_of_smooth_beats_accuses_only_the_dead(void **)
{
    run_each_timeout(1, false);
}

static void one_watcher_of_bursts_accuses_only_the_dead(void **)
{
    run_each_timeout(1, true);
}

static void three_watchers_of_smooth_beats_accuse_only_the_dead(void **)
{
    run_each_timeout(MOST_WATCHERS, false);
}

static void three_watchers_of_bursts_accuse_only_the_dead(void **)
{
    run_each_timeout(MOST_WATCHERS, true);
}

int main(int argc, char **argv)
{
    seed = argc > 1 ? strtoull(argv[1], nullptr, 10) : seed;
    const struct CMUnitTest tests[] = {
        FLEET_TEST(one_watcher_of_smooth_beats_accuses_only_the_dead),
        FLEET_TEST(one_watcher_of_bursts_accuses_only_the_dead),
        FLEET_TEST(three_watchers_of_smooth_beats_accuse_only_the_dead),
        FLEET_TEST(three_watchers_of_bursts_accuse_only_the_dead),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
