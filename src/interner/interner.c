/* SPDX-License-Identifier: MIT */
/*
 *   hash:   | table: 8 | unused: 24 | place in the table: 32 |
 *
 * A table has open addressing with linear probing. There are many, so that one's growth is a short
 * pause. An id's entry is its key and then its record; chunk n holds 2^n entries.
 */
#include "interner.h"

#include "../monitor/siphash_avx512.h"
#include "../system/system.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>

constexpr size_t TABLES = 256;
constexpr size_t CHUNKS = 32;
constexpr size_t INLINE_SIZE = 48;
constexpr unsigned ROUNDS = 1; /* SipHash-1-3, as in the monitor */

typedef struct {
    uint32_t hash;
    uint32_t number; /* the id plus 1; 0 if the slot is free */
} slot;

typedef struct {
    slot *slots;
    uint32_t capacity, count; /* the capacity is 0 or a power of 2 */
} table;

typedef struct {
    char *key; /* `inside`, or allocated; NULL if the entry is free */
    uint32_t size;
    uint32_t next_free; /* a number, as in a slot */
    char inside[INLINE_SIZE];
} entry;

static_assert(sizeof(entry) <= CACHE_LINE_SIZE);

struct interner {
    siphash_state seed;
    bool has_avx512;
    size_t stride;
    uint32_t id_count, first_free;
    char *chunks[CHUNKS];
    table tables[TABLES];
};

static entry *entry_of(const interner *self, uint32_t number)
{
    unsigned chunk = highest_bit(number);
    return (void *)(self->chunks[chunk] + (number ^ 1U << chunk) * self->stride);
}

static void *record_of(entry *item)
{
    return (char *)item + CACHE_LINE_SIZE;
}

static size_t table_index(uint64_t hash)
{
    return (size_t)(hash >> 56);
}

static slot *slot_at(const table *in, uint64_t place)
{
    return &in->slots[place & (in->capacity - 1)];
}

/* The next slot from `*place` on that is free or has this hash. */
static slot *probe(const table *in, uint64_t hash, uint32_t *place)
{
    slot *found;
    do
        found = slot_at(in, (*place)++);
    while (found->number && found->hash != (uint32_t)hash);
    return found;
}

interner *lapse_interner_new(size_t record_size)
{
    unsigned char secret[SIPHASH_SECRET_SIZE] = {};
    interner *self = getrandom(secret, sizeof secret, 0) < 0 ? nullptr : calloc(1, sizeof *self);
    if (self) {
        size_t unit = alignof(max_align_t);
        self->seed = siphash_seed(secret);
        self->has_avx512 = cpu_has_avx512();
        self->stride = CACHE_LINE_SIZE + (record_size + unit - 1) / unit * unit;
    }
    return self;
}

static void release_key(entry *item)
{
    if (item->size > INLINE_SIZE)
        free(item->key);
}

void lapse_interner_free(interner *self)
{
    if (!self)
        return;
    for (uint32_t number = 1; number <= self->id_count; number++)
        release_key(entry_of(self, number));
    for (size_t i = 0; i < CHUNKS; i++)
        free(self->chunks[i]);
    for (size_t i = 0; i < TABLES; i++)
        free(self->tables[i].slots);
    free(self);
}

static ALWAYS_INLINE uint64_t hash_of(const interner *self, const void *key, size_t size)
{
    if (size > LAPSE_MAX_KEY_SIZE) /* it is in no table */
        return 0;
    return self->has_avx512 ? siphash_avx512(&self->seed, key, size, ROUNDS)
                            : siphash(&self->seed, key, size, ROUNDS);
}

/* The entry that most likely has the key, or NULL, without a look at any entry. */
static entry *guess(const interner *self, uint64_t hash)
{
    const table *in = &self->tables[table_index(hash)];
    uint32_t number = in->count ? probe(in, hash, &(uint32_t){(uint32_t)hash})->number : 0;
    return number ? entry_of(self, number) : nullptr;
}

/* Each miss shows where the next is: a slot, its entry, and then a long key. */
void lapse_interner_hash_many(const interner *self, const lapse_beat *beats, size_t count,
                              uint64_t *hashes)
{
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_of(self, beats[i].key, beats[i].size);
        const table *in = &self->tables[table_index(hashes[i])];
        if (in->count)
            prefetch(slot_at(in, hashes[i]));
    }
    for (size_t i = 0; i < count; i++) {
        entry *item = guess(self, hashes[i]);
        if (item) {
            prefetch(item);
            prefetch(record_of(item));
        }
    }
    for (size_t i = 0; i < count; i++) {
        const entry *item = beats[i].size > INLINE_SIZE ? guess(self, hashes[i]) : nullptr;
        if (item) {
            prefetch(item->key);
            prefetch(item->key + item->size);
        }
    }
}

/* Comparisons of a fixed size are inlined. They overlap, to cover any size in between. */
static ALWAYS_INLINE bool is_same(const char *one, const char *other, size_t size)
{
    if (size < 8)
        return little_endian_short((const void *)one, size) ==
               little_endian_short((const void *)other, size);
    if (size > 16)
        return memcmp(one, other, size) == 0;
    return memcmp(one, other, 8) == 0 && memcmp(one + size - 8, other + size - 8, 8) == 0;
}

static ALWAYS_INLINE int find_hashed(const interner *self, const void *key, size_t size,
                                     uint64_t hash)
{
    const table *in = &self->tables[table_index(hash)];
    uint32_t place = (uint32_t)hash;
    for (uint32_t number; in->count && (number = probe(in, hash, &place)->number);) {
        const entry *item = entry_of(self, number);
        if (item->size == size && is_same(item->key, key, size))
            return (int)number - 1;
    }
    return -1;
}

int lapse_interner_find(const interner *self, const void *key, size_t size)
{
    return find_hashed(self, key, size, hash_of(self, key, size));
}

static void put(table *in, slot filled)
{
    uint32_t place = filled.hash;
    while (slot_at(in, place)->number)
        place++;
    *slot_at(in, place) = filled;
    in->count++;
}

/* A table is at most half full, so that most keys are in their first place. */
static bool reserve_slot(table *in)
{
    if (in->count < in->capacity / 2)
        return true;
    table larger = {.capacity = in->capacity ? 2 * in->capacity : 8};
    if (!(larger.slots = calloc(larger.capacity, sizeof(slot))))
        return false;
    for (uint32_t i = 0; i < in->capacity; i++)
        if (in->slots[i].number)
            put(&larger, in->slots[i]);
    free(in->slots);
    *in = larger;
    return true;
}

static bool reserve_entry(interner *self, uint32_t number)
{
    unsigned chunk = highest_bit(number);
    if (self->chunks[chunk])
        return true;
    if (self->stride > SIZE_MAX / 2 >> chunk)
        return false;
    size_t size = self->stride << chunk,
           unit = size < HUGE_PAGE_SIZE ? CACHE_LINE_SIZE : HUGE_PAGE_SIZE;
    self->chunks[chunk] = aligned_alloc(unit, (size + unit - 1) / unit * unit);
    if (self->chunks[chunk] && unit == HUGE_PAGE_SIZE)
        madvise(self->chunks[chunk], size, MADV_HUGEPAGE);
    return self->chunks[chunk] != nullptr;
}

[[gnu::noinline]] static int insert(interner *self, const void *key, size_t size, uint64_t hash)
{
    uint32_t number = self->first_free ? self->first_free : self->id_count + 1;
    if (size > LAPSE_MAX_KEY_SIZE || number > INT32_MAX)
        return size > LAPSE_MAX_KEY_SIZE ? LAPSE_EKEYSIZE : LAPSE_EFULL;
    table *in = &self->tables[table_index(hash)];
    char *outside = nullptr;
    if (!reserve_slot(in) || !reserve_entry(self, number) ||
        (size > INLINE_SIZE && !(outside = malloc(size))))
        return LAPSE_ENOMEM;

    entry *item = entry_of(self, number);
    if (self->first_free)
        self->first_free = item->next_free;
    else
        self->id_count++;
    memset(item, 0, self->stride);
    item->key = outside ? outside : item->inside;
    item->size = (uint32_t)size;
    if (size > 0)
        memcpy(item->key, key, size);
    put(in, (slot){(uint32_t)hash, number});
    return (int)number - 1;
}

int lapse_interner_add_hashed(interner *self, const void *key, size_t size, uint64_t hash)
{
    int id = find_hashed(self, key, size, hash);
    return id >= 0 ? id : insert(self, key, size, hash);
}

int lapse_interner_add(interner *self, const void *key, size_t size)
{
    return lapse_interner_add_hashed(self, key, size, hash_of(self, key, size));
}

void lapse_interner_remove(interner *self, lapse_key_id id)
{
    entry *item = entry_of(self, id + 1);
    uint64_t hash = hash_of(self, item->key, item->size);
    table *in = &self->tables[table_index(hash)];
    uint32_t place = (uint32_t)hash;
    while (slot_at(in, place)->number != id + 1)
        place++;
    /* The slots that follow may have passed over this one, so they find their places again. */
    for (slot *next; (next = slot_at(in, place))->number; place++) {
        slot moved = *next;
        *next = (slot){};
        in->count--;
        if (moved.number != id + 1)
            put(in, moved);
    }
    release_key(item);
    memset(item, 0, self->stride);
    item->next_free = self->first_free;
    self->first_free = id + 1;
}

void *lapse_interner_record(const interner *self, lapse_key_id id)
{
    return id < self->id_count ? record_of(entry_of(self, id + 1)) : nullptr;
}

interned_key lapse_interner_key(const interner *self, lapse_key_id id)
{
    const entry *item = id < self->id_count ? entry_of(self, id + 1) : &(entry){};
    return (interned_key){item->key, item->size};
}
