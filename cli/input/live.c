/* SPDX-License-Identifier: MIT */
#include "live.h"

#include <inttypes.h>

#include "header.h"

constexpr size_t SETTLING_BEATS = 2;
constexpr int SETTLING_BEATS_MAX = 5;
/* So many lines of one width are no title: the header is missing. */
constexpr size_t ROWS_OF_A_TABLE = 3;

int live_open(live_reader *self, const input_options *options)
{
    self->settled = self->has_layout = options->pattern;
    self->head_line = 1;
    return reader_open(&self->reader, options);
}

static bool refuse(const question *open)
{
    if (open->line)
        report("line %zu: %s", open->line, open->words);
    else
        report("%s", open->words);
    return false;
}

/* Adds as many whole lines as the head has room for. Returns whether it is full. */
static bool extend_head(live_reader *self, text lines)
{
    for (const char *at = lines.data, *end = text_end(lines); at < end;) {
        const char *stop = next_byte(at, end, '\n');
        size_t size = (size_t)(stop - at) <= LIVE_LINE_MAX ? (size_t)(stop - at) : 0;
        if (self->head_lines == SAMPLE_LINES || size >= sizeof self->head - self->head_size)
            return true;
        char *copy = memcpy(self->head + self->head_size, at, size);
        /* Here a line ends only at LF. */
        for (char *carriage; (carriage = memchr(copy, '\r', size));)
            *carriage = ' ';
        copy[size] = '\n';
        self->head_size += size + 1;
        self->head_lines++;
        at = stop + (stop < end);
    }
    return false;
}

static bool has_rows_of_a_table(const sample *lines)
{
    for (const char *separator = SEPARATORS; *separator; separator++) {
        size_t run = 0, width = 0;
        for (size_t i = 0; i < lines->count && run < ROWS_OF_A_TABLE; i++) {
            text row = lines->rows[i];
            size_t count = *row.data == '#' ? 0 : count_fields(row, *separator);
            run = count > 1 && count == width ? run + 1 : count > 1;
            width = count;
        }
        if (run == ROWS_OF_A_TABLE)
            return true;
    }
    return false;
}

static bool reads_line(sample *self, size_t line)
{
    line_fields found;
    for (size_t i = self->body; i < self->count; i++)
        if (self->lines[i] == line)
            return sample_reads(self, i, &found);
    return false;
}

/* Beats that were passed on must be beats of the same keys under the new layout. */
static void check_earlier_beats(live_reader *self, sample *next)
{
    sample *before = &self->chosen;
    line_fields found;
    for (size_t i = before->body; self->beats && i < before->count; i++)
        if (sample_reads(before, i, &found) && !reads_line(next, before->lines[i]))
            ask(&next->question, before->lines[i],
                "%s was taken for a beat, but is unlike the lines after it; give --header, "
                "--no-header or --pattern",
                quote(before->rows[i]).string);
    first_disagreement(before, next, self->lines + 1, &next->question);
    json_line_free(&before->parser.json);
    json_line_free(&next->parser.json);
}

/* Two beats that are alike, and unlike a title or a header; or else a few more. */
static bool is_settled_by(sample *chosen)
{
    const layout *shape = &chosen->parser.layout;
    size_t beats = count_beats(chosen), alike = 0;
    for (size_t i = chosen->body; i < chosen->count; i++)
        alike += has_a_number(chosen->rows[i], shape->separator) &&
                 count_fields(chosen->rows[i], shape->separator) == shape->width;
    bool plain = shape->time_count || shape->syntax != SYNTAX_COLUMNS || chosen->header.size ||
                 (shape->width > 1 && alike >= SETTLING_BEATS);
    return beats >= (plain ? SETTLING_BEATS : SETTLING_BEATS_MAX);
}

static rows head_rows(const live_reader *self)
{
    return rows_in((text){self->head, self->head_size}, self->head_line, true);
}

static void restart_head(live_reader *self, size_t line)
{
    self->head_size = self->head_lines = 0;
    self->head_line = line;
}

static void follow_header(live_reader *self, text lines)
{
    self->following = !extend_head(self, lines) && self->head_lines <= SETTLING_BEATS;
    reader_follow_header(&self->reader, head_rows(self));
}

static size_t count_lines(text lines)
{
    size_t count = 0;
    for (const char *at = lines.data; at < text_end(lines); at++, count++)
        at = next_byte(at, text_end(lines) - 1, '\n');
    return count;
}

bool live_look_ahead(live_reader *self, text lines)
{
    if (self->following && lines.size)
        follow_header(self, lines);
    if (self->settled || !lines.size)
        return true;
    const input_options *options = self->reader.parser.options;
    bool full = extend_head(self, lines);
    sample next;
    detection result = detect_layout(options, head_rows(self), SAMPLE_LINES, &next);
    if (result == NOT_DETECTED) {
        self->chosen.question = next.question;
        return full || has_rows_of_a_table(&next) ? refuse(&next.question) : true;
    }
    if (self->beats)
        check_earlier_beats(self, &next);
    if (*next.question.words)
        return refuse(&next.question);

    self->chosen = next;
    self->has_layout = next.header.size || next.parser.layout.syntax != SYNTAX_COLUMNS ||
                       count_beats(&self->chosen);
    reader_adopt(&self->reader, &self->chosen);
    if (full && self->has_layout && self->chosen.count > self->chosen.body &&
        !count_beats(&self->chosen)) {
        report("no line of the first %zu has the key; give another --key, or --pattern",
               self->head_lines);
        return false;
    }
    self->settled = self->has_layout && (full || is_settled_by(&self->chosen));
    if (self->settled && next.header_guessed)
        report("line %zu: took %s for the header", next.header_line, quote(next.header).string);
    if (full && !self->settled) /* no line has had the column yet */
        restart_head(self, (size_t)self->lines + count_lines(lines) + 1);
    return true;
}

static line_kind bad(live_reader *self, const char *words)
{
    self->bad_lines++;
    *self->reader.problem.words = '\0';
    ask(&self->reader.problem, 0, "%s", words);
    return LINE_BAD;
}

/* `replay` would join the next lines to such a field. Here the key could only be wrong. */
static bool has_open_quote(const live_reader *self, text line, const line_fields *beat)
{
    if (*beat->key.raw.data != '"' || beat->key.escape)
        return false;
    rows one = rows_in(line, 1, true);
    return rows_next(&one, row_separator(&self->reader.parser.layout), &line) == ROW_OPEN_QUOTE;
}

line_kind live_read(live_reader *self, text line, text ahead, line_fields *beat)
{
    reader *lines = &self->reader;
    text_skip(&line, BYTE_ORDER_MARK);
    if (++self->lines < lines->body_line || !line.size)
        return LINE_NOTHING;
    if (!self->has_layout) {
        if (row_is_empty(line, BLANKS) || is_remark(&(layout){}, line) ||
            (*line.data == '#' && !lines->parser.options->key.number))
            return LINE_NOTHING;

        if (*line.data == '#')
            return bad(self, COMMENT_OR_BEAT);
        if (!lines->parser.options->key.number)
            return bad(self, "no header has named the key yet");
    }
    line_kind kind = reader_read(lines, line, beat);
    if (kind == LINE_HEADER) {
        self->settled = true;
        restart_head(self, (size_t)self->lines);
        follow_header(self, ahead);
        return LINE_NOTHING;
    }
    if (kind == LINE_BEAT && has_open_quote(self, line, beat))
        return bad(self, "a quote is not closed at the end of a field");
    self->beats += kind == LINE_BEAT;
    self->bad_lines += kind == LINE_BAD;
    return kind;
}

int live_finish(live_reader *self)
{
    const reader *lines = &self->reader;
    if (lines->unmatched && !lines->matched)
        return report_failure("--pattern matches none of the %" PRIu64 " lines", lines->unmatched);
    if (self->beats || !self->bad_lines)
        return STATUS_DONE;
    if (self->has_layout)
        return report_failure("every line was bad");
    if (*self->chosen.question.words)
        return report_failure("%s", self->chosen.question.words);
    return report_failure("no line has a key in column %zu; give another --key, --separator or "
                          "--pattern",
                          lines->parser.options->key.number);
}
