/* SPDX-License-Identifier: MIT */
#include "rules.h"

#include "clock.h"

enum { SLICE_KEYS = 512 }; /* a few hundred microseconds */

static const char *draft_key(void *context, text key)
{
    rules *self = context;
    int number = key_set_add(&self->expected_draft, key);
    return number < 0 ? lapse_strerror(number) : NULL;
}

/* At the start, a key that the judge refuses is an error, which names its line. */
static const char *expect_key(void *context, text key)
{
    rules *self = context;
    const char *problem = self->judge->expect(self->judge, key);
    return problem ? problem : draft_key(self, key);
}

int rules_open(rules *self, const watch_options *options)
{
    self->expect_file.lines =
        (line_file){.path = options->expect, .take = expect_key, .context = self};
    self->timeouts_file.lines = (line_file){
        .path = options->timeouts, .take = timeouts_add_line, .context = &self->timeouts};
    int status = options->timeouts ? changing_file_open(&self->timeouts_file) : STATUS_DONE;
    self->timeouts_file.lines.context = &self->timeouts_draft;
    return status;
}

int rules_was_expected(rules *self, text key)
{
    int number = key_set_add(&self->expected, key);
    return number < 0 ? number : 0;
}

static void adopt_draft_keys(rules *self)
{
    self->formerly_expected = self->expected;
    self->expected = self->expected_draft;
    self->expected_draft = NULL;
    self->comparing = true;
    self->compared = 0;
}

/* Takes the next key of each list. Returns whether either had one. */
static bool compare_next(rules *self, lapse_tick now)
{
    text before, after;
    bool had = key_set_get(self->formerly_expected, self->compared, &before);
    bool has = key_set_get(self->expected, self->compared++, &after);
    if (had && key_set_find(self->expected, before) < 0)
        self->judge->retire(self->judge, before);
    if (has && key_set_find(self->formerly_expected, after) < 0) {
        const char *problem = self->judge->expect(self->judge, after);
        if (problem && complaint_due(&self->refused, now))
            report("cannot expect %s: %s", quote(after).string, problem);
    }
    return had || has;
}

static void compare_slice(rules *self, lapse_tick now)
{
    for (size_t left = SLICE_KEYS; self->comparing && left > 0; left--)
        self->comparing = compare_next(self, now);
    if (!self->comparing)
        key_set_clear(&self->formerly_expected);
}

int rules_start(rules *self, verdicts *judge)
{
    self->judge = judge;
    if (!self->expect_file.lines.path)
        return STATUS_DONE;
    if (changing_file_open(&self->expect_file) != 0)
        return STATUS_FAILED;
    self->expect_file.lines.take = draft_key;
    self->expect_file.followed &= judge->retire != NULL;
    adopt_draft_keys(self);
    self->comparing = self->formerly_expected != NULL;
    while (self->comparing)
        compare_slice(self, clock_now());
    return STATUS_DONE;
}

bool rules_expect(const rules *self, text key)
{
    return key_set_find(self->expected, key) >= 0 ||
           key_set_find(self->formerly_expected, key) >= 0;
}

void rules_work(rules *self, lapse_tick now)
{
    file_news news = changing_file_work(&self->timeouts_file, now);
    if (news == FILE_REPLACED) {
        timeout_table old = self->timeouts;
        self->timeouts = self->timeouts_draft;
        self->timeouts_draft = old;
        self->judge->timeouts_changed(self->judge);
    }
    if (news != FILE_NO_NEWS)
        timeouts_clear(&self->timeouts_draft);

    if (self->comparing)
        compare_slice(self, now);
    else if ((news = changing_file_work(&self->expect_file, now)) == FILE_REPLACED)
        adopt_draft_keys(self);
    else if (news == FILE_DISCARDED)
        key_set_clear(&self->expected_draft);
}

lapse_tick rules_next(const rules *self)
{
    return self->comparing ? 0
                           : sooner(changing_file_next(&self->timeouts_file),
                                    changing_file_next(&self->expect_file));
}

void rules_close(rules *self)
{
    line_file_close(&self->timeouts_file.lines);
    line_file_close(&self->expect_file.lines);
    timeouts_clear(&self->timeouts);
    timeouts_clear(&self->timeouts_draft);
    key_set_clear(&self->expected);
    key_set_clear(&self->expected_draft);
    key_set_clear(&self->formerly_expected);
}
