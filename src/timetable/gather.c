/* SPDX-License-Identifier: MIT */
/*
 * Moving the earliest ids from the tree into the line.
 *
 * A round picks everything from the root's time to a `window` later. It goes down the tree breadth
 * first, so that the cache misses of a level overlap. Then it repairs the entries above the leaves
 * that it read, and sorts what it found. The window adapts, so that a round about half fills the
 * line. If even a window of 0 holds too many, they all tie, and the round takes the lowest ids.
 */
#include "gather.h"

#include "node_neon.h"
#include "node_x86.h"
#include "sort.h"

/* More leaves than this are unlikely to be in the second-level cache. */
constexpr size_t LEAVES_IN_CACHE = 1 << 15;

/* Entries of one level, in order. */
typedef struct {
    size_t count;
    uint32_t at[LINE_ROOM + NODE_SIZE];
} entry_list;

/*
 * Lists, level by level, the entries that are at or before `limit`. Returns false if a level has
 * more than the line has room for; unless all of them tie, and then it lists the first.
 */
static ALWAYS_INLINE bool pick_bounds(const lapse_timetable *table, lapse_tick limit, size_t room,
                                      entry_list *picked, node_operations node)
{
    picked[table->height].count = 1;
    picked[table->height].at[0] = 0;
    for (size_t level = table->height - 1U; level > 0; level--) {
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the height is below TREE_LEVELS */
        const entry_list *parents = &picked[level + 1];
        size_t count = 0, end = parents->count;
        const lapse_tick *entries = table->levels[level];
        for (size_t i = 0; i < end && count <= room; i++) {
            uint32_t base = parents->at[i] * NODE_SIZE;
            count += node.pick(entries + base, limit, base, picked[level].at + count);
        }
        if (UNLIKELY(count > room) && limit > table->root)
            return false;
        picked[level].count = fewer(count, room);
    }
    return true;
}

/*
 * Lists the ids under `parents` that are at or before `limit`, and raises those bounds to the rest.
 * Returns how many parents it has done: all, unless the line would overflow.
 */
static ALWAYS_INLINE size_t pick_ids(lapse_timetable *table, lapse_tick limit, size_t room,
                                     const entry_list *parents, entry_list *ids,
                                     node_operations node)
{
    lapse_tick *leaves = table->levels[0], *bounds = table->levels[1];
    size_t found = 0, done = 0, end = parents->count;
    for (size_t i = 0; table->head.size > LEAVES_IN_CACHE && i < end; i++)
        prefetch_node(leaves + (size_t)parents->at[i] * NODE_SIZE);
    for (; done < end; done++) {
        uint32_t parent = parents->at[done], base = parent * NODE_SIZE;
        lapse_tick rest = node.least_after(leaves + base, limit);
        size_t count = node.pick(leaves + base, limit, base, ids->at + found);
        if (UNLIKELY(found + count > room))
            break;
        found += count;
        bounds[parent] = rest;
    }
    ids->count = found;
    return done;
}

/* Makes the entries above the first `done` picked bounds the least of their children again. */
static ALWAYS_INLINE void repair_picked(lapse_timetable *table, const entry_list *picked,
                                        size_t done, node_operations node)
{
    uint32_t last = picked[1].at[done - 1];
    for (unsigned level = 2; level <= table->height; level++) {
        lapse_tick *entries = table->levels[level], *children = table->levels[level - 1];
        last /= NODE_SIZE;
        for (const uint32_t *at = picked[level].at;; at++) {
            entries[*at] = node.least(children + (size_t)*at * NODE_SIZE);
            if (*at == last)
                break;
        }
    }
}

/* Makes every entry the least of its children, in address order. The line is empty. */
static ALWAYS_INLINE void repair_all(lapse_timetable *table, node_operations node)
{
    size_t count = table->head.size;
    for (unsigned level = 1; level <= table->height; level++) {
        lapse_tick *entries = table->levels[level], *children = table->levels[level - 1];
        count = nodes_for(count);
        for (size_t i = 0; i < count; i++)
            entries[i] = node.least(children + i * NODE_SIZE);
    }
}

/* The window that brings a round's `work` toward a half to three quarters of `room`. */
static inline lapse_tick adapted(lapse_tick window, size_t work, size_t room)
{
    if (4 * work > 3 * room)
        return window - window / 8;
    return 2 * work >= room ? window
                            : saturating_sum(window, window / (4 * work < room ? 2 : 8) + 1);
}

/* Looks `reach` past the root. Returns how many nodes of leaves it read. */
static ALWAYS_INLINE size_t run_round(lapse_timetable *table, lapse_tick reach,
                                      node_operations node)
{
    lapse_tick origin = table->root, window = earlier(reach, LAPSE_NEVER - 1 - origin);
    entry_list picked[TREE_LEVELS], *ids = &picked[0];
    size_t room = table->wary && window == 0 ? NODE_SIZE : table->room;
    if (!pick_bounds(table, origin + window, room, picked, node)) {
        table->window = window / 2;
        return 0;
    }
    size_t done = pick_ids(table, origin + window, room, &picked[1], ids, node);
    repair_picked(table, picked, done, node);
    if (UNLIKELY(done < picked[1].count) && window > 0) {
        for (size_t i = 0; i < ids->count; i++)
            tree_lower(table, ids->at[i], table->levels[0][ids->at[i]]);
        table->window = window / 2;
        return done;
    }

    sort_ids(table->line, ids->at, ids->count, table->levels[0], origin, window, node);
    table->first = 0;
    table->end = (unsigned)ids->count;
    table->horizon = origin + window + 1;
    if (table->root != LAPSE_NEVER && !table->wary)
        table->window = adapted(table->window, ids->count > done ? ids->count : done, table->room);
    return done;
}

static ALWAYS_INLINE void gather(lapse_timetable *table, lapse_tick now, node_operations node)
{
    /* Few ids may have no window at all, but one round can take all that is due. */
    bool reaches_now = table->head.size <= FEW_IDS && now != LAPSE_NEVER;
    lapse_tick reach = later(table->window, reaches_now ? now - table->root : 0);
    /* Many stale bounds are repaired several times faster in address order. */
    size_t patience = table->head.size / NODE_SIZE / 16 + (size_t)16 * LINE_ROOM;
    for (size_t work = 0;; reach = table->window) {
        work += run_round(table, reach, node) + NODE_SIZE;
        if (UNLIKELY(work > patience) && table->first == table->end) {
            repair_all(table, node);
            work = 0;
        }
        bool is_done = table->first < table->end || table->root > earlier(now, LAPSE_NEVER - 1);
        table->wary &=
            !is_done && work <= (size_t)2 * NODE_SIZE; /* one stale round is to be expected */
        if (is_done)
            return;
    }
}

static void gather_plain(lapse_timetable *table, lapse_tick now)
{
    gather(table, now, (node_operations){plain_pick, plain_least, plain_least_after, plain_rank});
}

#if HAS_X86_VECTORS
[[WITH_AVX512]] static void gather_avx512(lapse_timetable *table, lapse_tick now)
{
    gather(table, now,
           (node_operations){avx512_pick, avx512_least, avx512_least_after, avx512_rank});
}

[[WITH_AVX2]] static void gather_avx2(lapse_timetable *table, lapse_tick now)
{
    gather(table, now, (node_operations){avx2_pick, avx2_least, avx2_least_after, avx2_rank});
}
#elif HAS_NEON
static void gather_neon(lapse_timetable *table, lapse_tick now)
{
    gather(table, now, (node_operations){neon_pick, neon_least, neon_least_after, neon_rank});
}
#endif

gather_function *lapse_gather_variant(gather_variant variant)
{
#if HAS_X86_VECTORS
    if (variant == GATHER_AVX512 && cpu_has_avx512())
        return gather_avx512;
    if (variant == GATHER_AVX2 && cpu_has_avx2())
        return gather_avx2;
#elif HAS_NEON
    if (variant == GATHER_NEON)
        return gather_neon;
#endif
    return variant == GATHER_PLAIN ? gather_plain : nullptr;
}

gather_function *lapse_gather_fastest(void)
{
    gather_variant variant = GATHER_AVX512;
    while (!lapse_gather_variant(variant))
        variant++;
    return lapse_gather_variant(variant);
}
