/* SPDX-License-Identifier: MIT */
/* Each reader writes down what it found, and the transcripts are compared. */
#include "csv_oracle.h"

#include <stdio.h>
#include <stdlib.h>

#include <csv.h>

#include "input/rows.h"

typedef struct {
    char *data;
    size_t size;
    size_t line_sum; /* of the lines on which rows ended */
} transcript;

static void note_field(void *data, size_t size, void *out)
{
    fprintf(out, "%zu:", size);
    if (size)
        fwrite(data, 1, size, out);
}

static void note_row_end(int, void *out)
{
    fputc('\n', out);
}

static void note_row(text row, char separator, FILE *out)
{
    if (skip_padding(row.data, text_end(row), separator) == text_end(row))
        return;
    char *room = malloc(row.size);
    field next;
    for (splitter fields = split(row, separator); split_next(&fields, &next);) {
        text value = field_text(next, room);
        note_field((void *)value.data, value.size, out);
    }
    note_row_end(0, out);
    free(room);
}

static transcript read_ours(text input, char separator, size_t step)
{
    transcript result = {};
    FILE *out = open_memstream(&result.data, &result.size);
    rows from = {.at = input.data, .line = 1};
    for (size_t arrived = 0; !from.last;) {
        arrived = input.size - arrived < step ? input.size : arrived + step;
        from =
            rows_in(text_between(from.at, input.data + arrived), from.line, arrived == input.size);
        text row;
        for (row_result kind; (kind = rows_next(&from, separator, &row)) <= ROW_OPEN_QUOTE;) {
            fputs(kind == ROW_OPEN_QUOTE ? "open quote" : "", out);
            note_row(row, separator, out);
            result.line_sum += from.line;
        }
    }
    fclose(out);
    return result;
}

static bool read_theirs(text input, char separator, transcript *result)
{
    FILE *out = open_memstream(&result->data, &result->size);
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_parse(&parser, input.data, input.size, note_field, note_row_end, out);
    bool accepted = !csv_error(&parser) && csv_fini(&parser, note_field, note_row_end, out) == 0;
    csv_free(&parser);
    fclose(out);
    return accepted;
}

static bool same(transcript left, transcript right)
{
    return text_equal((text){left.data, left.size}, (text){right.data, right.size});
}

csv_verdict compare_with_libcsv(text input, char separator, size_t step)
{
    transcript whole = read_ours(input, separator, input.size + 1), theirs = {};
    transcript stepped = read_ours(input, separator, step);
    csv_verdict verdict = CSV_DIFFERENT;
    if (same(whole, stepped) && whole.line_sum == stepped.line_sum) {
        if (!read_theirs(input, separator, &theirs))
            verdict = CSV_MALFORMED;
        else if (same(whole, theirs))
            verdict = CSV_SAME;
    }
    free(whole.data);
    free(stepped.data);
    free(theirs.data);
    return verdict;
}
