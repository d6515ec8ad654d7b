/* SPDX-License-Identifier: MIT */
#include "trial.h"

#include "measure.h"
#include "support/random.h"

#include <stdlib.h>
#include <string.h>

#define COMMON "expire hold heartbeat restart cancel"

const struct shape shapes[] = {
    {"standard", COMMON " request sleeper wake-ups stall idle", 1, 60000, UNIFORM, false, 64},
    {"microseconds", COMMON, 1000, 60000, UNIFORM, false, 64},
    {"nanoseconds", COMMON, 1000000, 60000, UNIFORM, false, 64},
    {"one-delay", "hold restart", 1, 30000, ONE_DELAY, false, 64},
    {"one-tick", "expire hold cancel", 1, 30000, ONE_TICK, false, 64},
    {"classes", "expire hold restart cancel", 1, 7200000, CLASSES, false, 64},
    {"address-order", COMMON, 1, 60000, UNIFORM, true, 64},
    {"idle-gaps", "expire", 1, 60000, BURSTS, false, 64},
    {"short-delays", COMMON, 1, 2000, UNIFORM, false, 104},
    {"long-delays", COMMON, 1, 900000, UNIFORM, false, 200},
    {"operations", "start stop idle hold", 1, 60000, UNIFORM, false, 64},
};
const size_t shape_count = sizeof shapes / sizeof shapes[0];

/* Inputs repeat no sooner than this, which is more than a branch predictor learns. */
constexpr size_t DRAWS_AT_LEAST = 1 << 16;

uint64_t trial_stretch(const struct trial *trial, uint64_t elapsed)
{
    return trial->shape->spread == BURSTS ? elapsed / 1000 * 3600000 + elapsed % 1000 : elapsed;
}

static uint64_t draw_delay(const struct trial *trial, uint64_t *seed)
{
    static const uint64_t classes[] = {200, 5000, 30000, 7200000};
    switch (trial->shape->spread) {
    case ONE_DELAY:
    case ONE_TICK:
        return trial->longest;
    case CLASSES:
        return classes[random_below(seed, 4)];
    default:
        return trial_stretch(trial, 1 + random_below(seed, trial->longest));
    }
}

static uint32_t *draw_orders(const struct trial *trial, uint64_t *seed)
{
    uint32_t *order = measure_alloc(trial->draws, sizeof *order);
    for (size_t i = 0; i < trial->draws; i++) {
        if (trial->shape->in_address_order)
            order[i] = (uint32_t)(i % trial->timers);
        else if (i % trial->timers == 0)
            random_order(seed, order + i, trial->timers);
    }
    return order;
}

const char *trial_prepare(struct trial *trial, int argc, char **argv)
{
    if (argc != 6)
        measure_fail("usage: %s SHAPE WORKLOAD TIMERS OPERATIONS SEED", argv[0]);
    *trial = (struct trial){.timers = strtoul(argv[3], nullptr, 10),
                            .operations = strtoul(argv[4], nullptr, 10)};
    uint64_t seed = strtoull(argv[5], nullptr, 10);
    for (size_t i = 0; i < shape_count; i++) {
        if (strcmp(shapes[i].name, argv[1]) == 0)
            trial->shape = &shapes[i];
    }
    if (!trial->shape || trial->timers == 0)
        measure_fail("no shape %s of %s timers", argv[1], argv[3]);

    trial->longest = trial->shape->longest_ms * trial->shape->ticks_per_ms;
    trial->draws = (DRAWS_AT_LEAST + trial->timers - 1) / trial->timers * trial->timers;
    trial->delays = measure_alloc(trial->draws, sizeof *trial->delays);
    for (size_t i = 0; i < trial->draws; i++) {
        trial->delays[i] = draw_delay(trial, &seed);
        trial->mean += trial->delays[i];
    }
    trial->mean /= trial->draws;
    trial->start_order = draw_orders(trial, &seed);
    trial->stop_order = draw_orders(trial, &seed);

    if (strcmp(argv[2], "heartbeat") == 0 || strcmp(argv[2], "restart") == 0) {
        trial->pick_count = trial->timers * PICKS_PER_TIMEOUT + trial->draws - trial->timers;
        trial->picks = measure_alloc(trial->pick_count, sizeof *trial->picks);
        for (size_t i = 0; i < trial->pick_count; i++) {
            uint64_t pick = trial->shape->in_address_order ? i : random_next(&seed);
            trial->picks[i] = (uint32_t)(pick % trial->timers);
        }
    }
    return argv[2];
}

uint64_t trial_step(const struct trial *trial, uint64_t period)
{
    uint64_t step = 16 * period / trial->timers;
    return step > trial->shape->ticks_per_ms ? step : trial->shape->ticks_per_ms;
}

uint64_t trial_clock(void)
{
    return measure_clock(CLOCK_MONOTONIC_RAW);
}
