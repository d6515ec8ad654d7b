/* SPDX-License-Identifier: MIT */
#include "sparse_gaps.h"

#include <stdlib.h>

#include "calendar.h"
#include "clock_changes.h"
#include "grow.h"
#include "input/zones.h"
#include "transition.h"

enum { FIRST_SUNDAY = 3 }; /* in days since 1970 */

typedef struct {
    struct zone_change {
        clock_change hour;
        const char *zone;
    } * all;
    size_t count, capacity;
} changes;

/* A local clock never shows a time in an hour that it skips. */
static bool is_disproved(const history *past, clock_change hour)
{
    size_t low = 0;
    for (size_t high = past->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (past->beats[middle].time < hour.start)
            low = middle + 1;
        else
            high = middle;
    }
    for (; !hour.repeats && low < past->count && past->beats[low].time < hour.end; low++)
        if (past->beats[low].marks & MARK_NO_ZONE)
            return true;
    return false;
}

/* Those within the log that its times may follow. They all fall on a Sunday. */
static int find_changes(const history *past, changes *found)
{
    int64_t first = units_since_1970(past->beats[0].time, DAY);
    int64_t last = units_since_1970(past->beats[past->count - 1].time, DAY);
    first += ((FIRST_SUNDAY - first) % 7 + 7) % 7;
    for (const char *const *zone = likely_zones; first <= last && *zone; zone++) {
        if (select_likely_zone(*zone))
            return STATUS_FAILED;
        for (int64_t day = first; day <= last; day += 7) {
            clock_change hour;
            if (!zone_change_on(day, &hour) || is_disproved(past, hour))
                continue;
            if (found->count == found->capacity) {
                struct zone_change *all = grow(found->all, &found->capacity, sizeof *all);
                if (!all)
                    return history_refuse(past, LAPSE_ENOMEM);
                found->all = all;
            }
            found->all[found->count++] = (struct zone_change){hour, *zone};
        }
    }
    return STATUS_DONE;
}

/* The change under which the gap from `from` to `to` gets the other verdict; or NULL. */
static const struct zone_change *decisive_change(const changes *found, int64_t from, int64_t to,
                                                 uint64_t timeout)
{
    uint64_t gap = (uint64_t)to - (uint64_t)from;
    if ((gap > timeout ? gap - timeout : timeout - gap) > (uint64_t)HOUR)
        return NULL;
    for (const struct zone_change *one = found->all; one < found->all + found->count; one++) {
        uint64_t length = (uint64_t)(one->hour.end - one->hour.start);
        if (from < one->hour.start && to >= one->hour.end &&
            (gap > timeout) != ((one->hour.repeats ? gap + length : gap - length) > timeout))
            return one;
    }
    return NULL;
}

typedef struct {
    int64_t last;
    uint64_t gap; /* before that */
} key_pace;

static int check_gaps(const history *past, const changes *found, const timeout_table *timeouts,
                      uint64_t timeout, key_pace *paces)
{
    for (size_t i = 0; i < history_keys(past); i++)
        paces[i] = (key_pace){NO_BEAT, 0};
    for (const beat *row = past->beats; row < past->beats + past->count; row++) {
        key_pace before = paces[row->key];
        if (!(row->marks & MARK_NO_ZONE) || row->time == before.last)
            continue;
        uint64_t gap = before.last == NO_BEAT ? 0 : (uint64_t)row->time - (uint64_t)before.last;
        paces[row->key] = (key_pace){row->time, gap};
        /* A key that keeps its pace across the change shows no sign of it. */
        if (gap < (uint64_t)HOUR || gap - (uint64_t)HOUR / 2 < before.gap)
            continue;
        lapse_key_info info;
        lapse_monitor_get(past->monitor, row->key, &info);
        text key = {info.key, info.size};
        uint64_t own = timeouts_match(timeouts, key);
        const struct zone_change *change =
            decisive_change(found, before.last, row->time, own ? own : timeout);
        if (change)
            return report_failure(
                "the times have no zone, and whether %s was down between %.16s and %.16s depends "
                "on a clock change, as in %s; give --zone, or --zone UTC if they are UTC",
                quote(key).string, TIME_TEXT(before.last), TIME_TEXT(row->time), change->zone);
    }
    return STATUS_DONE;
}

int check_sparse_gaps(const history *past, const timeout_table *timeouts, uint64_t timeout)
{
    changes found = {0};
    int status = past->count ? find_changes(past, &found) : STATUS_DONE;
    if (!status && found.count) {
        key_pace *paces = calloc(history_keys(past), sizeof *paces);
        status = paces ? check_gaps(past, &found, timeouts, timeout, paces)
                       : history_refuse(past, LAPSE_ENOMEM);
        free(paces);
    }
    free(found.all);
    return status;
}
