/* SPDX-License-Identifier: MIT */
/* The first rows of the input under one syntax and separator, and what has been made of them. */
#ifndef CLI_INPUT_SAMPLE_H
#define CLI_INPUT_SAMPLE_H

#include "fields.h"
#include "report.h"
#include "rows.h"

constexpr size_t SAMPLE_LINES = 500;

/* Why the input cannot be read without a further option. */
typedef struct {
    size_t line;                                           /* 0: the input as a whole */
    char words[sizeof(name_list) + 3 * sizeof(quotation)]; /* empty if there is no question */
} question;

[[gnu::format(printf, 3, 4)]] void ask(question *open, size_t line, const char *format, ...);

typedef struct {
    line_parser parser;
    size_t count;
    text rows[SAMPLE_LINES]; /* none is empty */
    size_t lines[SAMPLE_LINES];
    size_t body;      /* the first row below the title and the header */
    size_t body_line; /* rows from this line on are read */
    text header;      /* less its comment mark; empty if there is none */
    size_t header_line;
    bool header_guessed; /* no name or option bears it out, so it may be a damaged beat */
    question question;
} sample;

/* Takes the rows that start within `most` lines. The layout gets no columns yet. */
void sample_take(sample *self, const input_options *options, line_syntax syntax, char separator,
                 rows from, size_t most);

/* Does the layout find a key and a time in row `index`, even if it doubts them? */
bool sample_reads(sample *self, size_t index, line_fields *found);

#endif
