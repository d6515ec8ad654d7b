/* SPDX-License-Identifier: MIT */
/* The interner against an array, at random, while allocations fail. */
#include "interner/interner.h"

#include <stdio.h>
#include <string.h>

#include "support/failing_alloc.h"
#include "support/random.h"
#include "support/test.h"

constexpr unsigned KEYS = 20000;

/* Of 0 to 100 bytes, so that some are inline and some are not. */
static interned_key key_for(unsigned number)
{
    static char text[128];
    return (interned_key){text, (size_t)sprintf(text, "%.*u", (int)(number % 101), number)};
}

static void every_key_keeps_its_id_and_its_record_until_it_is_removed(void **)
{
    static unsigned *records[KEYS];
    static int ids[KEYS];
    size_t before = alloc_live_bytes(), refused = 0;
    int present = 0, most = 0;
    interner *table = lapse_interner_new(sizeof(unsigned));
    uint64_t seed = 1;
    for (int step = 0; step < 400000; step++) {
        unsigned number = (unsigned)random_below(&seed, KEYS);
        interned_key key = key_for(number);
        int found = lapse_interner_find(table, key.data, key.size);
        assert_int_equal(found, records[number] ? ids[number] : -1);
        if (found >= 0 && random_below(&seed, 2)) {
            interned_key kept = lapse_interner_key(table, (lapse_key_id)found);
            assert_true(kept.size == key.size && memcmp(kept.data, key.data, key.size) == 0);
            assert_int_equal(*records[number], number);
            lapse_interner_remove(table, (lapse_key_id)found);
            assert_null(lapse_interner_key(table, (lapse_key_id)found).data);
            records[number] = nullptr;
            present--;
            continue;
        }
        uint64_t hash;
        lapse_interner_hash_many(table, &(lapse_beat){.key = key.data, .size = key.size}, 1, &hash);
        alloc_fail_after(random_below(&seed, 4));
        int id = step % 2 ? lapse_interner_add(table, key.data, key.size)
                          : lapse_interner_add_hashed(table, key.data, key.size, hash);
        if (alloc_stop_failing()) {
            assert_int_equal(id, LAPSE_ENOMEM);
            refused++;
        } else if (found >= 0) {
            assert_int_equal(id, found);
        } else {
            most += ++present > most;
            assert_in_range(ids[number] = id, 0, most - 1);
            records[number] = lapse_interner_record(table, (lapse_key_id)id);
            assert_int_equal(*records[number], 0);
            *records[number] = number;
        }
    }
    assert_true(refused > 0);
    assert_null(lapse_interner_record(table, (lapse_key_id)most));
    lapse_interner_free(table);
    assert_int_equal(alloc_live_bytes(), before);
}

static void a_key_may_be_as_long_as_the_limit(void **)
{
    static const char key[LAPSE_MAX_KEY_SIZE + 1];
    interner *table = lapse_interner_new(0);
    assert_int_equal(lapse_interner_add(table, key, sizeof key - 1), 0);
    assert_int_equal(lapse_interner_add(table, key, sizeof key), LAPSE_EKEYSIZE);
    assert_int_equal(lapse_interner_find(table, key, sizeof key), -1);
    lapse_interner_free(table);
}

static void each_interner_hashes_with_a_secret_of_its_own(void **)
{
    uint64_t hashes[2];
    for (size_t i = 0; i < COUNT_OF(hashes); i++) {
        interner *table = lapse_interner_new(0);
        lapse_interner_hash_many(table, &(lapse_beat){.key = "a", .size = 1}, 1, &hashes[i]);
        lapse_interner_free(table);
    }
    assert_int_not_equal(hashes[0], hashes[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_keeps_its_id_and_its_record_until_it_is_removed),
        cmocka_unit_test(a_key_may_be_as_long_as_the_limit),
        cmocka_unit_test(each_interner_hashes_with_a_secret_of_its_own),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
