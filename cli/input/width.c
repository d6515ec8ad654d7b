/* SPDX-License-Identifier: MIT */
#include "width.h"

#include "header.h"

/* The first column that a stray separator could have moved: a time vouches for those before it. */
static size_t first_unvouched(const layout *shape)
{
    return shape->time_count ? time_column(shape) + shape->time_tail + 1 : 0;
}

/* What the fields of a row say about the separators that are part of a value. */
typedef struct {
    size_t count;
    size_t inner_to_key; /* such separators, up to the one that ends the key */
    size_t inner_after;
    bool filled_after; /* some field after the key is not empty */
} survey;

static int bracket_balance(text value)
{
    int balance = 0;
    for (size_t i = 0; i < value.size; i++)
        balance += (value.data[i] == '{' || value.data[i] == '[') -
                   (value.data[i] == '}' || value.data[i] == ']');
    return balance;
}

/* A separator is inner if it stands in brackets, or has a blank after it where others have none. */
static survey survey_row(const layout *shape, text row)
{
    survey found = {};
    size_t spaced_to_key = 0, spaced_after = 0;
    int depth = 0;
    splitter fields = split(row, shape->separator);
    field next;
    for (; fields.at; found.count++) {
        bool spaced = found.count && fields.at < fields.end && *fields.at == ' ';
        bool to_key = found.count <= shape->key + 1;
        if (!split_next(&fields, &next))
            break;
        if (depth > 0)
            ++*(to_key ? &found.inner_to_key : &found.inner_after);
        else if (spaced && next.raw.size)
            ++*(to_key ? &spaced_to_key : &spaced_after);
        found.filled_after |= found.count > shape->key && next.raw.size;
        depth += next.escape ? 0 : bracket_balance(next.raw);
    }
    /* Where every separator has a blank after it, that tells nothing. */
    if (found.count <= 2 || spaced_to_key + spaced_after + 1 < found.count || !shape->key) {
        found.inner_to_key += spaced_to_key;
        found.inner_after += spaced_after;
    }
    return found;
}

/* Would one of the `surplus` fields after the time make as good a time? */
static bool time_has_a_rival(const line_parser *parser, text row, const line_fields *found,
                             size_t surplus)
{
    splitter fields = {found->after_time, text_end(row), parser->layout.separator};
    time_reading other;
    for (field next; surplus-- && split_next(&fields, &next);)
        if (!time_read(&parser->options->format, next.raw, &other) &&
            !((other.traits ^ found->time.traits) & (IS_NUMBER | HAS_CLOCK)))
            return true;
    return false;
}

bool is_too_wide(const line_parser *parser, text row, const line_fields *found)
{
    const layout *shape = &parser->layout;
    if (shape->separator == BLANKS)
        return count_fields(row, BLANKS) > shape->width;
    survey seen = survey_row(shape, row);
    size_t surplus = seen.count - shape->width;
    if (shape->time_count && time_column(shape) && time_has_a_rival(parser, row, found, surplus))
        return true;
    if (shape->key < first_unvouched(shape) || (!seen.filled_after && seen.count > shape->key + 1))
        return false;
    return seen.inner_to_key || (!shape->any_width && seen.inner_after < surplus);
}

/* The commonest of `widths`, and the least of those that are equally common. */
static size_t commonest(const size_t *widths, size_t count)
{
    size_t best = 0, most = 0;
    for (size_t i = 0; i < count && most * 2 <= count; i++) {
        size_t votes = 0;
        for (size_t j = 0; j < count; j++)
            votes += widths[j] == widths[i];
        if (votes > most || (votes == most && widths[i] < best))
            best = widths[i], most = votes;
    }
    return best;
}

/* Among blanks, only a header can say that the last column is no sentence. */
static void fit_words(sample *self, const size_t *widths, size_t count, text first)
{
    layout *shape = &self->parser.layout;
    size_t headings = count_fields(self->header, BLANKS), words = count_fields(first, BLANKS);
    shape->width = count ? commonest(widths, count) : headings;
    text last_heading = field_at(self->header, BLANKS, headings - 1);
    bool key_is_last = headings && (self->parser.options->key.number
                                        ? shape->key + 1 == shape->width
                                        : text_equal(last_heading, key_heading(self)));
    if (key_is_last)
        shape->width = shape->key + 1;
    bool ends_in_a_number =
        words <= headings + shape->time_tail && is_number(field_at(first, BLANKS, words - 1));
    shape->any_width = !key_is_last && !(headings && ends_in_a_number);
    if (shape->width < headings && !self->parser.options->key.number &&
        shape->key > first_unvouched(shape))
        ask(&self->question, self->header_line,
            "the header has more words than the rows, so a heading may be several; give --key as "
            "a number");
}

static bool is_a_word(text value)
{
    return value.size && !is_number(value) && !text_has(value, '=') && !bracket_balance(value);
}

/* Does a row of the usual width have `value` after its key, or a number as `value` is? */
static bool usually_follows_key(const sample *self, text value)
{
    const layout *shape = &self->parser.layout;
    for (size_t i = self->body; i < self->count; i++) {
        text next = field_at(self->rows[i], shape->separator, shape->key + 1);
        if ((text_equal(next, value) || (is_number(next) && is_number(value))) &&
            count_fields(self->rows[i], shape->separator) == shape->width)
            return true;
    }
    return false;
}

/*
 * Is the field after the key of some wide row unlike that of the usual rows, as in "Doe,Jo" or
 * "Hall,2"? The next field must then be like theirs; or, under a header, this one must be a word.
 */
static bool may_cut_a_key(const sample *self)
{
    const layout *shape = &self->parser.layout;
    for (size_t i = self->body; i < self->count; i++) {
        text row = self->rows[i], next = field_at(row, shape->separator, shape->key + 1);
        if (*row.data == '#' || count_fields(row, shape->separator) <= shape->width ||
            !(is_a_word(next) || is_number(next)) || usually_follows_key(self, next))
            continue;
        if ((self->header.size && is_a_word(next)) ||
            (shape->width > shape->key + 1 &&
             usually_follows_key(self, field_at(row, shape->separator, shape->key + 2))))
            return true;
    }
    return false;
}

static void fit_table(sample *self, size_t *widths, const survey *surveys, size_t count,
                      bool all_end_empty)
{
    layout *shape = &self->parser.layout;
    size_t least = SIZE_MAX, wider = 0;
    for (size_t i = 0; i < count; i++)
        least = widths[i] < least ? widths[i] : least;
    /* However many rows have a name such as "Doe, Jo", they are not the usual ones. */
    for (size_t i = 0; i < count; i++)
        widths[i] = surveys[i].inner_to_key + surveys[i].inner_after ? least : widths[i];
    size_t headings = self->header.size ? count_fields(self->header, shape->separator) : 0;
    if (!headings)
        shape->width = commonest(widths, count);
    else
        shape->width = all_end_empty && count && least > headings ? least : headings;

    /* A key that cannot have moved is trusted not to be cut where rows differ as a habit. */
    for (size_t i = 0; i < count; i++)
        wider += surveys[i].count != (headings ? shape->width : least);
    bool steady = wider ? wider == 1 || wider * 4 <= count : count >= 3 || headings;
    shape->any_width = shape->key <= first_unvouched(shape) && (!steady || shape->width == 1) &&
                       shape->key + 1 != headings && !may_cut_a_key(self);
}

void width_fit(sample *self)
{
    const layout *shape = &self->parser.layout;
    size_t widths[SAMPLE_LINES], count = 0;
    survey surveys[SAMPLE_LINES];
    text first = text_of(""), name;
    bool all_end_empty = true, words = shape->separator == BLANKS;
    size_t plain = 0; /* rows with nothing like a zone after the time come first, and decide */
    for (size_t i = self->body; i < self->count; i++) {
        text row = self->rows[i];
        line_fields found;
        if (!sample_reads(self, i, &found) || (!shape->time_count && *row.data == '#'))
            continue;
        first = count ? first : row;
        surveys[count] = survey_row(shape, row);
        widths[count] = surveys[count].count;
        all_end_empty &= !field_at(row, shape->separator, widths[count] - 1).size;
        if (words &&
            (!shape->time_count ||
             !time_part_of(found.time.traits, field_after_time(shape, row, &found, &name))))
            widths[plain++] = widths[count];
        count++;
    }
    if (words)
        fit_words(self, widths, plain ? plain : count, first);
    else
        fit_table(self, widths, surveys, count, all_end_empty);
}
