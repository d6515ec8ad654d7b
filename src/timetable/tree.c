/* SPDX-License-Identifier: MIT */
/* Laying the tree out in memory. */
#include "gather.h"
#include "node.h"

/* A small timetable has a short line, to stay under 1 KiB. It must hold a node's ids. */
static unsigned line_room(size_t capacity)
{
    return (unsigned)fewer(capacity / 2 > NODE_SIZE ? capacity / 2 : NODE_SIZE, LINE_ROOM);
}

size_t lapse_tree_bytes(size_t capacity)
{
    if (!tree_can_hold(capacity))
        return 0;
    return NODE_ALIGNMENT - 1 + tree_level_bytes(capacity) + line_room(capacity) * sizeof(uint32_t);
}

static void make_idle(lapse_tick *entries, size_t from, size_t to)
{
    for (; from < to; from++)
        entries[from] = LAPSE_NEVER;
}

/* Recomputes the entries above the bounds from `from` up to `to`. */
static void refresh_above(lapse_timetable *table, size_t from, size_t to)
{
    for (unsigned level = 2; level <= table->height; level++) {
        from /= NODE_SIZE;
        to = nodes_for(to);
        for (size_t i = from; i < to; i++)
            table->levels[level][i] = plain_least(table->levels[level - 1] + i * NODE_SIZE);
    }
}

void lapse_tree_place(lapse_timetable *table, void *memory, size_t capacity,
                      const lapse_tick *bounds)
{
    lapse_tick *entries = tree_leaves_in(memory);
    table->capacity = capacity;
    table->padding = (uint8_t)padding_for(memory, NODE_ALIGNMENT);
    table->room = line_room(capacity);
    tree_layout layout = tree_layout_for(capacity);
    table->height = (uint8_t)layout.height;
    for (unsigned level = 0; level < layout.height; level++)
        table->levels[level] = entries + layout.starts[level];
    entries += layout.starts[layout.height];
    table->line = (uint32_t *)(void *)entries;
    table->levels[table->height] = &table->root;
    table->head.deadlines = table->levels[0];
    table->head.bounds = table->levels[1];

    /* Backward, in case level 1 has moved up by less than its length. */
    size_t used = nodes_for(table->head.size);
    for (size_t i = used; i-- > 0;)
        table->levels[1][i] = bounds[i];
    if (table->height > 1)
        make_idle(table->levels[1], used, (size_t)(entries - table->levels[1]));
    refresh_above(table, 0, used);
}

void lapse_tree_set_size(lapse_timetable *table, size_t size)
{
    size_t had = nodes_for(table->head.size), has = nodes_for(size);
    make_idle(table->levels[0], fewer(size, had * NODE_SIZE), has * NODE_SIZE);
    if (has < had) {
        lapse_tree_pull_horizon(table, 0);
        make_idle(table->levels[1], has, had);
        refresh_above(table, has, had);
    }
    table->head.size = size;
}

void lapse_tree_init(lapse_timetable *table, void *memory, size_t size)
{
    *table = (lapse_timetable){.root = LAPSE_NEVER, .gather = lapse_gather_fastest()};
    lapse_tree_place(table, memory, size, &table->root);
    lapse_tree_set_size(table, size);
}

size_t lapse_timetable_size(size_t size)
{
    size_t bytes = lapse_tree_bytes(size);
    return bytes ? alignof(lapse_timetable) - 1 + sizeof(lapse_timetable) + bytes : 0;
}

lapse_timetable *lapse_timetable_init(void *memory, size_t bytes, size_t size)
{
    size_t needed = lapse_timetable_size(size);
    if (!memory || !needed || bytes < needed)
        return nullptr;
    lapse_timetable *table =
        (void *)((char *)memory + padding_for(memory, alignof(lapse_timetable)));
    lapse_tree_init(table, table + 1, size);
    return table;
}
