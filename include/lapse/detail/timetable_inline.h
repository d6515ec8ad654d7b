/* SPDX-License-Identifier: MIT */
/* The common cases of a timetable's set and stop, inlined into the caller as in inline.h. */
#ifndef LAPSE_DETAIL_TIMETABLE_INLINE_H
#define LAPSE_DETAIL_TIMETABLE_INLINE_H

#include "../timetable.h"

/* The start of every timetable. Its layout and meaning are frozen for as long as the SONAME is. */
struct lapse_timetable_head_ {
    size_t size;
    lapse_tick *deadlines;    /* by id */
    const lapse_tick *bounds; /* by id / 16; a deadline after its bound only has to be stored */
};

#ifdef __cplusplus
#define LAPSE_TIMETABLE_HEAD_(table) reinterpret_cast<const struct lapse_timetable_head_ *>(table)
#else
#define LAPSE_TIMETABLE_HEAD_(table) ((const struct lapse_timetable_head_ *)(void *)(table))
#endif

static inline int lapse_timetable_set_(lapse_timetable *table, size_t id, lapse_tick deadline)
{
    const struct lapse_timetable_head_ *head = LAPSE_TIMETABLE_HEAD_(table);
    if (id >= head->size || deadline <= head->bounds[id / 16])
        return lapse_timetable_set(table, id, deadline);
    head->deadlines[id] = deadline;
    return 0;
}

static inline void lapse_timetable_stop_(lapse_timetable *table, size_t id)
{
    const struct lapse_timetable_head_ *head = LAPSE_TIMETABLE_HEAD_(table);
    if (id < head->size)
        head->deadlines[id] = LAPSE_NEVER;
}

#define lapse_timetable_set(...) lapse_timetable_set_(__VA_ARGS__)
#define lapse_timetable_stop(...) lapse_timetable_stop_(__VA_ARGS__)

#endif
