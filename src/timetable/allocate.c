/* SPDX-License-Identifier: MIT */
/* All of both timetables' allocation. No other file calls this one, so firmware can omit it. */
#include "atomic.h"
#include "tree.h"

#include <stdlib.h>
#include <string.h>

lapse_timetable *lapse_timetable_new(size_t size)
{
    size_t bytes = lapse_tree_bytes(size);
    lapse_timetable *table = bytes ? malloc(sizeof *table) : nullptr;
    void *memory = table ? malloc(bytes) : nullptr;
    if (!memory) {
        free(table);
        return nullptr;
    }
    lapse_tree_init(table, memory, size);
    table->allocation = memory;
    return table;
}

void lapse_timetable_free(lapse_timetable *table)
{
    if (table && table->allocation) {
        free(table->allocation);
        free(table);
    }
}

/* realloc moves a large block without copying it, so only the upper levels cost anything. */
static bool grow_levels(lapse_timetable *table, size_t capacity)
{
    size_t bytes = lapse_tree_bytes(capacity), old_bytes = lapse_tree_bytes(table->capacity);
    char *memory = bytes ? realloc(table->allocation, bytes) : nullptr;
    if (!memory)
        return false;
    lapse_tick *leaves = tree_leaves_in(memory);
    if (padding_for(memory, NODE_ALIGNMENT) != table->padding)
        memmove(leaves, memory + table->padding, old_bytes - (NODE_ALIGNMENT - 1));
    table->allocation = memory;
    size_t nodes = nodes_for(table->capacity);
    lapse_tree_place(table, memory, capacity,
                     nodes > 1 ? leaves + nodes * NODE_SIZE : &table->root);
    return true;
}

/* With no memory for the smaller block, the larger one stays. */
static void shrink_levels(lapse_timetable *table, size_t capacity)
{
    void *memory = malloc(lapse_tree_bytes(capacity));
    if (!memory)
        return;
    memcpy(tree_leaves_in(memory), table->levels[0],
           nodes_for(table->head.size) * NODE_SIZE * sizeof(lapse_tick));
    lapse_tree_place(table, memory, capacity, table->levels[1]);
    free(table->allocation);
    table->allocation = memory;
}

int lapse_timetable_resize(lapse_timetable *table, size_t size)
{
    if (size > table->capacity) {
        lapse_tree_pull_horizon(table, 0);
        size_t doubled = fewer(2 * table->capacity, LAPSE_MAX_IDS);
        if (!table->allocation || !grow_levels(table, size > doubled ? size : doubled))
            return LAPSE_ENOMEM;
    }
    bool shrinks = size < table->head.size && size < table->capacity / 4 && table->allocation;
    lapse_tree_set_size(table, size);
    if (shrinks) {
        lapse_tree_pull_horizon(table, 0);
        shrink_levels(table, 2 * size);
    }
    return 0;
}

#if LAPSE_HAS_ATOMIC_TIMETABLE
#if __has_include(<sys/mman.h>)
#include <sys/mman.h>

#ifndef MAP_NORESERVE
#define MAP_NORESERVE 0
#endif

/* Untouched pages. glibc's calloc clears, and so touches, a block of up to 32 MiB. */
static char *new_zeros(size_t bytes)
{
    void *block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return block == MAP_FAILED ? nullptr : block;
}
#define free_zeros(block, bytes) munmap(block, bytes)
#else
#define new_zeros(bytes) calloc(1, bytes)
#define free_zeros(block, bytes) free(block)
#endif

constexpr size_t TABLE_ALIGNMENT = alignof(lapse_atomic_timetable);

lapse_atomic_timetable *lapse_atomic_timetable_new(size_t size)
{
    size_t bytes = lapse_atomic_timetable_size(size);
    char *block = bytes ? new_zeros(TABLE_ALIGNMENT + bytes) : nullptr;
    if (!block)
        return nullptr;
    size_t offset = 1 + padding_for(block + 1, TABLE_ALIGNMENT);
    lapse_atomic_timetable *table = atomic_timetable_in(block + offset, size);
    table->allocation = offset;
    return table;
}

void lapse_atomic_timetable_free(lapse_atomic_timetable *table)
{
    if (table && table->allocation)
        free_zeros((char *)table - table->allocation,
                   TABLE_ALIGNMENT + lapse_atomic_timetable_size(table->size));
}
#endif
