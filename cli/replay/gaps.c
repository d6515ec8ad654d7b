/* SPDX-License-Identifier: MIT */
/* An outage is a gap over the timeout, or such a silence from a key's last beat to the end. */
#include "gaps.h"

#include <stdio.h>
#include <stdlib.h>

#include "calendar.h"
#include "duration.h"
#include "report.h"
#include "transition.h"

constexpr size_t BUCKETS = 64;
constexpr size_t BAR_WIDTH = 40;

/* Bucket i holds what is over bound i - 1, up to bound i. The spare bounds are UINT64_MAX. */
typedef struct {
    uint64_t bounds[BUCKETS];
    size_t gaps[BUCKETS];
    size_t silences[BUCKETS]; /* the gaps, and the silences at the end */
} histogram;

static size_t bucket_of(const histogram *counts, uint64_t length)
{
    size_t bucket = 0;
    for (size_t step = BUCKETS / 2; step; step /= 2)
        bucket += counts->bounds[bucket + step - 1] < length ? step : 0;
    return bucket;
}

static void set_bounds(histogram *counts, uint64_t timeout)
{
    static const struct {
        uint64_t unit;
        unsigned counts[10];
    } rounds[] = {
        {MICROSECOND, {1, 10, 100}},     {MILLISECOND, {1, 2, 5, 10, 20, 50, 100, 200, 500}},
        {SECOND, {1, 2, 5, 10, 20, 30}}, {MINUTE, {1, 2, 5, 10, 20, 30}},
        {HOUR, {1, 2, 3, 6, 12}},        {DAY, {1, 2, 7, 14, 30, 90, 365, 3650, 36500}}};
    size_t used = 0;
    for (size_t i = 0; i < sizeof rounds / sizeof *rounds; i++) {
        for (const unsigned *count = rounds[i].counts; *count; count++) {
            uint64_t bound = *count * rounds[i].unit;
            if (timeout < bound && timeout > (used ? counts->bounds[used - 1] : 0))
                counts->bounds[used++] = timeout;
            counts->bounds[used++] = bound;
        }
    }
    while (used < BUCKETS)
        counts->bounds[used++] = UINT64_MAX;
}

static bool count_gaps(const history *past, histogram *counts)
{
    size_t keys = history_keys(past);
    int64_t *last = calloc(keys + 1, sizeof *last);
    if (!last)
        return false;
    for (size_t i = 0; i < keys; i++)
        last[i] = NO_BEAT;
    for (size_t i = 0; i < past->count; i++) {
        beat next = past->beats[i];
        if (last[next.key] != NO_BEAT && last[next.key] != next.time)
            counts->gaps[bucket_of(counts, (uint64_t)next.time - (uint64_t)last[next.key])]++;
        last[next.key] = next.time;
    }
    memcpy(counts->silences, counts->gaps, sizeof counts->gaps);
    for (size_t i = 0; i < keys; i++) {
        uint64_t silence = (uint64_t)past->beats[past->count - 1].time - (uint64_t)last[i];
        counts->silences[bucket_of(counts, silence)] += silence > 0 && last[i] != NO_BEAT;
    }
    free(last);
    return true;
}

static void print_row(uint64_t bound, size_t gaps, size_t outages, size_t most, bool json)
{
    static const char bar[BAR_WIDTH + 1] = "########################################";
    duration_text timeout = duration_format(bound);
    if (json) {
        printf("{\"timeout\":\"%s\",\"gaps\":%zu,\"outages\":%zu}\n", timeout.string, gaps,
               outages);
        return;
    }
    int width = gaps ? (int)((gaps * BAR_WIDTH + most - 1) / most) : 0;
    printf("%9s %11zu %11zu%s%.*s\n", timeout.string, outages, gaps, width ? "  " : "", width, bar);
}

int print_gaps(const history *past, uint64_t timeout, bool json)
{
    histogram counts = {};
    set_bounds(&counts, timeout);
    if (!count_gaps(past, &counts))
        return history_refuse(past, LAPSE_ENOMEM);

    size_t first = BUCKETS, last = 0, most = 0, outages = 0;
    for (size_t i = 0; i < BUCKETS; i++) {
        bool given = counts.bounds[i] == timeout;
        first = first == BUCKETS && (counts.gaps[i] || given) ? i : first;
        last = counts.silences[i] || given ? i : last;
        most = counts.gaps[i] > most ? counts.gaps[i] : most;
        outages += counts.silences[i];
    }
    if (!json)
        printf("%9s %11s %11s\n", "timeout", "outages", "gaps");
    for (size_t i = 0; i <= last && counts.bounds[i] != UINT64_MAX; i++) {
        outages -= counts.silences[i];
        if (i >= first)
            print_row(counts.bounds[i], counts.gaps[i], outages, most, json);
    }
    return finish_output();
}
