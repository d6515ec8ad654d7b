/* SPDX-License-Identifier: MIT */
#include "header.h"

#include "headings.h"

bool is_remark(const layout *shape, text row)
{
    if (!text_skip(&row, "#"))
        return false;
    if (shape->separator != BLANKS && shape->time_count)
        return row.size > 1 && row.data[0] == ' ' && is_letter(row.data[1]);
    size_t letters = 0;
    while (letters < row.size && (is_letter(row.data[letters]) || row.data[letters] == '-'))
        letters++;
    text rest = text_between(row.data + letters, text_end(row));
    if (letters && !text_skip(&rest, ":"))
        return false;
    return !rest.size || *rest.data == ' ' || (!letters && *rest.data == '#');
}

static bool skip_fields_mark(text *row)
{
    size_t size = strlen("#fields");
    if (row->size <= size || strncasecmp(row->data, "#fields", size) != 0 ||
        !text_has(text_of(":\t ,;|"), row->data[size]))
        return false;
    *row = text_between(row->data + size + 1, text_end(*row));
    return true;
}

bool is_fields_line(text row)
{
    return skip_fields_mark(&row);
}

text uncomment(text row, char separator)
{
    if (!skip_fields_mark(&row) && !text_skip(&row, "#"))
        return row;
    return text_between(skip_padding(row.data, text_end(row), separator), text_end(row));
}

size_t find_heading(text header, char separator, text name)
{
    name = text_trim(name);
    size_t exact = NO_COLUMN, loose = NO_COLUMN;
    splitter fields = split(header, separator);
    field next;
    for (size_t i = 0; split_next(&fields, &next); i++) {
        text heading = text_trim(next.raw);
        if (!text_equal_in_any_case(heading, name))
            continue;
        size_t *match = text_equal(heading, name) ? &exact : &loose;
        *match = *match == NO_COLUMN ? i : TWO_COLUMNS;
    }
    return exact != NO_COLUMN ? exact : loose;
}

static bool starts_with_digit(text value)
{
    text_skip(&value, "-");
    return leading_digits(value).size;
}

bool is_number(text value)
{
    bool plain = starts_with_digit(value);
    for (const char *at = value.data, *end = text_end(value); at < end; at++) {
        if (end - at > 2 && is_digit(at[0]) && at[1] == ':' && is_digit(at[2]))
            return true;
        plain &= is_digit(*at) || text_has(text_of("+-.,/ TZ"), *at);
    }
    return plain;
}

bool has_a_number(text row, char separator)
{
    field next;
    for (splitter fields = split(row, separator); split_next(&fields, &next);)
        if (is_number(next.raw))
            return true;
    return false;
}

bool is_later_header(text row, text earlier, char separator)
{
    constexpr size_t HEADINGS_COMPARED = 64;
    const char separators[] = {separator, '\t', ';', '|', ','};
    for (size_t i = 0; i < sizeof separators && earlier.size; i++) {
        text bare = uncomment(row, separators[i]);
        if (has_a_number(bare, separators[i]))
            return false;
        size_t shared = 0;
        field next;
        splitter headings = split(earlier, separator);
        for (size_t seen = 0; seen < HEADINGS_COMPARED && split_next(&headings, &next); seen++)
            shared += next.raw.size && text_holds(bare, next.raw) &&
                      find_heading(bare, separators[i], next.raw) != NO_COLUMN;
        if (shared > 1)
            return true;
    }
    return false;
}

text key_heading(const sample *self)
{
    column key = self->parser.options->key;
    char separator = self->parser.layout.separator;
    size_t index =
        key.number ? key.number - 1 : find_heading(self->header, separator, text_of(key.name));
    return field_at(self->header, separator, index);
}

static void start_body_below(sample *self, size_t index)
{
    self->body = index + 1;
    self->body_line = self->lines[index] + 1;
}

/* A later header starts a table of its own, which is no evidence about this one. */
static void take_header(sample *self, size_t index, text header)
{
    char separator = self->parser.layout.separator;
    start_body_below(self, index);
    self->header = header;
    self->header_line = self->lines[index];
    for (size_t i = self->body; i < self->count; i++)
        if (is_fields_line(self->rows[i]) || (!text_equal(self->rows[i], self->rows[index]) &&
                                              is_later_header(self->rows[i], header, separator)))
            self->count = i;
}

/* ---- By names ---- */

static bool place(column wanted, text header, char separator, size_t *index)
{
    *index =
        wanted.number ? wanted.number - 1 : find_heading(header, separator, text_of(wanted.name));
    return *index < TWO_COLUMNS;
}

static bool names_columns(const input_options *options, text header, layout *shape)
{
    layout named = *shape;
    bool found = place(options->key, header, named.separator, &named.key);
    for (size_t i = 0; found && i < options->time_count; i++)
        found = place(options->times[i], header, named.separator, &named.times[i]);
    named.time_count = options->time_count;
    if (found)
        *shape = named;
    return found;
}

/* The header is the last row that has the names before any values: a title may have them too. */
bool header_find_by_names(sample *self)
{
    const input_options *options = self->parser.options;
    layout *shape = &self->parser.layout;
    size_t index = self->count;
    text header;
    for (size_t i = 0; i < self->count; i++) {
        text row = self->rows[i], bare = uncomment(row, shape->separator);
        bool found = index < self->count;
        if (found && *row.data != '#' && (!options->timed || has_a_number(row, shape->separator)))
            break;
        if (found && *row.data == '#' && *self->rows[index].data != '#')
            continue;
        /* With no time to bear it out, a comment in words is not taken for the header. */
        if (!options->timed && is_remark(shape, row) && !is_fields_line(row) &&
            shape->separator == BLANKS && (i + 1 == self->count || *self->rows[i + 1].data == '#'))
            continue;
        if (names_columns(options, bare, shape) || names_columns(options, bare = row, shape))
            index = i, header = bare;
    }
    if (index == self->count)
        return false;
    take_header(self, index, header);
    return true;
}

void header_keep_beats_above(sample *self)
{
    char separator = self->parser.layout.separator;
    for (size_t above = 0; self->parser.layout.time_count && above < self->body; above++) {
        line_fields early, later;
        if (!sample_reads(self, above, &early))
            continue;
        /* A title such as "Exported,2020-06-30" reads too, but its key never beats. */
        bool beats = self->body == self->count;
        for (size_t i = self->body; i < self->count && !beats; i++)
            beats = sample_reads(self, i, &later) && text_equal(early.key.raw, later.key.raw);
        if (beats &&
            count_fields(self->rows[above], separator) >= count_fields(self->header, separator)) {
            self->body = above;
            self->body_line = self->lines[above];
        }
    }
}

bool title_has_values(const sample *self)
{
    for (size_t i = 0; i < self->body && self->lines[i] < self->header_line; i++)
        if (*self->rows[i].data != '#' &&
            has_a_number(self->rows[i], self->parser.layout.separator))
            return true;
    return false;
}

/* ---- By shape ---- */

static size_t count_filled(text row, char separator)
{
    size_t count = 0;
    field next;
    for (splitter fields = split(row, separator); split_next(&fields, &next);)
        count += next.raw.size > 0;
    return count;
}

static bool has_a_digit(text value)
{
    while (value.size && !is_digit(*value.data))
        value.data++, value.size--;
    return value.size;
}

bool is_placeholder(text value)
{
    text rest = value;
    while (text_skip(&rest, "#"))
        continue;
    return (value.size > 3 && !rest.size) ||
           text_is_one_of(value,
                          WORDS("-", "?", "na", "n/a", "#n/a", "nan", "nat", "nil", "none", "null",
                                "\\n", "undefined", "unknown", "error", "invalid", "invalid date",
                                "#value!", "#ref!", "#num!", "#name?", "#div/0!", "#null!"));
}

/* A spreadsheet's note of its separator, or a lone cell with an empty row below. */
static bool is_title(const sample *self, size_t index)
{
    text row = self->rows[index];
    bool gap = index + 1 < self->count && self->lines[index + 1] > self->lines[index] + 1;
    return text_skip(&row, "sep=") || (gap && !starts_with_digit(row) &&
                                       count_filled(row, self->parser.layout.separator) == 1);
}

/* Has the row a heading for each column of `beat`? Among blanks, one may stand for all the time. */
static bool fits_over(const layout *shape, text row, text beat)
{
    size_t filled = count_filled(row, shape->separator);
    size_t width = count_filled(beat, shape->separator);
    return shape->separator == BLANKS && width
               ? filled == width || filled + shape->time_tail == width
               : filled >= width;
}

/* A title such as "Exported,2020-06-30" reads as a beat. Usual headings below it give it away. */
static void find_below_dated_title(sample *self, size_t first)
{
    constexpr size_t TITLE_ROWS = 8;
    const layout *shape = &self->parser.layout;
    for (size_t i = first + 1; i < self->count && i <= TITLE_ROWS; i++) {
        text row = self->rows[i];
        if (*row.data != '#' && !has_a_number(row, shape->separator) &&
            heads_times(field_at(row, shape->separator, shape->times[0])) &&
            heads_keys(field_at(row, shape->separator, self->parser.options->key.number - 1))) {
            take_header(self, i, row);
            return;
        }
    }
}

/*
 * The header is the first row above the beats that is as wide as they are. A row with something
 * like a time, or a placeholder for one, is no header but a damaged beat.
 */
static void find_above_first_time(sample *self)
{
    const layout *shape = &self->parser.layout;
    size_t first = 0, index = self->count;
    for (line_fields found; first < self->count && !sample_reads(self, first, &found);)
        first++;
    text beat = first < self->count ? self->rows[first] : text_of("");
    for (size_t i = 0; i < first; i++) {
        text row = self->rows[i];
        text time = field_at(row, shape->separator, shape->times[0]);
        text key = field_at(row, shape->separator, self->parser.options->key.number - 1);
        if (*row.data == '#' && !is_placeholder(time))
            continue;
        if (key.size && (starts_with_digit(time) || is_placeholder(time)))
            break;
        if (is_title(self, i)) {
            start_body_below(self, i);
        } else if (time.size && key.size && !starts_with_digit(key)) {
            index = i;
            if (fits_over(shape, row, beat))
                break;
        }
    }
    /* With nothing below it to bear it out, a header must be plainly one. */
    for (size_t i = 0; index + 1 == self->count && i <= index; i++)
        index = has_a_digit(self->rows[i]) ? self->count : index;
    if (index < self->count) {
        take_header(self, index, self->rows[index]);
        self->header_guessed = self->parser.options->header != HEADER_PRESENT;
    } else if (self->parser.options->timed) {
        find_below_dated_title(self, first);
    }
}

bool header_is_likely(const sample *self)
{
    const layout *shape = &self->parser.layout;
    if (heads_keys(key_heading(self)) || self->body == self->count ||
        heads_times(field_at(self->header, shape->separator, *shape->times)))
        return true;
    splitter headings = split(self->header, shape->separator);
    splitter values = split(self->rows[self->body], shape->separator);
    field heading, value;
    for (size_t i = 0; split_next(&headings, &heading) && split_next(&values, &value); i++)
        if (i != shape->key && (i < *shape->times || i > time_column(shape) + shape->time_tail) &&
            heading.raw.size && !is_placeholder(heading.raw) && !is_number(heading.raw) &&
            is_number(value.raw))
            return true;
    return false;
}

/* Has the row only words, and the next one a number under one of them? */
static bool heads_numbers(const sample *self, size_t index)
{
    char separator = self->parser.layout.separator;
    if (index + 1 >= self->count)
        return false;
    text row = self->rows[index], next = self->rows[index + 1];
    text key = field_at(row, separator, self->parser.layout.key);
    return !has_a_digit(key) && !text_has(key, '/') && !has_a_number(row, separator) &&
           has_a_number(next, separator) &&
           count_fields(row, separator) == count_fields(next, separator) &&
           !text_equal(key, field_at(next, separator, self->parser.layout.key));
}

static size_t count_capitalised(text row, char separator)
{
    size_t count = 0;
    field next;
    for (splitter fields = split(row, separator); split_next(&fields, &next);)
        count += is_capitalised(next.raw);
    return count;
}

/* Is each of several fields a word that starts with a capital, and none in the next row? */
static bool heads_lower_case(const sample *self, size_t index)
{
    char separator = self->parser.layout.separator;
    if (separator == BLANKS || index + 1 >= self->count)
        return false;
    text row = self->rows[index];
    size_t width = count_fields(row, separator);
    return width > 1 && !has_a_digit(row) && count_capitalised(row, separator) == width &&
           count_capitalised(self->rows[index + 1], separator) == 0;
}

static bool may_be_a_header(const sample *self, size_t index)
{
    const layout *shape = &self->parser.layout;
    return heads_numbers(self, index) || heads_lower_case(self, index) ||
           (index < self->count && *self->rows[index].data != '#' &&
            !has_a_number(self->rows[index], shape->separator) &&
            heads_keys(field_at(self->rows[index], shape->separator, shape->key)));
}

/* --header says that there is one: the first row, unless the comment above it is as wide. */
static void take_first_row(sample *self)
{
    const layout *shape = &self->parser.layout;
    size_t first = self->body;
    while (first < self->count && (*self->rows[first].data == '#' || is_title(self, first)))
        first++;
    if (first == self->count)
        return;
    text row = self->rows[first], above = uncomment(self->rows[first - !!first], shape->separator);
    if (first && *self->rows[first - 1].data == '#' && has_a_number(row, shape->separator) &&
        !has_a_number(above, shape->separator) && fits_over(shape, above, row))
        take_header(self, first - 1, above);
    else if (!has_a_number(row, shape->separator) && heads_numbers(self, first + 1))
        take_header(self, first + 1, self->rows[first + 1]);
    else
        take_header(self, first, row);
}

void header_find_by_shape(sample *self)
{
    const layout *shape = &self->parser.layout;
    header_choice choice = self->parser.options->header;
    for (size_t i = 0; i < self->count && *self->rows[i].data == '#'; i++) {
        if (is_fields_line(self->rows[i])) {
            take_header(self, i, uncomment(self->rows[i], shape->separator));
            return;
        }
    }
    if (choice == HEADER_ABSENT)
        return;
    if (shape->time_count)
        find_above_first_time(self);
    if (choice == HEADER_PRESENT && !self->header_line)
        take_first_row(self);
    if (shape->time_count)
        return;

    /* With no time, nothing proves that a row is no beat. */
    size_t first = self->body;
    while (first < self->count && !may_be_a_header(self, first) &&
           (*self->rows[first].data == '#' || is_title(self, first)))
        first++;
    if (choice == HEADER_UNKNOWN && may_be_a_header(self, first))
        ask(&self->question, self->lines[first],
            "%s may be a header or a beat; give --header or --no-header",
            quote(self->rows[first]).string);
}
