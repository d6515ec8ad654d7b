/* SPDX-License-Identifier: MIT */
#include "detect.h"

#include <stdlib.h>

#include "header.h"
#include "stray_parts.h"
#include "time_columns.h"
#include "width.h"

typedef struct {
    sample sample;
    size_t beats;
    bool ruled_out;
} candidate;

constexpr size_t CANDIDATES_MAX = 2 * (sizeof SEPARATORS - 1);

static const layout *layout_of(const candidate *one)
{
    return &one->sample.parser.layout;
}

/* A row that is only doubted counts, but not one whose key or time the layout has cut. */
static bool is_beat(sample *self, text row)
{
    line_fields found;
    if (is_remark(&self->parser.layout, row) ||
        (*row.data == '#' && !self->parser.layout.time_count &&
         self->parser.options->header != HEADER_ABSENT))
        return false;
    line_fault fault = fields_read(&self->parser, row, &found);
    return fault == FAULT_NONE || fault == FAULT_TOO_WIDE ||
           (fault == FAULT_TIME_GOES_ON && (found.time.traits & HAS_CLOCK));
}

size_t count_beats(sample *self)
{
    size_t count = 0;
    for (size_t i = self->body; i < self->count; i++)
        count += is_beat(self, self->rows[i]);
    json_line_free(&self->parser.json);
    return count;
}

/* ---- One reading ---- */

static size_t index_of(column wanted)
{
    return wanted.number ? wanted.number - 1 : BY_NAME;
}

static bool has_names(const input_options *options)
{
    bool named = !options->key.number;
    for (size_t i = 0; i < options->time_count; i++)
        named |= !options->times[i].number;
    return named;
}

/* False if the rows lack the names. */
static bool fit(sample *self)
{
    const input_options *options = self->parser.options;
    layout *shape = &self->parser.layout;
    shape->key = index_of(options->key);
    for (; shape->time_count < options->time_count; shape->time_count++)
        shape->times[shape->time_count] = index_of(options->times[shape->time_count]);

    if (shape->syntax == SYNTAX_PAIRS) {
        bool found = false;
        line_fields fields;
        for (size_t i = 0; i < self->count && !found; i++)
            found = text_has(self->rows[i], '=') &&
                    fields_read(&self->parser, self->rows[i], &fields) <= FAULT_TIME;
        if (!found)
            return false;
        time_core_fit(self);
    } else if (has_names(options)) {
        if (options->header == HEADER_ABSENT || !header_find_by_names(self))
            return false;
        time_core_fit(self);
    } else {
        time_core_fit(self);
        header_find_by_shape(self);
    }
    time_tail_fit(self);
    if (shape->syntax == SYNTAX_COLUMNS && self->header_line && !self->header_guessed)
        header_keep_beats_above(self);
    width_fit(self);
    return true;
}

/* ---- Ruling out ---- */

typedef bool field_test(field value, size_t index, const layout *shape, char rival);

/* Does `test` hold for a field of the header or of a beat, up to the key, or up to both? */
static bool some_field(candidate *one, field_test *test, char rival)
{
    sample *self = &one->sample;
    const layout *shape = layout_of(one);
    line_fields found;
    for (size_t i = self->body - (self->body && self->header.size); i < self->count; i++) {
        bool header = i < self->body;
        if (!header && !sample_reads(self, i, &found))
            continue;
        if (shape->key == BY_NAME) {
            if (test(found.key, BY_NAME, shape, rival))
                return true;
            continue;
        }
        splitter fields = split(header ? self->header : self->rows[i], shape->separator);
        field next;
        for (size_t index = 0; index <= shape->key && split_next(&fields, &next); index++)
            if (test(next, header ? BY_NAME : index, shape, rival))
                return true;
    }
    return false;
}

static bool is_in_time(const layout *shape, size_t index)
{
    return index != BY_NAME && index >= time_column(shape) &&
           index - time_column(shape) <= shape->time_tail;
}

static bool holds_separator(field value, size_t index, const layout *shape, char rival)
{
    return !value.escape && !is_in_time(shape, index) && text_has(value.raw, rival);
}

static bool is_beside_separator(field value, size_t index, const layout *shape, char rival)
{
    return holds_separator(value, index, shape, rival) &&
           (*value.raw.data == rival || text_end(value.raw)[-1] == rival);
}

/* Does a word in it open a bracket or a quote that the field does not close? */
static bool is_left_open(field value, size_t, const layout *, char)
{
    static const char opening[] = "{[\"", closing[] = "}]\"";
    const char *end = text_end(value.raw);
    for (const char *at = value.raw.data; !value.escape && at < end; at++) {
        const char *mark = memchr(opening, *at, sizeof opening - 1);
        if (!mark || (at > value.raw.data && !is_blank(at[-1])))
            continue;
        if ((at = next_byte(at + 1, end, closing[mark - opening])) == end)
            return true;
    }
    return false;
}

/* Does every time of `one` end in a comma and a fraction, as in 14:05:09,123 or 1593525909,5? */
static bool has_decimal_commas(candidate *one)
{
    line_fields found;
    for (size_t i = one->sample.body; i < one->sample.count; i++) {
        if (!sample_reads(&one->sample, i, &found))
            continue;
        text time = found.time_text;
        const char *comma = memrchr(time.data, ',', time.size);
        size_t digits = comma ? leading_digits(text_between(comma + 1, text_end(time))).size : 0;
        bool usual = text_has(text_of(",;\t"), layout_of(one)->separator) ||
                     (digits % 3 == 0 && text_has(time, ':'));
        if (!digits || !usual)
            return false;
    }
    return true;
}

/* Do commas, with no blank after them, split every row into as many fields, and more than two? */
static bool is_a_table(candidate *one)
{
    const sample *self = &one->sample;
    for (size_t i = self->body; i < self->count; i++)
        if (count_fields(self->rows[i], ',') != layout_of(one)->width ||
            text_holds(self->rows[i], text_of(", ")))
            return false;
    return layout_of(one)->width > 2;
}

static size_t count_split_rows(const candidate *one)
{
    size_t count = 0;
    for (size_t i = one->sample.body; i < one->sample.count; i++)
        count += count_fields(one->sample.rows[i], layout_of(one)->separator) > 1;
    return count;
}

/* Each of these says whether the rows show `one` to be wrong, given that `rival` reads them too. */
typedef bool rule(candidate *one, candidate *rival);

static bool cuts_brackets(candidate *one, candidate *rival)
{
    return layout_of(rival)->separator == BLANKS && some_field(one, is_left_open, BLANKS) &&
           !some_field(rival, holds_separator, layout_of(one)->separator);
}

static bool hides_the_time(candidate *one, candidate *rival)
{
    return !layout_of(one)->time_count && layout_of(rival)->time_count &&
           2 * (rival->beats + rival->sample.body) >= one->beats;
}

static bool reads_far_fewer(candidate *one, candidate *rival)
{
    return 2 * one->beats < rival->beats || (2 * one->beats == rival->beats && one->beats > 1);
}

static bool shortens_the_time(candidate *one, candidate *rival)
{
    return layout_of(one)->separator == ',' && layout_of(rival)->time_count &&
           has_decimal_commas(rival) && !has_decimal_commas(one);
}

static bool cuts_a_fraction(candidate *one, candidate *rival)
{
    return shortens_the_time(one, rival) && !is_a_table(one);
}

/* Do both read a time that ends at the same place, and differ on it, as for "a|1 Dec 12 08:00"? */
static bool overlap_in_time(candidate *one, candidate *rival)
{
    candidate *both[] = {one, rival};
    line_fields found[2];
    for (size_t side = 0; side < 2; side++) {
        sample *self = &both[side]->sample;
        if (!self->parser.layout.time_count || !sample_reads(self, self->count - 1, &found[side]) ||
            time_read(&self->parser.options->format, found[side].time_text, &found[side].time))
            return false;
    }
    return text_end(found[0].time_text) == text_end(found[1].time_text) &&
           found[0].time.time != found[1].time.time;
}

/*
 * Blanks are common inside a value, and the other separators are rare inside a word. One alone, as
 * in "rack|1 ok", proves nothing unless it sets a time apart.
 */
static bool joins_columns(candidate *one, candidate *rival)
{
    const layout *other = layout_of(rival);
    if (layout_of(one)->separator != BLANKS || other->separator == BLANKS ||
        rival->beats + rival->sample.body < one->beats + one->sample.body ||
        count_split_rows(rival) + rival->sample.body < count_split_rows(one) + one->sample.body ||
        overlap_in_time(one, rival) || shortens_the_time(rival, one))
        return false;
    bool borne_out =
        other->time_count || other->width > 2 || other->key == BY_NAME || rival->beats > one->beats;
    return other->separator == '\t' ||
           some_field(one, borne_out ? holds_separator : is_beside_separator, other->separator);
}

/* A table with a header of its own is no title. */
static bool skips_a_table(candidate *one, candidate *rival)
{
    sample *other = &rival->sample;
    line_fields found;
    for (size_t i = other->body; i < other->count && other->lines[i] < one->sample.header_line; i++)
        if (other->header.size && !other->header_guessed && layout_of(rival)->time_count &&
            sample_reads(other, i, &found))
            return true;
    return false;
}

/* Column 1 is there under any separator, even one that the lines do not have. */
static bool splits_far_fewer(candidate *one, candidate *rival)
{
    size_t ours = count_split_rows(one);
    return 2 * ours < count_split_rows(rival) || (!ours && layout_of(rival)->separator == BLANKS);
}

static void rule_out(candidate *all, size_t count)
{
    static rule *const rules[] = {skips_a_table,   splits_far_fewer, cuts_brackets, hides_the_time,
                                  reads_far_fewer, cuts_a_fraction,  joins_columns};
    for (size_t step = 0; step < sizeof rules / sizeof *rules; step++)
        for (candidate *one = all; one < all + count; one++)
            for (candidate *rival = all; rival < all + count && !one->ruled_out; rival++)
                one->ruled_out = rival != one && !rival->ruled_out && rules[step](one, rival);
}

size_t first_disagreement(sample *one, sample *other, size_t end_line, question *open)
{
    size_t j = other->body;
    for (size_t i = one->body; i < one->count && one->lines[i] < end_line; i++) {
        while (j < other->count && other->lines[j] < one->lines[i])
            j++;
        line_fields ours, theirs;
        if (j == other->count || other->lines[j] != one->lines[i] || !sample_reads(one, i, &ours) ||
            !sample_reads(other, j, &theirs))
            continue;
        bool same_key = text_equal(ours.key.raw, theirs.key.raw);
        if (same_key && (!one->parser.options->timed || ours.time.time == theirs.time.time))
            continue;
        char names[2][4];
        ask(open, one->lines[i],
            "the %s is %s if the separator is %s, and %s if it is %s; give --separator",
            same_key ? "time" : "key", quote(same_key ? ours.time_text : ours.key.raw).string,
            separator_name(one->parser.layout.separator, names[0]),
            quote(same_key ? theirs.time_text : theirs.key.raw).string,
            separator_name(other->parser.layout.separator, names[1]));
        return one->lines[i];
    }
    return 0;
}

/* ---- When no reading finds a beat ---- */

static size_t count_complete(sample *self)
{
    size_t count = 0;
    line_fields found;
    for (size_t i = 0; i < self->count; i++)
        count += fields_read(&self->parser, self->rows[i], &found) <= FAULT_TIME &&
                 count_fields(self->rows[i], self->parser.layout.separator) > 1;
    return count;
}

/* The error is best told by the reading that finds the columns in most rows. */
static candidate *most_complete(candidate *all, size_t count)
{
    candidate *best = all;
    for (candidate *one = all + 1; one < all + count; one++)
        if (count_complete(&one->sample) > 2 * count_complete(&best->sample))
            best = one;
    return best;
}

static const column *first_lost(const input_options *options, text header, char separator)
{
    for (size_t i = 0; i <= options->time_count; i++) {
        const column *wanted = i ? &options->times[i - 1] : &options->key;
        if (!wanted->number &&
            find_heading(header, separator, text_of(wanted->name)) >= TWO_COLUMNS &&
            !(text_has(header, '=') && text_holds(header, text_of(wanted->name))))
            return wanted;
    }
    return &options->key;
}

static bool has_a_name(const input_options *options, text row, char separator)
{
    bool found = find_heading(row, separator, text_of(options->key.name)) != NO_COLUMN;
    for (size_t i = 0; i < options->time_count; i++)
        found |= find_heading(row, separator, text_of(options->times[i].name)) != NO_COLUMN;
    return found;
}

static void add_name(void *names, text name, text value)
{
    name_list_add(names, name.size ? name : value);
}

/* Lists the fields of the likeliest header: a row with one of the names, or else the widest. */
static void ask_for_names(sample *self, const char *separators)
{
    const input_options *options = self->parser.options;
    text header = text_of("");
    size_t best = 0;
    for (const char *separator = separators; *separator; separator++) {
        for (size_t i = 0; i < self->count; i++) {
            text row = uncomment(self->rows[i], *separator);
            size_t width = count_fields(row, *separator), score = width > 1;
            if (width > 1 && *separator != BLANKS)
                score += width;
            if (width > 1 && has_a_name(options, row, *separator))
                score += *separator == BLANKS ? SIZE_MAX / 4 : SIZE_MAX / 2;
            if (score > best || !header.size) {
                best = score, header = row;
                self->parser.layout.separator = *separator;
            }
        }
    }
    const column *lost = first_lost(options, header, self->parser.layout.separator);
    name_list names = {};
    self->parser.layout.syntax = SYNTAX_PAIRS;
    fields_each(&self->parser, header, add_name, &names);
    bool twice =
        find_heading(header, self->parser.layout.separator, text_of(lost->name)) == TWO_COLUMNS;
    if (options->header == HEADER_ABSENT)
        ask(&self->question, 0, "with --no-header, no column is named %s; give a number",
            QUOTED(lost->name));
    ask(&self->question, 0, "%s column is named %s; give a number, or one of %s",
        twice ? "more than one" : "no", QUOTED(lost->name), names.string);
    self->parser.layout.syntax = SYNTAX_NONE;
}

/* ---- The choice ---- */

static bool is_json(const sample *self)
{
    size_t objects = 0, others = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (looks_like_json(self->rows[i]) && !others)
            return true;
        objects += looks_like_json(self->rows[i]);
        others += !looks_like_json(self->rows[i]) && *self->rows[i].data != '#';
    }
    /* `watch` cannot wait for a banner to be outnumbered. */
    return objects > others ||
           (objects && !self->parser.options->timed && !self->parser.options->key.number &&
            looks_like_json(self->rows[self->count - 1]));
}

static candidate *choose(candidate *all, size_t count)
{
    bool any = false;
    for (candidate *one = all; one < all + count; one++)
        any |= !(one->ruled_out = !(one->beats = count_beats(&one->sample)));
    if (!any)
        return most_complete(all, count);
    rule_out(all, count);
    candidate *best = nullptr;
    for (candidate *one = all; one < all + count; one++) {
        if (one->ruled_out)
            continue;
        if (best)
            first_disagreement(&best->sample, &one->sample, SIZE_MAX, &best->sample.question);
        if (!best || (one->beats > best->beats && !*best->sample.question.words))
            best = one;
    }
    return best;
}

static void detect_columns(const input_options *options, rows head, size_t lines, sample *chosen)
{
    const char given[] = {options->separator, '\0'}, *separators = *given ? given : SEPARATORS;
    candidate *all = malloc(CANDIDATES_MAX * sizeof *all);
    if (!all) {
        ask(&chosen->question, 0, "out of memory");
        return;
    }
    size_t count = 0;
    line_syntax last = has_names(options) ? SYNTAX_PAIRS : SYNTAX_COLUMNS;
    for (const char *separator = separators; *separator; separator++) {
        for (line_syntax syntax = SYNTAX_COLUMNS; syntax <= last; syntax++) {
            sample_take(&all[count].sample, options, syntax, *separator, head, lines);
            count += fit(&all[count].sample);
        }
    }
    if (count)
        *chosen = choose(all, count)->sample;
    else
        ask_for_names(chosen, separators);
    free(all);
}

detection detect_layout(const input_options *options, rows head, size_t lines, sample *chosen)
{
    sample_take(chosen, options, SYNTAX_JSON, BLANKS, head, lines);
    if (options->separator || !is_json(chosen))
        detect_columns(options, head, lines, chosen);
    if (chosen->parser.layout.syntax == SYNTAX_NONE)
        return NOT_DETECTED;
    if (options->timed)
        stray_parts_check(chosen);
    json_line_free(&chosen->parser.json);
    return *chosen->question.words ? AMBIGUOUS : DETECTED;
}
