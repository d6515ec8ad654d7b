/* SPDX-License-Identifier: MIT */
/* The table of --timeouts, beside trying each of its patterns in turn. */
#include "timeouts.h"
#include "support/random.h"
#include "support/test.h"

#include <fnmatch.h>
#include <stdio.h>

static void draw(uint64_t *seed, char *out, const char *const *pieces, size_t count)
{
    for (uint64_t left = 1 + random_below(seed, 4); left > 0; left--)
        out = stpcpy(out, pieces[random_below(seed, count)]);
}

static void the_first_pattern_that_matches_wins(void **)
{
    constexpr size_t RULES = 12;
    constexpr size_t PLAIN = 7;
    static const char *const pieces[] = {"a",           "b",   "ab",  "/",    ".",    "]",
                                         "-",           "*",   "?",   "[ab]", "[!a]", "[]a]",
                                         "[[:alpha:]]", "\\*", "\\a", "["};
    uint64_t seed = 1;
    size_t matched = 0;
    for (int round = 0; round < 2000; round++) {
        timeout_table table = {};
        char patterns[RULES][64], line[80], key[64];
        for (size_t i = 0; i < RULES; i++) {
            draw(&seed, patterns[i], pieces, i % 2 ? COUNT_OF(pieces) : PLAIN);
            snprintf(line, sizeof line, "%zuns %.63s", i + 1, patterns[i]);
            assert_null(timeouts_add_line(&table, text_of(line)));
        }
        for (int i = 0; i < 100; i++) {
            draw(&seed, key, pieces, i % 4 ? PLAIN : COUNT_OF(pieces));
            size_t first = 0;
            while (first < RULES && fnmatch(patterns[first], key, 0) != 0)
                first++;
            assert_int_equal(timeouts_match(&table, text_of(key)), (first + 1) % (RULES + 1));
            matched += first < RULES;
        }
        timeouts_clear(&table);
    }
    assert_in_range(matched, 20000, 180000);
}

static void a_wildcard_takes_any_character(void **)
{
    timeout_table table = {};
    assert_null(timeouts_add_line(&table, text_of("1ns k?che")));
    assert_null(timeouts_add_line(&table, text_of("2ns k*e")));
    assert_int_equal(timeouts_match(&table, text_of("küche")), 1);
    assert_int_equal(timeouts_match(&table, (text){"k\0che", 5}), 1);
    assert_int_equal(timeouts_match(&table, text_of("k\xff\xff e")), 2);
    assert_int_equal(timeouts_match(&table, (text){"ke\0", 3}), 0);
    timeouts_clear(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_pattern_that_matches_wins),
        cmocka_unit_test(a_wildcard_takes_any_character),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
