/* SPDX-License-Identifier: MIT */
/* Setting deadlines, and handing out the line. tree.h has the layout. */
#include "tree.h"

unsigned lapse_tree_pull_horizon(lapse_timetable *table, lapse_tick horizon)
{
    const lapse_tick *leaves = table->levels[0];
    unsigned end = table->end, was = end;
    for (; end > table->first && leaves[table->line[end - 1]] >= horizon; end--)
        tree_lower(table, table->line[end - 1], leaves[table->line[end - 1]]);
    table->end = end;
    table->horizon = horizon;
    return was - end;
}

[[gnu::noinline]] static int set_before_horizon(lapse_timetable *table, size_t id,
                                                lapse_tick deadline)
{
    /* If that undoes much of a round, the next one looks less far. */
    unsigned lost = lapse_tree_pull_horizon(table, deadline);
    if (lost >= table->room / 16)
        table->window = table->head.size <= FEW_IDS ? 0 : table->window / 2;
    table->wary |= lost > 0 && table->first == table->end;
    tree_lower(table, id, deadline);
    return 0;
}

int(lapse_timetable_set)(lapse_timetable *table, size_t id, lapse_tick deadline)
{
    if (UNLIKELY(id >= table->head.size))
        return LAPSE_EINVAL;
    table->levels[0][id] = deadline;
    /* No bound is more than a tick before the horizon, so this test serves for both. */
    if (LIKELY(deadline > table->levels[1][id >> NODE_BITS]))
        return 0;
    if (UNLIKELY(deadline < table->horizon))
        return set_before_horizon(table, id, deadline);
    tree_lower(table, id, deadline);
    return 0;
}

void(lapse_timetable_stop)(lapse_timetable *table, size_t id)
{
    lapse_timetable_stop(table, id); /* the inline one */
}

lapse_tick lapse_timetable_get(const lapse_timetable *table, size_t id)
{
    return id < table->head.size ? table->levels[0][id] : LAPSE_NEVER;
}

size_t lapse_timetable_take(lapse_timetable *table, lapse_tick now, lapse_due *due, size_t most)
{
    lapse_tick *leaves = table->levels[0];
    size_t count = 0;
    while (count < most) {
        if (table->first == table->end) {
            if (table->root > now || table->root == LAPSE_NEVER)
                break;
            table->gather(table, now);
        }
        unsigned first = table->first, end = table->end;
        for (lapse_tick horizon = table->horizon; first < end && count < most; first++) {
            size_t id = table->line[first];
            lapse_tick deadline = leaves[id];
            if (UNLIKELY(deadline >= horizon))
                continue;
            if (deadline > now) {
                table->first = first;
                return count;
            }
            leaves[id] = LAPSE_NEVER;
            due[count++] = (lapse_due){id, deadline};
        }
        table->first = first;
    }
    return count;
}

lapse_tick lapse_timetable_next(lapse_timetable *table)
{
    for (;;) {
        for (; table->first < table->end; table->first++) {
            lapse_tick deadline = table->levels[0][table->line[table->first]];
            if (LIKELY(deadline < table->horizon))
                return deadline;
        }
        if (table->root == LAPSE_NEVER)
            return LAPSE_NEVER;
        table->gather(table, LAPSE_NEVER);
    }
}
