/* SPDX-License-Identifier: MIT */
/* The calls that any thread may make on an atomic timetable. atomic.h has the invariant. */
#include "atomic.h"

#if LAPSE_HAS_ATOMIC_TIMETABLE

size_t lapse_atomic_timetable_size(size_t size)
{
    constexpr size_t ROOT_BYTES = LAPSE_ATOMIC_TIMETABLE_ALIGNMENT;
    return tree_can_hold(size)
               ? sizeof(lapse_atomic_timetable) + tree_level_bytes(size) + ROOT_BYTES
               : 0;
}

lapse_atomic_timetable *lapse_atomic_timetable_init(void *memory, size_t bytes, size_t size)
{
    size_t needed = lapse_atomic_timetable_size(size);
    if (!memory || padding_for(memory, alignof(lapse_atomic_timetable)) || !needed ||
        bytes < needed)
        return nullptr;
    return atomic_timetable_in(__builtin_memset(memory, 0, needed), size);
}

int lapse_atomic_timetable_set(lapse_atomic_timetable *table, size_t id, lapse_tick deadline)
{
    if (UNLIKELY(id >= table->size))
        return LAPSE_EINVAL;
    time_write(&table->entries[id], deadline);
    /* Every level, since the thread that lowered the one below may have stopped on its way up. */
    for (unsigned level = 1, height = table->layout.height; level <= height; level++)
        time_lower(entry_at(table, level, id >>= NODE_BITS), deadline);
    return deadline < time_read(&table->told) ? LAPSE_WAKE : 0;
}

bool lapse_atomic_timetable_extend(lapse_atomic_timetable *table, size_t id, lapse_tick deadline)
{
    if (UNLIKELY(id >= table->size))
        return false;
    /* Even with nothing to move it writes, so that the taker sees what this thread has done. */
    shared_time *leaf = &table->entries[id];
    for (lapse_tick seen = time_read(leaf); seen != LAPSE_NEVER;)
        if (LIKELY(time_replace(leaf, &seen, later(seen, deadline))))
            return true;
    return false;
}

bool lapse_atomic_timetable_stop(lapse_atomic_timetable *table, size_t id)
{
    return id < table->size && time_write(&table->entries[id], LAPSE_NEVER) != LAPSE_NEVER;
}

lapse_tick lapse_atomic_timetable_get(const lapse_atomic_timetable *table, size_t id)
{
    return id < table->size ? time_read(&table->entries[id]) : LAPSE_NEVER;
}

#endif
