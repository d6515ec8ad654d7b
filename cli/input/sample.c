/* SPDX-License-Identifier: MIT */
#include "sample.h"

#include <stdarg.h>
#include <stdio.h>

#include "header.h"

void ask(question *open, size_t line, const char *format, ...)
{
    if (*open->words)
        return;
    open->line = line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(open->words, sizeof open->words, format, arguments);
    va_end(arguments);
}

void sample_take(sample *self, const input_options *options, line_syntax syntax, char separator,
                 rows from, size_t most)
{
    self->parser = (line_parser){options, .layout = {.syntax = syntax, .separator = separator}};
    self->count = self->body = self->header_line = 0;
    self->body_line = from.line;
    self->header = text_of("");
    self->header_guessed = false;
    *self->question.words = '\0';
    char splits_rows = row_separator(&self->parser.layout);
    for (size_t line = from.line, end = line + most; line < end; line = from.line) {
        text row;
        if (rows_next(&from, splits_rows, &row) > ROW_OPEN_QUOTE)
            break;
        text_skip(&row, BYTE_ORDER_MARK);
        self->rows[self->count] = row;
        self->lines[self->count] = line;
        self->count += !row_is_empty(row, separator);
    }
}

bool sample_reads(sample *self, size_t index, line_fields *found)
{
    return !is_remark(&self->parser.layout, self->rows[index]) &&
           fields_read(&self->parser, self->rows[index], found) < FAULT_TIME;
}
