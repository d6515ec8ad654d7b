/* SPDX-License-Identifier: MIT */
/* A row is a function of its place in time, so the rows can be written in any order. */
#include "log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "measure.h"
#include "support/random.h"

constexpr time_t START = 1'593'475'217;
constexpr uint64_t PERIOD_MS = 5000;

static size_t key_of(const log_shape *shape, uint64_t row)
{
    return (size_t)random_below(&row, shape->keys);
}

/* Since START. ISO times have milliseconds, and the others whole seconds. */
static uint64_t milliseconds_of(const log_shape *shape, uint64_t row)
{
    uint64_t time = row * PERIOD_MS / shape->keys;
    return shape->format == LOG_ISO ? time : time - time % 1000;
}

static void write_row(const log_shape *shape, size_t row, FILE *out)
{
    size_t key = key_of(shape, row);
    uint64_t since = milliseconds_of(shape, row);
    time_t time = START + (time_t)(since / 1000);
    if (shape->format == LOG_EPOCH) {
        fprintf(out, "%jd,device-%09zu\n", (intmax_t)time, key);
        return;
    }
    char date[32];
    struct tm parts;
    strftime(date, sizeof date, shape->format == LOG_ACCESS ? "%d/%b/%Y:%T" : "%Y-%m-%dT%T",
             gmtime_r(&time, &parts));
    if (shape->format == LOG_ISO)
        fprintf(out, "%s.%03uZ,device-%09zu\n", date, (unsigned)(since % 1000), key);
    else if (shape->format == LOG_LOCAL)
        fprintf(out, "%s,device-%09zu\n", date, key);
    else if (shape->format == LOG_PAIRS)
        fprintf(out, "time=%sZ level=info key=device-%09zu\n", date, key);
    else if (shape->format == LOG_QUOTED)
        fprintf(out, "\"%s\",\"device-%09zu\",\"3.3\",\"Bay 4, north\"\r\n", date, key);
    else if (shape->format == LOG_ACCESS)
        fprintf(out, "device-%09zu - - [%s +0000] \"GET /beat HTTP/1.1\" 204 0\n", key, date);
    else
        fprintf(out, "{\"time\":\"%sZ\",\"key\":\"device-%09zu\",\"volts\":3.3}\n", date, key);
}

void log_write(const log_shape *shape, const char *path)
{
    uint32_t *order = nullptr;
    if (shape->order == LOG_SHUFFLED) {
        order = measure_alloc(shape->rows, sizeof *order);
        random_order(&(uint64_t){1}, order, shape->rows);
    }
    FILE *out = fopen(path, "w");
    if (!out)
        measure_fail("cannot create %s", path);
    for (size_t i = 0; i < shape->rows; i++)
        write_row(shape,
                  order                          ? order[i]
                  : shape->order == LOG_REVERSED ? shape->rows - 1 - i
                                                 : i,
                  out);
    if (ferror(out) || fclose(out) != 0)
        measure_fail("cannot write %s", path);
    free(order);
}

size_t log_transitions(const log_shape *shape)
{
    /* 0: the key has not beaten. */
    uint64_t *deadlines = measure_alloc(shape->keys, sizeof *deadlines), time = 0;
    size_t count = 0;
    for (size_t row = 0; row < shape->rows; row++) {
        uint64_t *deadline = &deadlines[key_of(shape, row)];
        time = milliseconds_of(shape, row);
        count += *deadline && *deadline < time ? 2 : 0;
        *deadline = time + (uint64_t)shape->timeout * 1000;
    }
    for (size_t key = 0; key < shape->keys; key++)
        count += deadlines[key] && deadlines[key] < time;
    free(deadlines);
    return count;
}
