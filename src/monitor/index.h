/* SPDX-License-Identifier: MIT */
/*
 * From a key's hash to the ids that may be the key's. It never sees a key.
 *
 *   hash:   | tag: 8 | unused: 24 | directory: up to 24 | bucket: 8 |
 *
 *   directory --> segment of 256 buckets --> bucket of 6 tags and 6 ids, half a cache line
 *
 * This is extendible hashing. A full segment splits in two by one more bit of the hash, so growth
 * moves about a thousand ids at a time. A segment of depth d stands in every place of the directory
 * that shares its low d bits.
 *
 * An id whose bucket is full goes to the next one with room in the same segment, and each bucket
 * counts the ids that passed over it. So a search ends at a count of 0, and removal leaves no mark.
 * A bucket's tags are compared all at once: a usual look-up has no branch that is hard to predict,
 * and the processor runs on into the next while it waits for memory.
 */
#ifndef LAPSE_MONITOR_INDEX_H
#define LAPSE_MONITOR_INDEX_H

#include "array.h"

constexpr unsigned BUCKET_SLOTS = 6;
constexpr unsigned BUCKET_BITS = 8;
constexpr unsigned SEGMENT_BUCKETS = 1 << BUCKET_BITS;

constexpr uint32_t INDEX_NONE = UINT32_MAX;

typedef struct {
    alignas(32) uint64_t control; /* a byte of tag for each slot, 0 if free; above, the count */
    uint32_t ids[BUCKET_SLOTS];
} index_bucket;

constexpr uint64_t BUCKET_PASSED_ONCE = (uint64_t)1 << 8 * BUCKET_SLOTS;

typedef struct {
    index_bucket buckets[SEGMENT_BUCKETS];
    uint32_t count, depth;
} index_segment;

typedef struct {
    index_segment **directory;
    uint32_t directory_mask, segment_count;
    stable_array segments;
    stable_array hashes; /* the low half of each id's hash, to split and remove by */
} key_index;

/* Starts from all zeros. False: no memory. Either way, lapse_index_free ends it. */
bool lapse_index_init(key_index *index);
void lapse_index_free(key_index *index);

/* False: no memory, and the ids in the index are as they were. */
bool lapse_index_insert(key_index *index, uint64_t hash, uint32_t id);
void lapse_index_remove(key_index *index, uint32_t id);
void lapse_index_remove_many(key_index *index, const uint32_t *ids, size_t count);

/* Never 0 or 1, so that the borrow in bucket_matches cannot make a free slot match. */
static ALWAYS_INLINE uint64_t index_tag(uint64_t hash)
{
    uint64_t tag = hash >> 56;
    return tag < 2 ? 2 : tag;
}

static ALWAYS_INLINE index_segment *index_segment_of(const key_index *index, uint64_t hash)
{
    return index->directory[hash >> BUCKET_BITS & index->directory_mask];
}

/* The bucket that a search for `hash` reaches after `step` others. */
static ALWAYS_INLINE index_bucket *segment_bucket(index_segment *segment, uint64_t hash,
                                                  unsigned step)
{
    return &segment->buckets[(hash + step) % SEGMENT_BUCKETS];
}

static ALWAYS_INLINE index_bucket *index_home(const key_index *index, uint64_t hash)
{
    return segment_bucket(index_segment_of(index, hash), hash, 0);
}

/* A bit for each slot that has `tag`; above the lowest, rarely also for one that has `tag ^ 1`. */
static ALWAYS_INLINE uint64_t bucket_matches(const index_bucket *bucket, uint64_t tag)
{
    const uint64_t ones = (BUCKET_PASSED_ONCE - 1) / 0xff;
    uint64_t differences = bucket->control ^ tag * ones;
    return (differences - ones) & ~differences & ones << 7;
}

static ALWAYS_INLINE unsigned first_match(uint64_t matches)
{
    return lowest_bit(matches) / 8;
}

/* The ids that may belong to one hash, in turn. */
typedef struct {
    index_segment *segment;
    const index_bucket *bucket;
    uint64_t hash, matches;
    unsigned step;
} index_search;

static ALWAYS_INLINE index_search index_begin(const key_index *index, uint64_t hash)
{
    index_segment *segment = index_segment_of(index, hash);
    const index_bucket *home = segment_bucket(segment, hash, 0);
    return (index_search){segment, home, hash, bucket_matches(home, index_tag(hash)), 0};
}

/* INDEX_NONE when there are no more. */
static ALWAYS_INLINE uint32_t index_next(index_search *search)
{
    while (UNLIKELY(!search->matches)) {
        if (search->bucket->control < BUCKET_PASSED_ONCE || ++search->step == SEGMENT_BUCKETS)
            return INDEX_NONE;
        search->bucket = segment_bucket(search->segment, search->hash, search->step);
        search->matches = bucket_matches(search->bucket, index_tag(search->hash));
    }
    unsigned slot = first_match(search->matches);
    search->matches &= search->matches - 1;
    return search->bucket->ids[slot];
}

#endif
