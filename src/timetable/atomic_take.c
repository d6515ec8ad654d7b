/* SPDX-License-Identifier: MIT */
/*
 * The taker of an atomic timetable. atomic.h has the invariant.
 *
 * A take walks the bounds that are due, in order of id and many nodes of a level at a time, so that
 * their cache misses overlap. On the way back up it repairs each bound that it went under.
 */
#include "atomic.h"

#include "node.h"

#if LAPSE_HAS_ATOMIC_TIMETABLE

/* Nodes whose loads are started together: about as many misses as a core keeps in flight. */
constexpr size_t WALK_BREADTH = 32;

typedef struct {
    lapse_atomic_timetable *table;
    lapse_tick now; /* short of LAPSE_NEVER */
    size_t from;    /* ids before this are passed over */
    lapse_due *due;
    size_t room; /* in `due` */
} tree_walk;

typedef struct {
    lapse_tick at[NODE_SIZE];
} node_copy;

static ALWAYS_INLINE node_copy copy_node(const shared_time *node)
{
    node_copy copy;
#pragma GCC unroll 16
    for (size_t i = 0; i < NODE_SIZE; i++)
        copy.at[i] = time_read(node + i);
    return copy;
}

/* Any `guess` is safe: the second reading of the children finds a set that it would hide. */
static ALWAYS_INLINE void repair_bound(shared_time *bound, const shared_time *children,
                                       lapse_tick guess)
{
    time_write(bound, guess);
    node_copy again = copy_node(children);
    time_lower(bound, plain_least(again.at));
}

/* A bit for each of the children of a bound that is due, and has ids from `walk->from` on. */
static ALWAYS_INLINE uint32_t due_children(const tree_walk *walk, const node_copy *children,
                                           unsigned level, size_t first)
{
    size_t from = walk->from >> NODE_BITS * (level - 1), passed = from > first ? from - first : 0;
    return plain_reached(children->at, walk->now) >> passed << passed;
}

/* Takes what is due in the leaves under a bound of level 1. */
static ALWAYS_INLINE void take_leaves(tree_walk *walk, size_t parent)
{
    size_t first = parent * NODE_SIZE;
    shared_time *leaves = &walk->table->entries[first];
    node_copy copy = copy_node(leaves);
    for (uint32_t bits = due_children(walk, &copy, 1, first); bits && walk->room > 0;
         bits &= bits - 1) {
        size_t place = lowest_bit(bits);
        for (lapse_tick seen = time_read(leaves + place); seen <= walk->now;) {
            if (LIKELY(time_replace(leaves + place, &seen, LAPSE_NEVER))) {
                *walk->due++ = (lapse_due){first + place, seen};
                walk->room--;
                break;
            }
        }
    }
    repair_bound(entry_at(walk->table, 1, parent), leaves, plain_least_after(copy.at, walk->now));
}

/* Takes what is due under `count` bounds of a level, until there is no more room. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than the tree */
static void take_under(tree_walk *walk, unsigned level, const uint32_t *bounds, size_t count)
{
    const shared_time *children = entry_at(walk->table, level - 1, 0);
    for (size_t i = 0; i < count; i++)
        prefetch_node(children + (size_t)bounds[i] * NODE_SIZE);
    if (level == 1) {
        for (size_t i = 0; i < count && walk->room > 0; i++)
            take_leaves(walk, bounds[i]);
        return;
    }
    for (size_t done = 0, read = 0; done < count && walk->room > 0;) {
        uint32_t below[WALK_BREADTH + NODE_SIZE];
        size_t picked = 0;
        for (; read < count && picked < fewer(walk->room, WALK_BREADTH); read++) {
            uint32_t first = bounds[read] * NODE_SIZE;
            node_copy copy = copy_node(children + first);
            picked += pick_bits(due_children(walk, &copy, level, first), first, below + picked);
        }
        take_under(walk, level - 1, below, picked);
        for (; done < read; done++) {
            const shared_time *node = children + (size_t)bounds[done] * NODE_SIZE;
            node_copy copy = copy_node(node);
            repair_bound(entry_at(walk->table, level, bounds[done]), node, plain_least(copy.at));
        }
    }
}

static lapse_tick root_time(lapse_atomic_timetable *table)
{
    return time_read(entry_at(table, table->layout.height, 0));
}

static void take_from(tree_walk *walk, size_t from)
{
    walk->from = from;
    if (walk->room > 0 && root_time(walk->table) <= walk->now)
        take_under(walk, walk->table->layout.height, &(uint32_t){0}, 1);
}

size_t lapse_atomic_timetable_take(lapse_atomic_timetable *table, lapse_tick now, lapse_due *due,
                                   size_t most)
{
    if (most == 0)
        return 0;
    tree_walk walk = {table, earlier(now, LAPSE_NEVER - 1), .due = due, .room = most};
    if (table->resume_at > 0)
        take_from(&walk, table->resume_at);
    take_from(&walk, 0);
    size_t resume_at = walk.room > 0 ? 0 : (due[most - 1].id + 1) % table->size;
    if (resume_at != table->resume_at) /* every set reads that cache line */
        table->resume_at = resume_at;
    return most - walk.room;
}

lapse_tick lapse_atomic_timetable_next(lapse_atomic_timetable *table)
{
    lapse_tick told = time_read(&table->told);
    for (lapse_tick root; (root = root_time(table)) != told; told = root)
        time_write(&table->told, root);
    return told;
}

#endif
