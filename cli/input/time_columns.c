/* SPDX-License-Identifier: MIT */
#include "time_columns.h"

#include <stdlib.h>

#include "calendar.h"
#include "header.h"
#include "headings.h"

constexpr size_t TAIL_MAX = 6;        /* Tue Jun 30 02:05:09 PM UTC 2020 */
constexpr size_t COLUMNS_SOUGHT = 64; /* for a time that nobody pointed to */

/* Reads only the time of a row, with `tail` fields after its first. */
static bool time_reads(sample *self, size_t index, size_t tail, line_fields *found)
{
    layout *shape = &self->parser.layout, kept = *shape;
    shape->time_tail = tail;
    shape->key = 0;
    bool reads = sample_reads(self, index, found);
    *shape = kept;
    return reads;
}

/* ---- The core ---- */

/* How many fields after the first it takes to reach the clock; over TAIL_MAX if none does. */
static size_t core_of(sample *self, size_t index)
{
    const layout *shape = &self->parser.layout;
    const time_format *format = &self->parser.options->format;
    for (size_t tail = 0; tail <= TAIL_MAX; tail++) {
        line_fields found = {};
        if (time_reads(self, index, tail, &found) &&
            (format->pattern || (found.time.traits & HAS_CLOCK)))
            return tail;
        /* Numbers side by side in a table are no date: only a clock joins. */
        text name, next = field_after_time(shape, self->rows[index], &found, &name);
        if (!next.size || (!starts_as_clock(next) && (shape->separator != BLANKS || name.size)))
            break;
    }
    return TAIL_MAX + 1;
}

/* Returns how many rows have the core that most have. */
static size_t vote_on_core(sample *self)
{
    size_t votes[TAIL_MAX + 2] = {}, best = 0;
    for (size_t i = self->body; i < self->count; i++)
        votes[core_of(self, i)]++;
    for (size_t tail = 1; tail <= TAIL_MAX; tail++)
        best = votes[tail] > votes[best] ? tail : best;
    self->parser.layout.time_tail = best;
    return votes[best];
}

/* The first column, other than the key's, in which at least half of the rows have a time. */
static void seek_any_time(sample *self)
{
    layout *shape = &self->parser.layout;
    size_t candidates = 0, width = 0, last = self->count;
    for (size_t i = self->body; i < self->count; i++) {
        text row = self->rows[i];
        if (*row.data == '#' && !has_a_number(row, shape->separator))
            continue;
        candidates += has_a_number(row, shape->separator);
        size_t count = count_fields(row, shape->separator);
        width = count > width ? count : width;
        last = i;
    }
    shape->time_count = 1;
    for (size_t column = 0; column < width && column < COLUMNS_SOUGHT; column++) {
        shape->times[0] = column;
        /* Three rows are enough to rule most columns out. */
        if (column == shape->key ||
            (core_of(self, last) > TAIL_MAX && core_of(self, self->body) > TAIL_MAX &&
             core_of(self, (self->body + last + 1) / 2) > TAIL_MAX))
            continue;
        if (2 * vote_on_core(self) >= candidates)
            return;
    }
    shape->time_count = shape->time_tail = 0;
}

void time_core_fit(sample *self)
{
    layout *shape = &self->parser.layout;
    if (!self->parser.options->timed) {
        if (shape->syntax == SYNTAX_COLUMNS)
            seek_any_time(self);
        return;
    }
    if (vote_on_core(self) || shape->time_count > 1 || !*shape->times || *shape->times == BY_NAME)
        return;
    /* The clock was named, and its date may stand before it. */
    --*shape->times;
    if (!vote_on_core(self) || shape->time_tail != 1) {
        ++*shape->times;
        shape->time_tail = 0;
    }
}

/* ---- The key, among blanks ---- */

/* How many headings stand for the time: one, and those after it that name a part of one. */
static size_t time_headings(const sample *self)
{
    const layout *shape = &self->parser.layout;
    size_t count = 1;
    while (count <= shape->time_tail &&
           text_is_one_of(field_at(self->header, BLANKS, time_column(shape) + count),
                          WORDS("time", "clock", "zone", "tz", "timezone", "offset", "ampm",
                                "am/pm", "day", "month", "year")))
        count++;
    return count;
}

/* People, and headers, may count a time with blanks in it as fewer columns than it takes. */
static size_t key_column(const sample *self, text row)
{
    const layout *shape = &self->parser.layout;
    size_t key = shape->key, time = time_column(shape), tail = shape->time_tail;
    if (shape->separator != BLANKS || key == BY_NAME || key <= time)
        return key;
    bool inside = key <= time + tail;
    if (self->parser.options->key.number)
        return inside ? key + tail : key;
    if (!inside && count_fields(self->header, BLANKS) >= count_fields(row, BLANKS))
        return key;
    return key + tail + 1 - time_headings(self);
}

/* A separator after the time, with no blank after it, under which the row has column `number`. */
static char table_separator(text row, const line_fields *found, size_t number)
{
    text rest = text_between(found->after_time ? found->after_time : text_end(row), text_end(row));
    for (const char *separator = ";|,"; *separator; separator++) {
        const char *first = next_byte(rest.data, text_end(rest), *separator);
        if (text_end(rest) - first > 1 && first[1] != ' ' &&
            count_fields(rest, *separator) >= number &&
            !memchr(rest.data, '"', (size_t)(first - rest.data)))
            return *separator;
    }
    return '\0';
}

/* The key may be moved past the time only where `watch`, which has no --time, would move it too. */
static void check_key_move(sample *self, size_t index, size_t moved)
{
    const layout *shape = &self->parser.layout;
    const input_options *options = self->parser.options;
    text row = self->rows[index], heading = field_at(self->header, BLANKS, time_column(shape));
    line_fields found;
    time_reads(self, index, shape->time_tail, &found);
    time_format automatic = time_format_automatic(options->format.now);
    if (options->key.number) {
        char rival =
            (char)(options->separator ? '\0' : table_separator(row, &found, options->key.number));
        if (rival)
            ask(&self->question, self->lines[index],
                "the row may be split at blanks, or at '%c' with a time that is not in a known "
                "form; give --separator",
                rival);
        if (!text_has(found.time_text, ':') || time_read(&automatic, found.time_text, &found.time))
            ask(&self->question, self->lines[index],
                "column %zu is part of the time %s; count each of its words, as in --key %zu",
                options->key.number, quote(found.time_text).string, moved + 1);
    } else if (shape->key > time_column(shape) + shape->time_tail && time_headings(self) == 1 &&
               !text_holds(heading, text_of("time")) &&
               count_fields(row, BLANKS) != count_fields(self->header, BLANKS) + shape->time_tail) {
        ask(&self->question, self->lines[index],
            "the row has more words than the header, which may count the time as one or as "
            "several; give --key as a number");
    }
}

/* ---- The tail ---- */

typedef struct {
    size_t parts, others;  /* rows in which the next field is part of the time, and is not */
    size_t last_in_row;    /* of `parts`: those that end their row */
    size_t fitting_header; /* and those that would then have a word for each heading, and no more */
    size_t example;
    time_part kind;
    bool certain; /* some part could be nothing else, unlike EST, -05 or -1200 */
    text name;    /* of the field, if it is a pair */
} tail_votes;

static tail_votes vote_on_next_field(sample *self)
{
    const layout *shape = &self->parser.layout;
    tail_votes votes = {};
    int64_t before[2] = {};
    for (size_t i = self->body; i < self->count; i++) {
        line_fields found, longer;
        if (!time_reads(self, i, shape->time_tail, &found))
            continue;
        text name, next = field_after_time(shape, self->rows[i], &found, &name);
        time_part kind = time_part_of(found.time.traits, next);
        if (!kind || !time_reads(self, i, shape->time_tail + 1, &longer) ||
            (kind == PART_YEAR && shape->separator != BLANKS)) {
            votes.others += next.size > 0;
            continue;
        }
        /* A year does not change while the day stays. */
        if (kind == PART_YEAR && votes.parts && llabs(found.time.time - before[0]) < DAY &&
            llabs(longer.time.time - before[1]) > YEAR / 2)
            votes.others += self->count;
        before[0] = found.time.time, before[1] = longer.time.time;
        votes.parts++;
        votes.last_in_row += !field_after_time(shape, self->rows[i], &longer, &votes.name).size;
        votes.fitting_header += count_fields(self->rows[i], BLANKS) + time_headings(self) ==
                                count_fields(self->header, BLANKS) + shape->time_tail + 2;
        votes.example = i, votes.kind = kind, votes.name = name;
        bool plain_number = next.size <= 3 || (next.size == 5 && memcmp(next.data, "-1", 2) == 0);
        votes.certain |= kind == PART_AM_PM || (kind == PART_OFFSET && !plain_number);
    }
    return votes;
}

/* Is the next field, which most rows fill with a part of a time, the time's? */
static bool joins(sample *self, const tail_votes *votes)
{
    const layout *shape = &self->parser.layout;
    size_t next = time_column(shape) + shape->time_tail + 1;
    if (shape->separator != BLANKS || votes->name.size) {
        text heading =
            votes->name.size ? votes->name : field_at(self->header, shape->separator, next);
        bool is_key = shape->key == BY_NAME
                          ? text_equal_in_any_case(heading, text_of(self->parser.options->key.name))
                          : shape->key == next;
        return !is_key && (votes->certain || heads_a_zone(heading) ||
                           (!heading.size && votes->kind == PART_ZONE_NAME));
    }
    text row = self->rows[votes->example];
    bool numbered = self->parser.options->key.number;
    if (key_column(self, row) != next || (numbered && shape->key < next))
        return true;

    /* The key's column points at it. */
    bool could_be_a_key = votes->kind == PART_ZONE_NAME || votes->kind == PART_YEAR;
    if (could_be_a_key && (votes->others || votes->last_in_row))
        return false;
    bool header_needs_it = !numbered && votes->fitting_header == votes->parts;
    if (!votes->others && (!could_be_a_key || header_needs_it))
        return true;
    ask(&self->question, self->lines[votes->example],
        "%s may be the key or part of the time; give --key %zu if the key is the word after it, or "
        "else --pattern",
        quote(field_at(row, BLANKS, next)).string, next + 2);
    return false;
}

void time_tail_fit(sample *self)
{
    layout *shape = &self->parser.layout;
    if (!shape->time_count)
        return;
    tail_votes votes = vote_on_next_field(self);
    while (votes.parts > votes.others && shape->time_tail < TAIL_MAX && joins(self, &votes)) {
        shape->time_tail++;
        votes = vote_on_next_field(self);
    }
    for (size_t i = self->body; i < self->count; i++) {
        line_fields found;
        if (!time_reads(self, i, shape->time_tail, &found))
            continue;
        size_t key = key_column(self, self->rows[i]);
        if (key != shape->key)
            check_key_move(self, i, key);
        shape->key = key;
        shape->traits = found.time.traits;
        shape->time_size = found.time_text.size;
        break;
    }
    /* In a table, a column that holds something else on some rows is not the time's on any. */
    shape->open_ended =
        shape->separator == BLANKS ||
        (!votes.parts && !votes.others && shape->key != time_column(shape) + shape->time_tail + 1);
}
