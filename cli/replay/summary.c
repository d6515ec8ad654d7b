/* SPDX-License-Identifier: MIT */
/* An outage runs from a beat plus the timeout to the key's next beat, or to the end of the log. */
#include "summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "calendar.h"
#include "duration.h"
#include "escape.h"
#include "report.h"

constexpr size_t CELLS = 40; /* of a timeline */

/* Times are counted from the log's first beat. */
typedef struct {
    uint64_t first, last; /* beats */
    uint64_t timeout;     /* 0 until its first beat */
    uint64_t outages, down, longest;
    uint64_t touched, covered; /* a bit for each cell that an outage reaches, and that it fills */
    text key;
} record;

typedef struct {
    uint64_t span, cell;
} scale;

static uint64_t cells_below(uint64_t cell)
{
    return (UINT64_C(1) << cell) - 1;
}

static void end_silence(record *key, uint64_t time, const scale *log)
{
    if (time - key->last <= key->timeout)
        return;
    uint64_t start = key->last + key->timeout, length = time - start;
    key->outages++;
    key->down += length;
    key->longest = length > key->longest ? length : key->longest;
    uint64_t whole_end = time == log->span ? CELLS : time / log->cell;
    key->touched |= cells_below((time - 1) / log->cell + 1) & ~cells_below(start / log->cell);
    key->covered |= cells_below(whole_end) & ~cells_below((start - 1) / log->cell + 1);
}

static int worst_first(const void *left, const void *right)
{
    const record *a = left, *b = right;
    return a->down != b->down ? (a->down < b->down ? 1 : -1) : text_order(a->key, b->key);
}

/* Moves the keys that had an outage to the front, and returns how many they are. */
static size_t tally(const history *past, const scale *log, record *keys, outage_totals *totals)
{
    for (const beat *next = past->beats; next < past->beats + past->count; next++) {
        record *key = &keys[next->key];
        uint64_t time = (uint64_t)next->time - (uint64_t)past->beats[0].time;
        lapse_silence silence;
        if (key->timeout)
            end_silence(key, time, log);
        else if (lapse_monitor_get_silence(past->monitor, next->key, &silence))
            *key = (record){.first = time, .timeout = silence.timeout};
        key->last = time;
    }
    size_t count = 0;
    for (size_t id = 0; id < history_keys(past); id++) {
        record key = keys[id];
        totals->ups += key.outages;
        if (key.timeout)
            end_silence(&key, log->span, log);
        totals->downs += key.outages;
        lapse_key_info info;
        if (key.outages && lapse_monitor_get(past->monitor, (lapse_key_id)id, &info)) {
            key.key = (text){info.key, info.size};
            keys[count++] = key;
        }
    }
    return count;
}

static void draw(const record *key, const scale *log, char *timeline)
{
    for (size_t cell = 0; cell < CELLS; cell++)
        timeline[cell] = (char)(cell < key->first / log->cell ? ' '
                                : key->covered >> cell & 1    ? '#'
                                : key->touched >> cell & 1    ? '+'
                                                              : '.');
    timeline[CELLS] = '\0';
}

/* Of the time since its first beat. It rounds down, so that no key with an outage shows 100. */
static double percent_up(const record *key, const scale *log)
{
    uint64_t known = log->span - key->first;
    long hundredths = (long)((long double)(known - key->down) * 10000 / (long double)known);
    return (double)(hundredths < 9999 ? hundredths : 9999) / 100;
}

/* A table is for the eye: from a minute up, it shows whole seconds. */
static duration_text shown(uint64_t duration)
{
    uint64_t unit = duration >= MINUTE ? SECOND : duration >= SECOND ? MILLISECOND : 1;
    return duration_format(duration - duration % unit);
}

static void print_record(const record *key, const scale *log, bool json)
{
    char timeline[CELLS + 1], name[ESCAPED_MAX * LAPSE_MAX_KEY_SIZE + 1];
    draw(key, log, timeline);
    *(json ? put_json_key : put_key)(name, key->key) = '\0';
    if (json)
        printf("{\"key\":\"%s\",\"outages\":%" PRIu64 ",\"down\":\"%s\",\"longest\":\"%s\","
               "\"percent_up\":%.2f,\"timeline\":\"%s\"}\n",
               name, key->outages, duration_format(key->down).string,
               duration_format(key->longest).string, percent_up(key, log), timeline);
    else
        printf("%7" PRIu64 " %12s %12s %6.2f%%  |%s|  %s\n", key->outages, shown(key->down).string,
               shown(key->longest).string, percent_up(key, log), timeline, name);
}

int print_summary(const history *past, bool json, outage_totals *totals)
{
    if (!past->count)
        return STATUS_DONE;
    record *keys = calloc(history_keys(past), sizeof *keys);
    if (!keys)
        return history_refuse(past, LAPSE_ENOMEM);
    int64_t start = past->beats[0].time, end = past->beats[past->count - 1].time;
    scale log = {(uint64_t)end - (uint64_t)start, 0};
    log.cell = log.span ? (log.span - 1) / CELLS + 1 : 1;
    size_t count = tally(past, &log, keys, totals);
    qsort(keys, count, sizeof *keys, worst_first);
    if (count && !json)
        printf("%7s %12s %12s %7s  %.19sZ  %.19sZ  %s\n", "outages", "down", "longest", "up",
               TIME_TEXT(start), TIME_TEXT(end), "key");
    for (size_t i = 0; i < count; i++)
        print_record(&keys[i], &log, json);
    free(keys);
    return finish_output();
}
