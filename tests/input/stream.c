/* SPDX-License-Identifier: MIT */
#include "stream.h"

#include <stdio.h>
#include <stdlib.h>

static const char *line_after(const char *at, const char *end)
{
    return next_byte(at, end - 1, '\n') + 1;
}

static void read_lines(live_reader *lines, const char *at, const char *end, FILE *out)
{
    for (; at < end; at = line_after(at, end)) {
        text line = text_between(at, next_byte(at, end, '\n'));
        line.size -= line.size && text_end(line)[-1] == '\r';
        line_fields beat;
        line_kind kind = live_read(lines, line, text_between(at, end), &beat);
        text key = kind == LINE_BEAT ? beat.key.raw : text_of(kind == LINE_NOTHING ? "-" : "!");
        if (!key.size || key.size > LAPSE_MAX_KEY_SIZE)
            abort();
        fwrite(key.data, 1, key.size, out);
        fputc('\n', out);
    }
}

char *stream_keys(const input_options *options, text input, size_t lines_at_once)
{
    char *keys;
    size_t size;
    FILE *out = open_memstream(&keys, &size), *loud = stderr;
    stderr = fopen("/dev/null", "w");
    live_reader *lines = calloc(1, sizeof *lines);
    bool going = live_open(lines, options) == 0;
    for (const char *at = input.data, *stop = at; going && at < text_end(input); at = stop) {
        for (size_t i = 0; i < lines_at_once && stop < text_end(input); i++)
            stop = line_after(stop, text_end(input));
        if ((going = live_look_ahead(lines, text_between(at, stop))))
            read_lines(lines, at, stop, out);
    }
    if (!going || live_finish(lines))
        fputs("?\n", out);
    reader_close(&lines->reader);
    free(lines);
    fclose(stderr);
    stderr = loud;
    fclose(out);
    return keys;
}
