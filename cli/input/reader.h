/* SPDX-License-Identifier: MIT */
/*
 * The one reader of both commands: it turns a line into a key and a time.
 *
 * The rule: a guess is proven or refused. Where two readings give different keys or times, and
 * nothing in the input rules one out, the reader names the option that settles it. No part of a
 * field is dropped, nor a neighbouring field that belongs to the time.
 *
 *     detect.c   tries each reading on a sample of the first rows, with the help of header.c,
 *                time_columns.c, width.c and stray_parts.c, and gives a layout
 *     fields.c   applies the layout to a line, through split.c, json_line.c or pattern.c
 *     times.c    reads a time's text, with dates.c, date_pattern.c and zones.c
 *     reader.c   says what a line with no beat is: a comment, a header, or bad, and why
 *     live.c     does the same for a stream, whose sample grows as its lines arrive
 */
#ifndef CLI_INPUT_READER_H
#define CLI_INPUT_READER_H

#include <lapse/monitor.h>

#include "detect.h"

constexpr size_t HEADING_MAX = 256;

constexpr char COMMENT_OR_BEAT[] = "it may be a comment or a beat; --no-header takes it for a beat";

typedef struct {
    line_parser parser;
    size_t body_line; /* lines above it are the title and the header */
    struct {
        char row[1024], key[HEADING_MAX], time[HEADING_MAX]; /* their starts; or empty */
        bool is_fields_line;
    } header;
    uint64_t matched, unmatched;      /* lines, by --pattern */
    question problem;                 /* of the last line that was bad */
    question lost;                    /* why the layout is SYNTAX_NONE */
    char key[2 * LAPSE_MAX_KEY_SIZE]; /* every byte of one may be escaped */
} reader;

typedef enum : uint8_t {
    LINE_BEAT,
    LINE_NOTHING, /* empty, a comment, the header again, or not matched by --pattern */
    LINE_HEADER,  /* another header: call reader_follow_header */
    LINE_BAD,     /* `problem` says why */
    LINE_RUNAWAY  /* likewise: --pattern gave up on it */
} line_kind;

/* `options` must outlast the reader. Reports a failure, and returns an exit status. */
int reader_open(reader *self, const input_options *options);

/* Reads by the layout that `chosen` has, from now on. */
void reader_adopt(reader *self, const sample *chosen);

/* `head` starts at a LINE_HEADER. If its columns cannot be read, the lines below it are bad. */
void reader_follow_header(reader *self, rows head);

/* The slow half of reader_read. */
line_kind reader_explain(reader *self, text line, line_fault fault, line_fields *beat);

/* Takes a line from `body_line` on. The beat lasts until the next call; its key is `key.raw`. */
static inline line_kind reader_read(reader *self, text line, line_fields *beat)
{
    line_fault fault = fields_read(&self->parser, line, beat);
    const layout *shape = &self->parser.layout;
    if (fault || beat->key.escape || beat->key.raw.size - 1 >= LAPSE_MAX_KEY_SIZE ||
        *line.data == '#' || *line.data == *BYTE_ORDER_MARK ||
        (!shape->time_count && *self->header.key) || shape->syntax == SYNTAX_PATTERN)
        return reader_explain(self, line, fault, beat);
    return LINE_BEAT;
}

void reader_close(reader *self);

#endif
