/* SPDX-License-Identifier: MIT */
/*
 * lapse's timetable, which takes BATCH ids a call. VARIANT, if it is defined, replaces the vector
 * instructions that the library would choose. With ATOMIC, it is the atomic timetable.
 */
#include <lapse/atomic_timetable.h>

#include "../../../src/timetable/gather.h"

typedef char subject_timer;
#include "queue/workloads.h"

#ifndef BATCH
#define BATCH 64
#endif

#ifdef ATOMIC
#define CALL(name, ...) lapse_atomic_timetable_##name(__VA_ARGS__)
static lapse_atomic_timetable *table;
#else
#define CALL(name, ...) lapse_timetable_##name(__VA_ARGS__)
static lapse_timetable *table;
#endif

static inline void subject_open(uint64_t, bool)
{
    table = CALL(new, run.object_count);
    if (!table)
        measure_fail("no memory for a timetable");
#ifdef VARIANT
    if (!(table->gather = lapse_gather_variant(VARIANT)))
        exit(OUT_OF_RANGE);
#endif
}

static inline void subject_init(subject_timer *timer)
{
    *timer = 0;
}

static inline void subject_start(handle it, uint64_t now, uint64_t delay)
{
    CALL(set, table, it.id, now + delay);
}

static inline void subject_push(handle it, uint64_t now, uint64_t delay)
{
    subject_start(it, now, delay);
}

static inline void subject_stop(handle it)
{
    CALL(stop, table, it.id);
}

static inline void subject_advance(uint64_t now)
{
    lapse_due due[BATCH];
    struct objects objects = run.objects;
    for (size_t count = BATCH; count == BATCH;) {
        count = CALL(take, table, now, due, BATCH);
        for (size_t i = 0; i < count && trial.timers > OBJECTS_IN_CACHE; i++)
            prefetch(handle_in(objects, due[i].id).timer);
        for (size_t i = 0; i < count; i++)
            on_due(handle_in(objects, due[i].id));
    }
}

static inline uint64_t subject_next(uint64_t)
{
    return CALL(next, table);
}
