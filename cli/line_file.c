/* SPDX-License-Identifier: MIT */
#include "line_file.h"

#include <errno.h>

#include <lapse/monitor.h>

#include "report.h"

/* Reads up to a newline, or until `line` is full. Unlike fgets, it tells of a NUL. */
static size_t read_line(FILE *file, char *line, size_t room)
{
    size_t size = 0;
    for (int byte; size < room && (byte = getc_unlocked(file)) != EOF && byte != '\n';)
        line[size++] = (char)byte;
    return size;
}

static int take_line(line_file *self)
{
    char bytes[2 * LAPSE_MAX_KEY_SIZE];
    text line = {bytes, read_line(self->file, bytes, sizeof bytes)};
    bool cut = line.size == sizeof bytes;
    self->lines++;
    if (ferror(self->file))
        return report_failure("cannot read %s: %s", self->path, strerror(errno));
    text_skip(&line, BYTE_ORDER_MARK);
    line = text_trim(line);
    if (cut || line.size > LAPSE_MAX_KEY_SIZE)
        return report_failure("%s:%zu: the line is longer than the limit of %d bytes", self->path,
                              self->lines, LAPSE_MAX_KEY_SIZE);
    const char *problem = nullptr;
    if (text_has(line, '\0'))
        problem = "a NUL byte, as in UTF-16; save the file as UTF-8";
    else if (text_has(line, '\r'))
        problem = "a carriage return inside a line; lines must end in LF or CRLF";
    else if (line.size > 0)
        problem = self->take(self->context, line);
    self->taken += line.size > 0;
    return problem ? report_failure("%s:%zu: %s", self->path, self->lines, problem) : 0;
}

line_file_status line_file_read(line_file *self, size_t most)
{
    if (!self->file) {
        self->lines = self->taken = 0;
        if (!(self->file = fopen(self->path, "re"))) {
            report("cannot read %s: %s", self->path, strerror(errno));
            return LINES_FAILED;
        }
    }
    line_file_status status = LINES_LEFT;
    for (; status == LINES_LEFT && most > 0; most--)
        status = take_line(self) ? LINES_FAILED : feof(self->file) ? LINES_DONE : LINES_LEFT;
    if (status != LINES_LEFT)
        line_file_close(self);
    return status;
}

void line_file_close(line_file *self)
{
    if (self->file)
        fclose(self->file);
    self->file = nullptr;
}
