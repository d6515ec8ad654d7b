/* SPDX-License-Identifier: MIT */
/*
 * Beats that wait, and time that counts only once it is vouched for. A model keeps the kind of
 * every tick, and counts each key's silence afresh from those.
 */
#include "helpers.h"
#include "support/random.h"

constexpr size_t KEYS = 12;
constexpr lapse_tick TICKS = 400;

typedef struct {
    bool known, down;
    lapse_tick timeout, beat, carried;
} model_key;

typedef struct {
    lapse_monitor *monitor;
    lapse_hearing kinds[TICKS]; /* of the time from each tick to the next */
    lapse_hearing hearing;
    lapse_tick now, vouched, row_start;
    bool vouches, waiting;
    model_key keys[KEYS];
    size_t held, found_at_bound;
} model;

static lapse_tick counted_since(const model *self, lapse_tick start)
{
    lapse_tick sum = 0;
    for (lapse_tick tick = start; tick < (self->vouches ? self->vouched : self->now); tick++)
        sum += self->kinds[tick] != LAPSE_TIME_DEAF;
    return sum;
}

static void check_poll(model *self)
{
    bool found[KEYS] = {}, any_due = lapse_monitor_next(self->monitor) <= self->now;
    for (bool caught_up = false; !caught_up;) {
        lapse_transition polled[3];
        size_t count;
        caught_up = lapse_monitor_poll(self->monitor, self->now, polled, COUNT_OF(polled), &count);
        while (count-- > 0)
            found[*(const uint8_t *)polled[count].key] |= polled[count].change == LAPSE_WENT_DOWN;
    }
    assert_true(lapse_monitor_next(self->monitor) > self->now);
    for (uint8_t name = 0; name < KEYS; name++) {
        model_key *key = &self->keys[name];
        bool awaited = key->known && !key->down;
        lapse_tick length = key->carried + counted_since(self, key->beat);
        lapse_tick row =
            counted_since(self, key->beat > self->row_start ? key->beat : self->row_start);
        bool by_row = awaited && row > key->timeout;
        bool in_all = awaited && length > 2 * key->timeout;
        assert_int_equal(found[name], in_all || (by_row && !self->waiting));
        assert_true(any_due || !found[name]);
        self->held += by_row && !found[name];
        self->found_at_bound += self->waiting && found[name];
        key->down |= found[name];

        lapse_key_info info;
        lapse_silence silence;
        if (awaited && !key->down) {
            assert_true(lapse_monitor_find(self->monitor, &name, 1, &info));
            assert_true(lapse_monitor_get_silence(self->monitor, info.id, &silence));
            assert_int_equal(silence.length, length);
        }
    }
}

static void change_a_key(model *self, uint64_t *seed)
{
    uint8_t name = (uint8_t)random_below(seed, KEYS);
    model_key *key = &self->keys[name];
    lapse_key_info info = {.status = LAPSE_KEY_ALIVE, .key = &name, .size = 1};
    if (!key->known) {
        lapse_silence saved = {.timeout = 3 + random_below(seed, 20)};
        saved.length = random_below(seed, 2) * random_below(seed, 2 * saved.timeout);
        assert_int_equal(lapse_monitor_resume(self->monitor, &info, &saved, self->now, 0), 0);
        *key = (model_key){true, false, saved.timeout, self->now, saved.length};
    } else if (random_below(seed, 8) == 0) {
        assert_true(lapse_monitor_find(self->monitor, &name, 1, &info));
        key->known = !lapse_monitor_remove(self->monitor, info.id);
    } else {
        assert_true(lapse_monitor_beat(self->monitor, &name, 1, self->now, 0) >= 0);
        *key = (model_key){true, false, key->timeout, self->now, 0};
    }
}

static void take_a_step(model *self, uint64_t *seed)
{
    static const lapse_hearing kinds[] = {LAPSE_TIME_DOUBTFUL, LAPSE_TIME_DEAF};
    lapse_hearing was = self->hearing;
    if (random_below(seed, was == LAPSE_TIME_CLEAR ? 50 : 4) == 0)
        self->hearing = was == LAPSE_TIME_CLEAR ? kinds[random_below(seed, 2)] : LAPSE_TIME_CLEAR;
    lapse_monitor_set_hearing(self->monitor, self->hearing, self->now);
    if (was != LAPSE_TIME_CLEAR || self->hearing != LAPSE_TIME_CLEAR)
        self->row_start = self->now;
    if (self->vouches && self->hearing == LAPSE_TIME_DEAF)
        for (lapse_tick tick = self->vouched; tick < self->now; tick++)
            self->kinds[tick] = LAPSE_TIME_DEAF;
    self->kinds[self->now] = self->hearing;

    if (self->vouches && random_below(seed, 4) == 0)
        lapse_monitor_vouch(self->monitor, self->vouched = self->now);
    if (random_below(seed, 12) == 0)
        lapse_monitor_set_waiting(self->monitor, self->waiting = !self->waiting);
    if (random_below(seed, 2) == 0)
        change_a_key(self, seed);
    if (random_below(seed, 4) != 0)
        check_poll(self);
}

static void follow_the_model(bool vouches)
{
    size_t held = 0, found_at_bound = 0;
    for (uint64_t run = 0; run < 300; run++) {
        uint64_t seed = run;
        model self = {.monitor = NEW_MONITOR(0, .timeout = 10, .forgive_late = true),
                      .vouches = vouches};
        if (vouches)
            lapse_monitor_vouch(self.monitor, 0);
        for (; self.now < TICKS; self.now++)
            take_a_step(&self, &seed);
        lapse_tick deaf = 0;
        for (lapse_tick tick = 0; tick < TICKS - 1; tick++)
            deaf += self.kinds[tick] == LAPSE_TIME_DEAF;
        assert_int_equal(lapse_monitor_count(self.monitor)->deaf, deaf);
        held += self.held;
        found_at_bound += self.found_at_bound;
        lapse_monitor_free(self.monitor);
    }
    assert_true(held > 1000 && found_at_bound > 1000);
}

static void waiting_puts_a_verdict_off_until_it_ends_or_twice_the_timeout(void **)
{
    follow_the_model(false);
}

static void only_time_that_was_vouched_for_is_silence(void **)
{
    follow_the_model(true);
}

static void verdicts_that_were_put_off_come_in_order_and_keep_their_deadlines(void **)
{
    constexpr uint64_t MANY = 500;
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 1000, .forgive_late = true);
    for (uint64_t key = 0; key < MANY; key++)
        lapse_monitor_beat(monitor, &key, sizeof key, 0, 2 * MANY + MANY - key);
    lapse_monitor_set_waiting(monitor, true);
    assert_int_equal(drain(monitor, 1900), 0);
    lapse_monitor_set_waiting(monitor, false);
    for (lapse_tick deadline = 1001; deadline <= 1000 + MANY;) {
        lapse_transition down;
        size_t count;
        bool caught_up = lapse_monitor_poll(monitor, 1900, &down, 1, &count);
        assert_true(count == 1 ? down.when == deadline++ : !caught_up);
    }
    lapse_monitor_free(monitor);
}

static void a_kept_key_is_never_forgotten(void **)
{
    lapse_monitor *monitor = NEW_MONITOR(0, .timeout = 10, .forget_after = 10);
    for (uint8_t name = 0; name < 3; name++)
        lapse_monitor_beat(monitor, &name, 1, 0, 0);
    assert_true(lapse_monitor_keep(monitor, 0));
    assert_int_equal(drain(monitor, 11), 3);
    assert_true(lapse_monitor_keep(monitor, 1));
    assert_int_equal(drain(monitor, 100), 1);
    assert_false(lapse_monitor_keep(monitor, 2));
    assert_int_equal(lapse_monitor_count(monitor)->down, 2);
    lapse_monitor_free(monitor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_puts_a_verdict_off_until_it_ends_or_twice_the_timeout),
        cmocka_unit_test(only_time_that_was_vouched_for_is_silence),
        cmocka_unit_test(verdicts_that_were_put_off_come_in_order_and_keep_their_deadlines),
        cmocka_unit_test(a_kept_key_is_never_forgotten),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
