/* SPDX-License-Identifier: MIT */
/*
 * Random calls on a monitor, compared with a plain array of keys. The model follows the rule to the
 * letter: each key counts its clear time in a row, and its silence in all. A partial poll may take
 * any due keys, so the model checks that each was due, and that none is left once a poll catches
 * up.
 */
#include "helpers.h"
#include "monitor/state.h"
#include "support/random.h"

#include <string.h>

constexpr size_t MOST_KEYS = 6000;
constexpr uint64_t LONGEST_KEY = 50;
constexpr unsigned STEPS = 12000;
constexpr int MOST_BEATS = 100;
constexpr size_t BACKLOG = 1 << 16;

typedef struct {
    unsigned char bytes[LONGEST_KEY];
    lapse_key_info info; /* its `deadline` is not used */
    lapse_tick row, total, grace_end;
    lapse_tick timeout, own_timeout; /* of this silence, and of all; or 0 */
    lapse_tick forget_at;            /* as `total`, which goes on while it is down */
    bool timed;                      /* not so if it was only interned */
    bool present;
    unsigned generation;
} model_key;

typedef struct {
    model_key *key;
    unsigned generation;
    lapse_change change;
    lapse_tick when, last_beat;
} model_transition;

static struct {
    uint64_t seed;
    lapse_monitor *monitor;
    lapse_monitor_options options;
    lapse_monitor_counters counters;
    lapse_tick now;
    lapse_hearing hearing;
    bool ever_unclear;
    size_t key_count, present;
    model_key keys[MOST_KEYS];
    model_transition backlog[BACKLOG];
    size_t pushed, popped;
} model;

static uint64_t below(uint64_t bound)
{
    return random_below(&model.seed, bound);
}

static model_key *any_key(void)
{
    return &model.keys[below(model.key_count)];
}

static lapse_tick any_timeout(void)
{
    return below(4) ? 0 : 1 + below(2 * model.options.timeout);
}

static bool awaited(const model_key *key)
{
    return key->present && key->info.status != LAPSE_KEY_DOWN;
}

/* Mostly a small step from `time`; sometimes a leap, or a step back. */
static lapse_tick any_time(lapse_tick time)
{
    lapse_tick timeout = model.options.timeout;
    if (below(500) == 0)
        return time + below(3 * timeout);
    if (below(50) == 0)
        return time / 2;
    return below(4) ? time : time + below(2 + timeout / model.key_count * 4);
}

static lapse_tick timeout_of(const model_key *key)
{
    return key->timeout       ? key->timeout
           : key->own_timeout ? key->own_timeout
                              : model.options.timeout;
}

/* The last tick before the key's next transition, if time is clear from now on. It may be past. */
static lapse_tick deadline_of(const model_key *key)
{
    if (!key->present || !key->timed)
        return LAPSE_NEVER;
    if (key->info.status == LAPSE_KEY_DOWN)
        return model.options.forget_after ? model.now + key->forget_at - 1 - key->total
                                          : LAPSE_NEVER;
    int64_t timeout = (int64_t)timeout_of(key), row = (int64_t)key->row,
            total = (int64_t)key->total;
    int64_t left = timeout - row < 2 * timeout - total ? timeout - row : 2 * timeout - total;
    left = left > (int64_t)key->grace_end - total ? left : (int64_t)key->grace_end - total;
    return model.now + (lapse_tick)left;
}

static void move_time(lapse_tick now)
{
    if (now <= model.now)
        return;
    lapse_tick gap = now - model.now, stall = model.options.stall;
    model.now = now;
    if (model.hearing == LAPSE_TIME_DEAF) {
        model.counters.deaf += gap;
        return;
    }
    bool stalled = false;
    for (size_t i = 0; stall && gap > stall && i < model.key_count; i++)
        stalled |= awaited(&model.keys[i]);
    model.counters.stalls += stalled;
    model.counters.stalled += stalled ? gap - stall / 2 : 0;
    gap = stalled ? stall / 2 : gap;
    model.counters.doubtful += model.hearing == LAPSE_TIME_DOUBTFUL ? gap : 0;
    for (size_t i = 0; i < model.key_count; i++) {
        model.keys[i].total += gap;
        model.keys[i].row += model.hearing == LAPSE_TIME_CLEAR ? gap : 0;
    }
}

static int add_key(model_key *key)
{
    if (key->present)
        return 0;
    if (model.present == model.options.max_keys)
        return LAPSE_EFULL;
    model.present++;
    key->present = true;
    key->info.status = LAPSE_KEY_EXPECTED;
    key->info.data = nullptr;
    key->info.last_beat = LAPSE_NEVER;
    key->timed = false;
    key->own_timeout = 0;
    return 0;
}

static void drop_key(model_key *key)
{
    model.present--;
    key->present = false;
    key->generation++;
}

static void await(model_key *key, lapse_tick timeout)
{
    key->timed = true;
    key->timeout = timeout;
    key->row = key->total = key->grace_end = 0;
}

static void mark_down(model_key *key)
{

    key->info.status = LAPSE_KEY_DOWN;
    key->timed = true;
    key->forget_at = key->total + model.options.forget_after;
}

static void push(model_key *key, lapse_change change, lapse_tick when)
{
    assert_true(model.pushed - model.popped < BACKLOG);
    model.backlog[model.pushed++ % BACKLOG] =
        (model_transition){key, key->generation, change, when, key->info.last_beat};
    ++*(change == LAPSE_WENT_UP ? &model.counters.ups : &model.counters.downs);
}

static int model_beat(model_key *key, lapse_tick now, lapse_tick timeout)
{
    move_time(now);
    int result = add_key(key);
    if (result < 0)
        return result;
    bool late = awaited(key) && deadline_of(key) < model.now && !model.options.forgive_late;
    if (late)
        push(key, LAPSE_WENT_DOWN, deadline_of(key));
    if (late || !awaited(key)) {
        push(key, LAPSE_WENT_UP, model.now);
        result = LAPSE_BEAT_RECOVERED;
    } else {
        result = key->info.status == LAPSE_KEY_ALIVE ? LAPSE_BEAT_ALIVE : LAPSE_BEAT_NEW;
    }
    key->info.status = LAPSE_KEY_ALIVE;
    key->info.last_beat = model.now;
    await(key, timeout);
    model.counters.beats++;
    return result;
}

/* Compares a key with the monitor's, and learns its id. */
static bool check_key(model_key *key)
{
    lapse_key_info info;
    assert_int_equal(lapse_monitor_find(model.monitor, key->bytes, key->info.size, &info),
                     key->present);
    if (!key->present)
        return false;
    assert_int_equal(info.status, key->info.status);
    assert_int_equal(info.last_beat, key->info.last_beat);
    assert_int_equal(info.deadline, awaited(key) ? deadline_of(key) : LAPSE_NEVER);
    lapse_silence silence;
    assert_true(lapse_monitor_get_silence(model.monitor, info.id, &silence));
    assert_int_equal(silence.length, awaited(key) && key->timed ? key->total : 0);
    assert_int_equal(silence.timeout, key->own_timeout ? key->own_timeout : model.options.timeout);
    assert_true(info.id < model.options.max_keys);
    assert_ptr_equal(info.data, key->info.data);
    key->info.id = info.id;
    return true;
}

/* A key's first two bytes are its number. */
static model_key *key_named(const void *bytes, size_t size)
{
    uint16_t number;
    memcpy(&number, bytes, sizeof number);
    assert_true(number < model.key_count);
    assert_int_equal(size, model.keys[number].info.size);
    assert_memory_equal(bytes, model.keys[number].bytes, size);
    return &model.keys[number];
}

static void step_beat(void)
{
    model_key *key = any_key();
    lapse_tick now = any_time(model.now), timeout = any_timeout();
    assert_int_equal(lapse_monitor_beat(model.monitor, key->bytes, key->info.size, now, timeout),
                     model_beat(key, now, timeout));
}

static void step_many(bool intern)
{
    lapse_beat beats[MOST_BEATS];
    model_key *keys[MOST_BEATS];
    size_t count = (size_t)below(below(2) ? MOST_BEATS : 4), failed = 0;
    lapse_tick time = model.now;
    for (size_t i = 0; i < count; i++) {
        lapse_tick next = any_time(time);
        time = next > time ? next : time;
        keys[i] = any_key();
        beats[i] = (lapse_beat){keys[i]->bytes, keys[i]->info.size, next, any_timeout(), 0, 99};
        if (below(3) == 0 && check_key(keys[i]))
            beats[i].key = nullptr, beats[i].id = keys[i]->info.id;
        else if (below(50) == 0)
            beats[i].key = keys[i] = nullptr, beats[i].id = UINT32_MAX - (uint32_t)below(2);
    }
    size_t reported =
        (intern ? lapse_monitor_intern : lapse_monitor_beat_many)(model.monitor, beats, count);
    for (size_t i = 0; i < count; i++) {
        if (!intern)
            move_time(beats[i].time);
        int result = !keys[i] ? LAPSE_EINVAL
                     : intern ? add_key(keys[i])
                              : model_beat(keys[i], beats[i].time, beats[i].timeout);
        assert_int_equal(beats[i].result, result);
        failed += result < 0;
    }
    assert_int_equal(reported, failed);
    for (size_t i = 0; i < count; i++)
        assert_true(beats[i].result < 0 ||
                    (keys[i] && check_key(keys[i]) && keys[i]->info.id == beats[i].id));
}

static void step_restore(void)
{
    model_key *key = any_key();
    lapse_key_info info = {(lapse_key_status)below(3), 0, key->bytes, key->info.size, any_key(),
                           below(1 + model.now),       0};
    lapse_tick now = any_time(model.now), grace = any_timeout();
    bool was_present = key->present;
    move_time(now);
    lapse_silence saved = {any_timeout(), below(2) * below(1 + 2 * model.options.timeout),
                           below(2) * any_timeout()};
    /* A key that was saved had not run out of time. */
    lapse_tick timeout = info.status == LAPSE_KEY_EXPECTED && grace ? grace
                         : saved.timeout                            ? saved.timeout
                                                                    : model.options.timeout;
    saved.length = saved.length < 2 * timeout ? saved.length : 2 * timeout;
    assert_int_equal(lapse_monitor_resume(model.monitor, &info, &saved, now, grace), add_key(key));
    if (was_present || !key->present)
        return;
    key->info = info;
    await(key, info.status == LAPSE_KEY_EXPECTED ? grace : 0);
    key->own_timeout = saved.timeout;
    key->total = saved.length;
    key->grace_end = saved.grace_end;
    if (!saved.grace_end && grace && info.status == LAPSE_KEY_ALIVE)
        key->grace_end = saved.length + grace;
    if (info.status == LAPSE_KEY_EXPECTED)
        key->info.last_beat = LAPSE_NEVER;
    if (info.status == LAPSE_KEY_DOWN)
        mark_down(key);
}

static void step_hearing(void)
{
    lapse_tick now = any_time(model.now);
    move_time(now);
    model.hearing = below(2) ? LAPSE_TIME_CLEAR : (lapse_hearing)below(3);
    lapse_monitor_set_hearing(model.monitor, model.hearing, now);
    model.ever_unclear |= model.hearing != LAPSE_TIME_CLEAR;
    for (size_t i = 0; model.hearing != LAPSE_TIME_CLEAR && i < model.key_count; i++)
        model.keys[i].row = 0;
}

/* A timeout that has run out already is left to the test of behaviour. */
static void change_timeout(model_key *key)
{
    model_key changed = *key;
    changed.own_timeout = any_timeout();
    if (awaited(key) && (key->total > timeout_of(&changed) || deadline_of(key) < model.now))
        return;
    assert_true(lapse_monitor_set_timeout(model.monitor, key->info.id, changed.own_timeout));
    *key = changed;
}

/* Until its transitions are polled, a removed key may count against `max_keys`. */
static bool may_remove(void)
{
    return model.popped == model.pushed || model.options.max_keys > model.key_count;
}

static void step_edit(void)
{
    model_key *key = any_key();
    if (!check_key(key))
        return;
    if (below(4) == 0) {
        key->info.data = any_key();
        assert_true(lapse_monitor_set_data(model.monitor, key->info.id, key->info.data));
    } else if (below(3) == 0) {
        change_timeout(key);
    } else if (may_remove()) {
        assert_true(lapse_monitor_remove(model.monitor, key->info.id));
        assert_false(lapse_monitor_set_data(model.monitor, key->info.id, key));
        drop_key(key);
    }
}

/* `floor` is the earliest that this one may be, if a timer caused it. */
static void check_transition(const lapse_transition *got, lapse_tick *floor)
{
    model_key *key = key_named(got->key, got->size);
    model_transition want = {key, key->generation, LAPSE_WENT_DOWN, deadline_of(key),
                             key->info.last_beat};
    if (model.popped < model.pushed) {
        want = model.backlog[model.popped++ % BACKLOG];
    } else {
        assert_true(key->present && want.when < model.now &&
                    (want.when >= *floor || model.ever_unclear));
        *floor = want.when;
        if (awaited(key)) {
            model.counters.downs++;
            mark_down(key);
        } else {
            model.counters.forgotten++;
            want.change = LAPSE_FORGOTTEN;
            want.when++;
        }
    }
    assert_ptr_equal(key, want.key);
    assert_int_equal(got->change, want.change);
    assert_int_equal(got->when, want.when);
    assert_int_equal(got->last_beat, want.last_beat);
    assert_ptr_equal(got->data, want.generation == key->generation ? key->info.data : nullptr);
    if (want.change == LAPSE_FORGOTTEN)
        drop_key(key);
}

static lapse_tick first_due(void)
{
    lapse_tick first = model.popped < model.pushed ? 0 : LAPSE_NEVER;
    for (const model_key *key = model.keys; key < model.keys + model.key_count; key++) {
        if (deadline_of(key) < first)
            first = deadline_of(key) + 1;
    }
    return first;
}

static void step_poll(void)
{
    lapse_transition batch[200];
    size_t capacity = 1 + (size_t)below(below(2) ? 3 : COUNT_OF(batch)), count;
    lapse_tick now = any_time(model.now), floor = 0;
    move_time(now);
    bool caught_up = lapse_monitor_poll(model.monitor, now, batch, capacity, &count);
    assert_true(count <= capacity);
    for (size_t i = 0; i < count; i++)
        check_transition(&batch[i], &floor);

    lapse_tick due = first_due(), next = lapse_monitor_next(model.monitor);
    assert_true(!caught_up || (due > model.now && next > model.now));
    if (model.hearing != LAPSE_TIME_DEAF || due <= model.now)
        assert_in_range(next, model.now, due > model.now ? due : model.now);

    step_edit();
    step_beat();
    for (size_t i = 0; i < count; i++)
        key_named(batch[i].key, batch[i].size);
}

static void check_everything(void)
{
    size_t met = 0, with_status[3] = {};
    lapse_key_info info;
    for (lapse_key_id cursor = 0; lapse_monitor_each(model.monitor, &cursor, &info); met++) {
        model_key *key = key_named(info.key, info.size);
        assert_true(check_key(key) && key->info.id == info.id);
        with_status[info.status]++;
    }
    assert_int_equal(met, model.present);
    met = 0;
    for (lapse_key_id cursor = 0; lapse_monitor_each_down(model.monitor, &cursor, &info); met++)
        assert_int_equal(info.status, LAPSE_KEY_DOWN);
    assert_int_equal(met, with_status[LAPSE_KEY_DOWN]);

    const lapse_monitor_counters *counters = lapse_monitor_count(model.monitor);
    assert_int_equal(counters->expected, with_status[LAPSE_KEY_EXPECTED]);
    assert_int_equal(counters->alive, with_status[LAPSE_KEY_ALIVE]);
    assert_int_equal(counters->down, with_status[LAPSE_KEY_DOWN]);
    assert_memory_equal(&counters->beats, &model.counters.beats,
                        sizeof *counters - offsetof(lapse_monitor_counters, beats));
}

static void begin_run(unsigned run)
{
    static const size_t key_counts[] = {3, 200, MOST_KEYS};
    static const lapse_tick timeouts[] = {5, 3000, 5000000000};
    static const lapse_tick starts[] = {0, UINT32_MAX - 1000, UINT64_MAX - ((lapse_tick)1 << 50)};
    memset(&model, 0, sizeof model);
    model.seed = run;
    model.key_count = key_counts[run % 3];
    model.now = starts[below(3)];
    lapse_tick timeout = timeouts[run / 3 % 3];
    model.options = (lapse_monitor_options){
        .size = sizeof model.options,
        .timeout = timeout,
        .forget_after = below(2) * (1 + below(timeout)),
        .stall = below(2) * (2 + below(timeout)),
        .max_keys = below(2)   ? LAPSE_MAX_KEYS
                    : below(2) ? model.key_count
                               : model.key_count * 2 / 3,
        .forgive_late = below(4) == 0,
    };
    model.monitor = lapse_monitor_new(&model.options, model.now);
    model.monitor->table.has_avx512 &= run % 2; /* so that both ways to hash have their turn */
    for (model_key *key = model.keys; key < model.keys + model.key_count; key++) {
        uint16_t number = (uint16_t)(key - model.keys);
        key->info.size = sizeof number + (size_t)below(LONGEST_KEY - 1);
        for (size_t i = 0; i < key->info.size; i++)
            key->bytes[i] = (unsigned char)below(2);
        memcpy(key->bytes, &number, sizeof number);
    }
}

static void random_calls_agree_with_the_model(void **)
{
    for (unsigned run = 0; run < 45; run++) {
        begin_run(run);
        for (unsigned step = 1; step <= STEPS; step++) {
            uint64_t choice = below(100);
            if (run % 4 && below(model.key_count < 10 ? 20 : 600) == 0)
                step_hearing();
            else if (choice < 40)
                step_beat();
            else if (choice < 50)
                step_many(choice == 40);
            else if (choice < 55)
                step_restore();
            else if (choice < 75)
                step_edit();
            else
                step_poll();
            if (step % 2000 == 0)
                check_everything();
        }
        assert_true(model.counters.downs > 0 && model.counters.ups > 0);
        lapse_monitor_free(model.monitor);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_calls_agree_with_the_model)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
