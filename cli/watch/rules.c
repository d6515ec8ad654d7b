/* SPDX-License-Identifier: MIT */
#include "rules.h"

#include "clock.h"

constexpr size_t SLICE_KEYS = 512; /* a few hundred microseconds */

static const char *draft_key(void *context, text key)
{
    rules *self = context;
    int number = key_set_add(&self->expected_draft, key);
    return refusals_explain(&self->limit,
                            number >= (int)self->limit.max_keys ? LAPSE_EFULL : number);
}

int rules_open(rules *self, const watch_options *options)
{
    self->limit.max_keys = options->max_keys;
    self->expect_file.lines =
        (line_file){.path = options->expect, .take = draft_key, .context = self};
    line_file *lines = &self->timeouts_file.lines;
    *lines = (line_file){
        .path = options->timeouts, .take = timeouts_add_line, .context = &self->timeouts};
    if (!options->timeouts)
        return STATUS_DONE;
    int status = changing_file_open(&self->timeouts_file);
    lines->context = &self->timeouts_draft;
    if (!status && !lines->taken && options->state)
        return report_failure("%s is empty, which could accuse the keys of --state; if you mean "
                              "that, give it a line that starts with #",
                              lines->path);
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
    self->expected_draft = nullptr;
    self->step = RETIRING;
    self->position = 0;
}

/* Retiring comes first, since it makes room. At the start, the judge may lack any key. */
static void compare_slice(rules *self, bool starting)
{
    for (size_t left = SLICE_KEYS; self->step != SETTLED && left > 0; left--) {
        text key;
        const char *problem;
        if (!key_set_get(self->step == RETIRING ? self->formerly_expected : self->expected,
                         self->position++, &key)) {
            self->step = self->step == RETIRING ? EXPECTING : SETTLED;
            self->position = 0;
        } else if (self->step == RETIRING) {
            if (key_set_find(self->expected, key) < 0)
                self->judge->retire(self->judge, key);
        } else if ((starting || key_set_find(self->formerly_expected, key) < 0) &&
                   (problem = self->judge->expect(self->judge, key)) &&
                   complaint_due(&self->limit.beats, clock_now())) {
            report("cannot expect %s: %s", quote(key).string, problem);
        }
    }
    if (self->step == SETTLED)
        key_set_clear(&self->formerly_expected);
}

int rules_start(rules *self, verdicts *judge)
{
    self->judge = judge;
    const line_file *lines = &self->expect_file.lines;
    if (!lines->path)
        return STATUS_DONE;
    if (changing_file_open(&self->expect_file) != 0)
        return STATUS_FAILED;

    if (lines->taken)
        adopt_draft_keys(self);
    else if (self->expected)
        report("%s is empty, so its old content stays in force", lines->path);
    while (self->step != SETTLED)
        compare_slice(self, true);
    return self->limit.beats.count ? STATUS_FAILED : STATUS_DONE;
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

    if (self->step != SETTLED)
        compare_slice(self, false);
    else if ((news = changing_file_work(&self->expect_file, now)) == FILE_REPLACED)
        adopt_draft_keys(self);
    else if (news == FILE_DISCARDED)
        key_set_clear(&self->expected_draft);
}

lapse_tick rules_next(const rules *self)
{
    return self->step != SETTLED ? 0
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
