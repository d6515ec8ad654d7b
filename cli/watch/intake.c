/* SPDX-License-Identifier: MIT */
#include "intake.h"

#include <inttypes.h>

#include "calendar.h"
#include "clock.h"
#include "report.h"

void intake_flush(intake *self)
{
    if (self->count > 0) {
        self->judge->beat(self->judge, self->beats, self->count);
        self->last_beat = self->now;
    }
    self->count = self->copied = 0;
}

int intake_key(intake *self, text key)
{
    self->last_beat = self->now = clock_now();
    lapse_beat beat = {.key = key.data, .size = key.size, .time = self->now};
    self->judge->beat(self->judge, &beat, 1);
    return beat.result;
}

void intake_pace(intake *self)
{
    const lapse_tick burst = 40 * MILLISECOND, longest_sleep = 20 * MILLISECOND;
    lapse_tick owed = self->judge->owed - self->paced, earliest = self->now - burst;
    self->paced += owed;
    self->ready_at = (self->ready_at > earliest ? self->ready_at : earliest) + owed;
    self->ready_at = sooner(self->ready_at, self->now + 2 * burst);
    /* The judge hears the time at each step, or it would take the sleep for a hold-up. */
    lapse_tick end = sooner(self->ready_at, self->now + longest_sleep);
    for (lapse_tick now = self->now; now < end; self->judge->begin(self->judge, now = clock_now()))
        clock_wait(&(struct pollfd){}, 0, sooner(end, now + MILLISECOND));
}

int intake_open(intake *self, const input_options *options)
{
    self->options = options;
    self->started = clock_to_wall(self->last_beat = clock_now());
    return live_open(&self->reader, options);
}

void intake_total(const intake *self)
{
    const live_reader *lines = &self->reader;
    if (self->bad_lines.count)
        report("bad lines skipped: %" PRIu64 " of %" PRIu64, self->bad_lines.count, lines->lines);
    if (lines->reader.unmatched)
        report("lines that --pattern did not match: %" PRIu64 " of %" PRIu64,
               lines->reader.unmatched, lines->lines);
    if (self->drops)
        report("datagrams dropped: %" PRIu64, self->drops);
}

static bool has_fields(const intake *self)
{
    return self->options->key.name || self->options->pattern;
}

static void skip_overlong(intake *self, const char *what, int limit)
{
    if (complaint_due(&self->bad_lines, self->now))
        report("line %" PRIu64 ": the %s is longer than the limit of %d bytes; skipped",
               self->reader.lines, what, limit);
}

static bool whole_line_key(intake *self, text line, text *key)
{
    text_skip(&line, BYTE_ORDER_MARK);
    *key = line;
    if (++self->reader.lines == 1 && self->options->header == HEADER_PRESENT)
        return false;
    if (line.size > LAPSE_MAX_KEY_SIZE)
        skip_overlong(self, "key", LAPSE_MAX_KEY_SIZE);
    return line.size <= LAPSE_MAX_KEY_SIZE && text_trim(line).size > 0;
}

static void explain_no_key(intake *self, line_kind kind)
{
    constexpr unsigned UNMATCHED_WORTH_A_WORD = 1000;
    const reader *lines = &self->reader.reader;
    self->failed = kind == LINE_RUNAWAY && !lines->matched;
    if (self->failed || (kind != LINE_NOTHING && complaint_due(&self->bad_lines, self->now)))
        report("line %" PRIu64 ": %s%s", self->reader.lines, lines->problem.words,
               self->failed ? "" : "; skipped");
    if (!lines->matched && self->reader.lines == UNMATCHED_WORTH_A_WORD && lines->unmatched)
        report("--pattern has matched none of the first %u lines", UNMATCHED_WORTH_A_WORD);
}

static bool field_key(intake *self, text line, text ahead, text *key)
{
    line_fields beat;
    line_kind kind = live_read(&self->reader, line, ahead, &beat);
    if (kind != LINE_BEAT) {
        explain_no_key(self, kind);
        return false;
    }
    *key = beat.key.raw;
    if (!text_is_within(*key, line)) {
        if (key->size > sizeof self->copies - self->copied)
            intake_flush(self);
        key->data = memcpy(self->copies + self->copied, key->data, key->size);
        self->copied += key->size;
    }
    return true;
}

/* A key that runs to the end of a line that was cut short may be the start of another key. */
static bool is_fragment(intake *self, text key, text ahead)
{
    if (text_end(key) != text_end(ahead) || self->judge->is_whole_key(self->judge, key))
        return false;
    self->bad_lines.count++;
    report("line %" PRIu64 ": the input ends in the middle of it, at %s; skipped",
           self->reader.lines, quote(key).string);
    return true;
}

static void take_line(intake *self, text line, text ahead)
{
    if (line.size > MAX_LINE_SIZE) {
        self->reader.lines++;
        skip_overlong(self, "line", MAX_LINE_SIZE);
        return;
    }
    line.size -= line.size > 0 && text_end(line)[-1] == '\r';
    text key;
    if (has_fields(self) ? !field_key(self, line, ahead, &key) : !whole_line_key(self, line, &key))
        return;
    if (self->cut_short && is_fragment(self, key, ahead))
        return;
    self->beats[self->count++] =
        (lapse_beat){.key = key.data, .size = key.size, .time = self->now - self->waited};
    if (self->count == INTAKE_BATCH)
        intake_flush(self);
}

size_t intake_lines(intake *self, const char *bytes, size_t size, bool ends_line)
{
    const char *last = ends_line ? nullptr : memrchr(bytes, '\n', size);
    const char *end = ends_line ? bytes + size : last ? last + 1 : bytes;
    if (has_fields(self) && !self->failed)
        self->failed = !live_look_ahead(&self->reader, text_between(bytes, end));
    for (const char *at = bytes; at < end && !self->failed;) {
        const char *stop = next_byte(at, end, '\n');
        take_line(self, text_between(at, stop), text_between(at, end));
        at = stop + (stop < end);
    }
    return size - (size_t)(end - bytes);
}
