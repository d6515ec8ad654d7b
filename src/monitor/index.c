/* SPDX-License-Identifier: MIT */
#include "index.h"

#include <stdlib.h>
#include <string.h>

/* Three quarters of the slots. Any fuller, and many ids are not in their own bucket. */
constexpr uint32_t SEGMENT_CAPACITY = SEGMENT_BUCKETS * BUCKET_SLOTS * 3 / 4;

static uint32_t *stored_hash(const key_index *index, uint32_t id)
{
    return array_item(&index->hashes, id, sizeof(uint32_t));
}

static uint8_t slot_tag(const index_bucket *bucket, unsigned slot)
{
    return (uint8_t)(bucket->control >> 8 * slot);
}

static void segment_clear(index_segment *segment, uint32_t depth)
{
    memset(segment, 0, sizeof *segment);
    segment->depth = depth;
}

static index_segment *segment_new(key_index *index, uint32_t depth)
{
    if (!lapse_array_reserve(&index->segments, index->segment_count, sizeof(index_segment)))
        return nullptr;
    index_segment *segment = array_item(&index->segments, index->segment_count++, sizeof *segment);
    segment_clear(segment, depth);
    return segment;
}

static void segment_insert(index_segment *segment, uint32_t hash, uint64_t tag, uint32_t id)
{
    segment->count++;
    for (unsigned step = 0;; step++) {
        index_bucket *bucket = segment_bucket(segment, hash, step);
        uint64_t free_slots = bucket_matches(bucket, 0);
        if (free_slots) {
            unsigned slot = first_match(free_slots);
            bucket->control |= tag << 8 * slot;
            bucket->ids[slot] = id;
            return;
        }
        bucket->control += BUCKET_PASSED_ONCE;
    }
}

static bool double_directory(key_index *index)
{
    size_t length = (size_t)index->directory_mask + 1, size = length * sizeof(index_segment *);
    if (length > UINT32_MAX >> BUCKET_BITS)
        return false;
    index_segment **directory = realloc(index->directory, 2 * size);
    if (!directory)
        return false;
    memcpy(directory + length, directory, size);
    index->directory = directory;
    index->directory_mask = 2 * index->directory_mask + 1;
    return true;
}

/* Splits the segment that `hash` leads to. */
static bool split_segment(key_index *index, uint32_t hash)
{
    index_segment *low = index_segment_of(index, hash);
    uint32_t bit = (uint32_t)1 << low->depth;
    if (bit > index->directory_mask && !double_directory(index))
        return false;
    index_segment *high = segment_new(index, low->depth + 1);
    if (!high)
        return false;
    uint32_t first = (hash >> BUCKET_BITS & (bit - 1)) | bit;
    for (uint32_t place = first; place <= index->directory_mask; place += 2 * bit)
        index->directory[place] = high;

    /* Free slots are copied too, and then overwritten: a branch on them could not be predicted. */
    uint32_t ids[SEGMENT_CAPACITY + 1], count = 0;
    uint8_t tags[SEGMENT_CAPACITY + 1];
    for (const index_bucket *from = low->buckets; from < low->buckets + SEGMENT_BUCKETS; from++) {
        for (unsigned slot = 0; slot < BUCKET_SLOTS; slot++) {
            ids[count] = from->ids[slot];
            tags[count] = slot_tag(from, slot);
            count += tags[count] != 0;
        }
    }
    for (uint32_t i = 0; i < count; i++)
        prefetch(stored_hash(index, ids[i]));
    segment_clear(low, high->depth);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t moved = *stored_hash(index, ids[i]);
        segment_insert(index_segment_of(index, moved), moved, tags[i], ids[i]);
    }
    return true;
}

bool lapse_index_init(key_index *index)
{
    index->directory = malloc(sizeof(index_segment *));
    if (!index->directory)
        return false;
    index->directory[0] = segment_new(index, 0);
    return index->directory[0] != nullptr;
}

void lapse_index_free(key_index *index)
{
    free(index->directory);
    lapse_array_free(&index->segments);
    lapse_array_free(&index->hashes);
}

bool lapse_index_insert(key_index *index, uint64_t hash, uint32_t id)
{
    if (!lapse_array_reserve(&index->hashes, id, sizeof(uint32_t)))
        return false;
    while (index_segment_of(index, hash)->count == SEGMENT_CAPACITY) {
        if (!split_segment(index, (uint32_t)hash))
            return false;
    }
    *stored_hash(index, id) = (uint32_t)hash;
    segment_insert(index_segment_of(index, hash), (uint32_t)hash, index_tag(hash), id);
    return true;
}

void lapse_index_remove(key_index *index, uint32_t id)
{
    uint32_t hash = *stored_hash(index, id);
    index_segment *segment = index_segment_of(index, hash);
    segment->count--;
    for (unsigned step = 0;; step++) {
        index_bucket *bucket = segment_bucket(segment, hash, step);
        for (unsigned slot = 0; slot < BUCKET_SLOTS; slot++) {
            if (bucket->ids[slot] == id && slot_tag(bucket, slot)) {
                bucket->control &= ~((uint64_t)0xff << 8 * slot);
                return;
            }
        }
        bucket->control -= BUCKET_PASSED_ONCE;
    }
}

void lapse_index_remove_many(key_index *index, const uint32_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        prefetch(stored_hash(index, ids[i]));
    for (size_t i = 0; i < count; i++) {
        uint32_t hash = *stored_hash(index, ids[i]);
        prefetch(index_home(index, hash));
        prefetch(&index_segment_of(index, hash)->count);
    }
    for (size_t i = 0; i < count; i++)
        lapse_index_remove(index, ids[i]);
}
