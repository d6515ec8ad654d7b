/* SPDX-License-Identifier: MIT */
#include "model.h"

#include "support/random.h"

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

typedef struct {
    lapse_timetable *table;
    lapse_tick *deadlines;
    lapse_due *expected, *got;
    size_t size, most_ids, taken;
    lapse_tick now, spread;
    uint64_t seed;
    const uint8_t *script, *end;
} model;

static unsigned next_byte(model *self)
{
    return self->script < self->end ? *self->script++ : 0;
}

/* Now and then one that is past the size. */
static size_t some_id(model *self)
{
    size_t id = (size_t)random_below(&self->seed, self->size + 2);
    return id <= self->size ? id : SIZE_MAX;
}

/* It wraps, so that times near 2^64 meet those near 0. */
static lapse_tick some_time(model *self)
{
    return self->now + (random_next(&self->seed) & self->spread) - self->spread / 8;
}

static void set(model *self, size_t id, lapse_tick deadline, bool by_stop)
{
    bool inlined = self->seed % 3; /* or else by the library's own function */
    if (by_stop)
        (inlined ? lapse_timetable_stop_ : lapse_timetable_stop)(self->table, id);
    else
        CHECK((inlined ? lapse_timetable_set_ : lapse_timetable_set)(self->table, id, deadline) ==
              (id < self->size ? 0 : LAPSE_EINVAL));
    if (id < self->size)
        self->deadlines[id] = by_stop ? LAPSE_NEVER : deadline;
    CHECK(lapse_timetable_get(self->table, id) ==
          (id < self->size ? self->deadlines[id] : LAPSE_NEVER));
}

static int by_deadline_and_id(const void *first, const void *second)
{
    const lapse_due *a = first, *b = second;
    return a->deadline != b->deadline ? (a->deadline > b->deadline) - (a->deadline < b->deadline)
                                      : (a->id > b->id) - (a->id < b->id);
}

/* Takes `most` at a time, for up to `calls`. */
static void take(model *self, lapse_tick now, size_t most, size_t calls)
{
    size_t due = 0;
    for (size_t id = 0; id < self->size; id++)
        if (self->deadlines[id] <= now && self->deadlines[id] != LAPSE_NEVER)
            self->expected[due++] = (lapse_due){id, self->deadlines[id]};
    qsort(self->expected, due, sizeof *self->expected, by_deadline_and_id);
    for (const lapse_due *expected = self->expected; calls > 0; calls--) {
        size_t count = lapse_timetable_take(self->table, now, self->got, most);
        CHECK(count == fewer(due, most));
        for (size_t i = 0; i < count; i++, expected++) {
            CHECK(self->got[i].id == expected->id && self->got[i].deadline == expected->deadline);
            self->deadlines[expected->id] = LAPSE_NEVER;
        }
        due -= count;
        self->taken += count;
    }
}

static lapse_tick earliest(const model *self)
{
    lapse_tick least = LAPSE_NEVER;
    for (size_t id = 0; id < self->size; id++)
        least = earlier(least, self->deadlines[id]);
    return least;
}

static void resize(model *self, size_t size)
{
    CHECK(lapse_timetable_resize(self->table, size) == 0);
    for (size_t id = self->size; id < size; id++)
        self->deadlines[id] = LAPSE_NEVER;
    self->size = size;
}

/* The leaves, and the invariants of tree.h. */
static void check_all(const model *self)
{
    const lapse_timetable *table = self->table;
    for (size_t id = 0; id < self->size; id++)
        CHECK(lapse_timetable_get(table, id) == self->deadlines[id]);
    CHECK(table->horizon == 0 || table->root >= table->horizon - 1);
    size_t count = nodes_for(table->capacity);
    for (size_t i = nodes_for(self->size); i < count; i++)
        CHECK(table->levels[1][i] == LAPSE_NEVER);
    for (unsigned level = 2; level <= table->height; level++) {
        count = nodes_for(count);
        for (size_t i = 0; i < count; i++) {
            lapse_tick least = LAPSE_NEVER;
            for (size_t child = 0; child < NODE_SIZE; child++)
                least = earlier(least, table->levels[level - 1][i * NODE_SIZE + child]);
            CHECK(table->levels[level][i] == least);
        }
    }
}

static void run_step(model *self)
{
    static const lapse_tick edges[] = {0,
                                       1,
                                       INT64_MAX - 50,
                                       (lapse_tick)1 << 63,
                                       LAPSE_NEVER - 50,
                                       LAPSE_NEVER - 1,
                                       LAPSE_NEVER,
                                       1234567891};
    unsigned kind = next_byte(self) % 16, value = next_byte(self);
    size_t many = self->size * value / 128;
    if (kind < 4) {
        for (size_t left = kind ? 1 + value % 4 : many; left > 0; left--)
            set(self, some_id(self), some_time(self), false);
    } else if (kind == 4) {
        set(self, some_id(self), value % 2 ? earliest(self) + value % 3 - 1 : edges[value / 32],
            false);
    } else if (kind == 5) {
        for (size_t left = value % 4 ? 1 : many; left > 0; left--)
            set(self, some_id(self), 0, true);
    } else if (kind == 6 && value < 64) {
        lapse_tick deadline = some_time(self);
        for (size_t id = 0; id < self->size; id++)
            set(self, id, deadline, value < 16 && id % 1000 != 7);
    } else if (kind <= 8) {
        CHECK(lapse_timetable_next(self->table) == earliest(self));
    } else if (kind == 9) {
        take(self, earliest(self), value % 3, 1 + value / 16);
    } else if (kind <= 12) {
        self->now += random_next(&self->seed) & self->spread >> value % 8;
        take(self, self->now, kind == 12 ? SIZE_MAX : value, 1 + value % 3);
    } else if (kind == 13) {
        self->spread = value % 2 ? (1U << value / 32) - 1 : LAPSE_NEVER >> value / 4;
        self->now = value % 3 ? self->now : edges[value % 8];
    } else if (kind == 14 && value < 128) {
        size_t size = value < 64 ? self->most_ids >> value % 8 : self->size + value % 32 - 12;
        resize(self, fewer(size, self->most_ids));
    } else {
        check_all(self);
    }
}

size_t timetable_model_run(gather_variant variant, size_t most_ids, const uint8_t *script,
                           size_t size)
{
    gather_function *gather = lapse_gather_variant(variant);
    if (!gather)
        return 0;
    model self = {.table = lapse_timetable_new(most_ids),
                  .deadlines = malloc((most_ids + 1) * sizeof(lapse_tick)),
                  .expected = malloc((most_ids + 1) * sizeof(lapse_due)),
                  .got = malloc((most_ids + 1) * sizeof(lapse_due)),
                  .most_ids = most_ids,
                  .spread = 1023,
                  .script = script,
                  .end = script + size};
    CHECK(self.table && self.deadlines && self.expected && self.got);
    self.table->gather = gather;
    self.seed = next_byte(&self);
    resize(&self, most_ids);
    while (self.script < self.end)
        run_step(&self);
    check_all(&self);
    take(&self, LAPSE_NEVER, SIZE_MAX, 1);
    CHECK(lapse_timetable_next(self.table) == LAPSE_NEVER);

    lapse_timetable_free(self.table);
    free(self.deadlines);
    free(self.expected);
    free(self.got);
    return self.taken;
}
