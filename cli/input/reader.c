/* SPDX-License-Identifier: MIT */
#include "reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "header.h"
#include "pattern.h"

/* A file may have thousands of headers, so the sample below a later one is short. */
constexpr size_t LATER_SAMPLE_LINES = 32;

int reader_open(reader *self, const input_options *options)
{
    *self = (reader){.parser.options = options};
    if (!options->pattern)
        return STATUS_DONE;
    self->parser.layout = (layout){.syntax = SYNTAX_PATTERN, .separator = BLANKS};
    self->body_line = options->header == HEADER_PRESENT ? 2 : 1;
    return pattern_compile(options, &self->parser.pattern);
}

void reader_close(reader *self)
{
    pattern_free(self->parser.pattern);
    json_line_free(&self->parser.json);
}

/* ---- Headers ---- */

static void keep(char *room, size_t size, text value)
{
    snprintf(room, size, "%.*s", (int)value.size, value.data);
}

static text time_heading(const sample *chosen)
{
    const layout *shape = &chosen->parser.layout;
    return shape->time_count ? field_at(chosen->header, shape->separator, *shape->times)
                             : text_of("");
}

void reader_adopt(reader *self, const sample *chosen)
{
    const layout *shape = &chosen->parser.layout;
    self->parser.layout = *shape;
    self->parser.key_suffices = !self->parser.options->timed && !chosen->header.size &&
                                shape->separator == BLANKS && shape->key < time_column(shape);
    self->body_line = chosen->body_line;
    keep(self->header.row, sizeof self->header.row, text_trim(chosen->header));
    keep(self->header.key, HEADING_MAX, chosen->header.size ? key_heading(chosen) : chosen->header);
    keep(self->header.time, HEADING_MAX, time_heading(chosen));
    self->header.is_fields_line = false;
    for (size_t i = 0; i < chosen->body; i++)
        self->header.is_fields_line |= is_fields_line(chosen->rows[i]);
}

/* A number is the same column only for as long as its heading is the same. */
static void check_heading(sample *chosen, column given, const char *before, text now)
{
    if (given.number && *before && !text_equal_in_any_case(text_of(before), now))
        ask(&chosen->question, 0, "column %zu is %s where it was %s; give its name", given.number,
            quote(now).string, QUOTED(before));
}

void reader_follow_header(reader *self, rows head)
{
    input_options options = *self->parser.options;
    options.header = HEADER_PRESENT;
    if (options.key.number)
        options.separator = self->parser.layout.separator;
    sample chosen;
    detect_layout(&options, head, LATER_SAMPLE_LINES, &chosen);
    if (chosen.header_line != head.line) {
        sample alone; /* for the question of which name it lacks */
        if (detect_layout(&options, head, 1, &alone) == DETECTED)
            ask(&alone.question, 0, "its columns are not known");
        chosen.question = alone.question;
    }
    check_heading(&chosen, options.key, self->header.key, key_heading(&chosen));
    if (options.timed)
        check_heading(&chosen, *options.times, self->header.time, time_heading(&chosen));
    if (!*chosen.question.words) {
        reader_adopt(self, &chosen);
        return;
    }
    self->parser.layout.syntax = SYNTAX_NONE;
    *self->lost.words = '\0';
    ask(&self->lost, 0, "below the header on line %zu, %s", head.line, chosen.question.words);
}

static bool is_another_header(const reader *self, text row)
{
    const layout *shape = &self->parser.layout;
    return shape->syntax <= SYNTAX_COLUMNS &&
           (is_fields_line(row) ||
            is_later_header(row, text_of(self->header.row), shape->separator));
}

static bool repeats_header(const reader *self, text row)
{
    text header = text_of(self->header.row);
    text bare = text_trim(uncomment(row, self->parser.layout.separator));
    row = text_trim(row);
    if (header.size + 1 == sizeof self->header.row) { /* only its start was kept */
        row.size = row.size < header.size ? row.size : header.size;
        bare.size = bare.size < header.size ? bare.size : header.size;
    }
    return header.size && (text_equal(row, header) || text_equal(bare, header));
}

/* ---- Bad lines ---- */

[[gnu::format(printf, 2, 3)]] static line_kind bad(reader *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->problem.words, sizeof self->problem.words, format, arguments);
    va_end(arguments);
    return LINE_BAD;
}

static void add_name(void *list, text name, text)
{
    if (name.size)
        name_list_add(list, name);
}

static line_kind missing(reader *self, text line, column wanted, size_t index, const char *problem)
{
    const layout *shape = &self->parser.layout;
    if (shape->syntax != SYNTAX_JSON && index != BY_NAME)
        return bad(self, "there is no column %zu in %s", index + 1, quote(line).string);
    name_list present = {};
    fields_each(&self->parser, line, add_name, &present);
    return bad(self, "%s %s %s; the row has %s", shape->syntax == SYNTAX_JSON ? "member" : "field",
               QUOTED(wanted.name), problem ? problem : "is missing",
               *present.string ? present.string : "no names");
}

static line_kind describe(reader *self, text line, line_fault fault, const line_fields *beat)
{
    const input_options *options = self->parser.options;
    const layout *shape = &self->parser.layout;
    text name;
    switch (fault) {
    case FAULT_TIME_GOES_ON:
        return bad(self,
                   "%s may be part of the time, though other rows have nothing like it; give "
                   "--pattern",
                   quote(field_after_time(shape, line, beat, &name)).string);
    case FAULT_TOO_WIDE:
        return bad(self,
                   "the row has %zu fields and %s %zu, so its key or time may have moved; quote "
                   "each field that holds %s, or give --pattern",
                   count_fields(line, shape->separator),
                   *self->header.row && shape->separator != BLANKS ? "the header" : "others have",
                   shape->width, quote((text){&shape->separator, 1}).string);
    case FAULT_KEY_GOES_ON:
        return bad(self,
                   "it is not plain where the key %s ends; "
                   "quote the key, or give --pattern",
                   quote(beat->key.raw).string);
    case FAULT_NAME_TWICE:
        return bad(self, "the key or the time is named twice, with two values; give --pattern");
    case FAULT_TIME:
        if (!options->timed)
            return bad(self, "it has %s where other lines have a time",
                       quote(beat->time_text).string);
        return bad(self, "time %s %s", quote(beat->time_text).string, beat->problem);
    case FAULT_NO_TIME:
        return missing(self, line, options->times[beat->lost], shape->times[beat->lost],
                       beat->problem);
    case FAULT_NO_KEY:
        if (shape->syntax == SYNTAX_NONE)
            return bad(self, "%s", self->lost.words);
        return missing(self, line, options->key, shape->key, beat->problem);
    case FAULT_PATTERN_GAVE_UP:
        bad(self, "--pattern backtracks too much on this line; anchor it with ^, and avoid nested "
                  "repeats such as (a+)+");
        return LINE_RUNAWAY;
    default:
        return bad(self, "%s", beat->problem);
    }
}

/* `watch` needs no time, and asks for one only where it shows that the key is in its place. */
static bool does_without_time(const reader *self, text line, line_fault fault)
{
    const layout *shape = &self->parser.layout;
    if (self->parser.options->timed || (fault != FAULT_TIME && fault != FAULT_NO_TIME))
        return false;
    return shape->key < time_column(shape) &&
           (shape->separator == BLANKS || count_fields(line, shape->separator) == shape->width);
}

/* A line that starts with # is a beat only if it has all that a beat has, even if damaged. */
static bool is_comment(const reader *self, text line, line_fault fault, const line_fields *beat)
{
    const layout *shape = &self->parser.layout;
    if (*line.data != '#' || is_remark(shape, line) || self->header.is_fields_line)
        return *line.data == '#';
    bool damaged = fault == FAULT_TIME &&
                   (shape->key == 0 ? leading_digits(beat->time_text).size
                                    : is_placeholder(beat->time_text)) &&
                   count_fields(line, shape->separator) >= shape->width;
    return fault >= FAULT_TIME && !damaged;
}

/* With no time to tell by, it must at least be as wide as a beat. */
static bool may_be_a_comment(const reader *self, text line)
{
    const layout *shape = &self->parser.layout;
    return *line.data == '#' && !shape->time_count &&
           self->parser.options->header != HEADER_ABSENT &&
           count_fields(line, shape->separator) != shape->width;
}

static line_kind check_key(reader *self, line_fields *beat)
{
    text *key = &beat->key.raw;
    if (key->size <= sizeof self->key)
        *key = field_text(beat->key, self->key);
    if (key->size > LAPSE_MAX_KEY_SIZE)
        return bad(self, "the key is longer than the limit of %d bytes", LAPSE_MAX_KEY_SIZE);
    return key->size ? LINE_BEAT : bad(self, "the key is empty");
}

line_kind reader_explain(reader *self, text line, line_fault fault, line_fields *beat)
{
    const layout *shape = &self->parser.layout;
    /* Files that were joined with cat each start with their mark. */
    if (text_skip(&line, BYTE_ORDER_MARK))
        fault = fields_read(&self->parser, line, beat);
    if (shape->syntax == SYNTAX_PATTERN && fault != FAULT_PATTERN_GAVE_UP) {
        bool matched = fault != FAULT_UNMATCHED;
        *(matched ? &self->matched : &self->unmatched) += matched || text_trim(line).size;
        if (!matched)
            return LINE_NOTHING;
    } else if (fault || !shape->time_count || !beat->key.raw.size || *line.data == '#') {
        if (row_is_empty(line, shape->separator) ||
            (shape->syntax != SYNTAX_NONE && repeats_header(self, line)))
            return LINE_NOTHING;
        if ((fault >= FAULT_TIME || !shape->time_count) && is_another_header(self, line))
            return LINE_HEADER;
        if (is_comment(self, line, fault, beat))
            return LINE_NOTHING;
        if (may_be_a_comment(self, line))
            return bad(self, "%s", COMMENT_OR_BEAT);
    }
    if (fault && !does_without_time(self, line, fault))
        return describe(self, line, fault, beat);
    return check_key(self, beat);
}
