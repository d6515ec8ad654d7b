/* SPDX-License-Identifier: MIT */
/* What the files of --timeouts and --expect say, kept in force as they are edited. */
#ifndef CLI_WATCH_RULES_H
#define CLI_WATCH_RULES_H

#include "changing_file.h"
#include "key_set.h"
#include "refusals.h"
#include "timeouts.h"
#include "verdicts.h"

/* All zeros is ready for rules_open. */
struct rules {
    verdicts *judge;
    changing_file timeouts_file, expect_file;
    timeout_table timeouts, timeouts_draft;
    key_set *expected, *expected_draft;

    /* After an edit, the keys of the new list and of the one before it are compared, in slices. */
    key_set *formerly_expected;
    enum : uint8_t { SETTLED, RETIRING, EXPECTING } step;
    size_t position;
    refusals limit;
};

/* Reads --timeouts, which a judge needs as it opens. Returns 0, or reports a failure. */
int rules_open(rules *self, const watch_options *options);

/* For a judge that is opening: an earlier run expected `key`. Returns 0 or a lapse error. */
int rules_was_expected(rules *self, text key);

/* Gives the judge the keys of --expect, and retires those that left it. Returns as rules_open. */
int rules_start(rules *self, verdicts *judge);

/* Whether `key` is in --expect, or has left it and is not yet retired. */
bool rules_expect(const rules *self, text key);

/* Does a bounded share of the work that edits cause. */
void rules_work(rules *self, lapse_tick now);

lapse_tick rules_next(const rules *self);

void rules_close(rules *self);

#endif
