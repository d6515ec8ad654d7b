/* SPDX-License-Identifier: MIT */
/*
 * Our SipHash against libsodium's, which has only SipHash-2-4. The monitor runs the same code with
 * fewer rounds, and that is checked against a value from CPython.
 */
#include "monitor/state.h"
#include "support/random.h"
#include "support/test.h"

#include <sodium.h>
#include <stdlib.h>

static void fill(uint64_t *seed, unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)random_next(seed);
}

static void every_size_hashes_as_in_libsodium(void **)
{
    assert_true(sodium_init() >= 0);
    uint64_t seed = 1;
    for (size_t size = 1; size <= LAPSE_MAX_KEY_SIZE + 1; size++) {
        /* The message ends with its allocation, so that a sanitizer sees any read beyond it. */
        unsigned char *block = malloc(size), secret[SIPHASH_SECRET_SIZE], expected[8];
        fill(&seed, block, size);
        fill(&seed, secret, sizeof secret);
        crypto_shorthash_siphash24(expected, block + 1, size - 1, secret);
        siphash_state start = siphash_seed(secret);
        assert_int_equal(siphash(&start, block + 1, size - 1, 2), little_endian_64(expected));
        if (cpu_has_avx512())
            assert_int_equal(siphash_avx512(&start, block + 1, size - 1, 2),
                             little_endian_64(expected));
        free(block);
    }
}

/* PYTHONHASHSEED=0 python3.11 -c "print(hex(hash(b'a key of 21 bytes....') % 2**64))" */
static void the_table_hashes_with_siphash_1_3(void **)
{
    static const char key[] = "a key of 21 bytes....";
    const key_table table = {.seed = siphash_seed((unsigned char[SIPHASH_SECRET_SIZE]){})};
    assert_int_equal(table_hash(&table, key, 21), 0xaa4116ebd1130fb6U);
    if (cpu_has_avx512())
        assert_int_equal(table_hash_avx512(&table, key, 21), 0xaa4116ebd1130fb6U);
}

static void each_monitor_has_its_own_secret(void **)
{
    lapse_monitor_options options = {.size = sizeof options, .timeout = 1};
    lapse_monitor *one = lapse_monitor_new(&options, 0), *other = lapse_monitor_new(&options, 0);
    assert_int_not_equal(table_hash(&one->table, "key", 3), table_hash(&other->table, "key", 3));
    lapse_monitor_free(one);
    lapse_monitor_free(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_hashes_as_in_libsodium),
        cmocka_unit_test(the_table_hashes_with_siphash_1_3),
        cmocka_unit_test(each_monitor_has_its_own_secret),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
