/* SPDX-License-Identifier: MIT */
#include "sparse_gaps.h"

#include <stdlib.h>

#include "calendar.h"
#include "clock_changes.h"
#include "grow.h"
#include "input/zones.h"
#include "transition.h"

typedef struct {
    struct zone_change {
        clock_change hour;
        const char *zone;
    } *all;
    size_t count, capacity;
    bool is_known;
} changes;

/* One with no zone. A local clock never shows a time in an hour that it skips. */
static bool has_a_beat_in(const history *past, clock_change hour)
{
    size_t low = 0;
    for (size_t high = past->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (past->beats[middle].time < hour.start)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < past->count && past->beats[low].time < hour.end; low++)
        if (past->beats[low].marks & MARK_NO_ZONE)
            return true;
    return false;
}

static int64_t last_time(const history *past)
{
    return past->beats[past->count - 1].time;
}

/* Clocks change on a Sunday. This is the first one of the log, or after it. */
static int64_t first_sunday(const history *past)
{
    int64_t day = units_since_1970(past->beats[0].time, DAY);
    return day + ((FIRST_SUNDAY - day) % 7 + 7) % 7;
}

/* Adds the zone's changes within the log, unless one of them shows that the log is not in it. */
static int add_changes(const history *past, const char *zone, changes *found)
{
    if (select_likely_zone(zone))
        return STATUS_FAILED;
    size_t before = found->count;
    clock_change hour;
    for (int64_t day = first_sunday(past); day <= units_since_1970(last_time(past), DAY);
         day += 7) {
        if (!zone_change_on(day, &hour))
            continue;
        if (!hour.repeats && has_a_beat_in(past, hour)) {
            found->count = before;
            break;
        }
        if (found->count == found->capacity) {
            struct zone_change *all = grow(found->all, &found->capacity, sizeof *all);
            if (!all)
                return history_refuse(past, LAPSE_ENOMEM);
            found->all = all;
        }
        found->all[found->count++] = (struct zone_change){hour, zone};
    }
    return STATUS_DONE;
}

static text key_of(const history *past, lapse_key_id id)
{
    lapse_key_info info;
    lapse_monitor_get(past->monitor, id, &info);
    return (text){info.key, info.size};
}

static uint64_t distance(uint64_t one, uint64_t other)
{
    return one > other ? one - other : other - one;
}

static uint64_t timeout_of(const history *past, lapse_key_id id)
{
    lapse_silence silence;
    lapse_monitor_get_silence(past->monitor, id, &silence);
    return silence.timeout;
}

typedef struct {
    int64_t last;
    uint64_t gap; /* before that; 0 if there was none */
} key_pace;

/*
 * The silence of a key from its last beat until `time`. One that keeps the key's pace is no sign of
 * a clock change. With no pace to go by, only an outage is doubted.
 */
static int check_silence(const history *past, changes *found, lapse_key_id id, key_pace pace,
                         int64_t time)
{
    uint64_t gap = (uint64_t)time - (uint64_t)pace.last;
    if (gap < (uint64_t)HOUR || distance(gap, pace.gap) < (uint64_t)HOUR / 2)
        return STATUS_DONE;
    uint64_t timeout = timeout_of(past, id);
    if (distance(gap, timeout) > (uint64_t)HOUR || (!pace.gap && gap <= timeout))
        return STATUS_DONE;
    for (const char *const *zone = likely_zones; !found->is_known && *zone; zone++)
        if (add_changes(past, *zone, found))
            return STATUS_FAILED;
    found->is_known = true;
    for (size_t i = 0; i < found->count; i++) {
        clock_change hour = found->all[i].hour;
        uint64_t length = (uint64_t)(hour.end - hour.start);
        if (pace.last < hour.start && time >= hour.end &&
            (gap > timeout) != ((hour.repeats ? gap + length : gap - length) > timeout))
            return report_failure(
                "the times have no zone, and whether %s was down between %.16s and %.16s depends "
                "on a clock change, as in %s; give --zone, or --zone UTC if they are UTC",
                quote(key_of(past, id)).string, TIME_TEXT(pace.last), TIME_TEXT(time),
                found->all[i].zone);
    }
    return STATUS_DONE;
}

static int check_silences(const history *past, changes *found, key_pace *paces)
{
    const size_t keys = history_keys(past);
    for (size_t id = 0; id < keys; id++)
        paces[id].last = NO_BEAT;
    for (const beat *row = past->beats; row < past->beats + past->count; row++) {
        key_pace *pace = &paces[row->key];
        if (!(row->marks & MARK_NO_ZONE) || row->time == pace->last)
            continue;
        if (pace->last != NO_BEAT) {
            if (check_silence(past, found, row->key, *pace, row->time))
                return STATUS_FAILED;
            pace->gap = (uint64_t)row->time - (uint64_t)pace->last;
        }
        pace->last = row->time;
    }
    for (lapse_key_id id = 0; id < keys; id++)
        if (paces[id].last != NO_BEAT &&
            check_silence(past, found, id, (key_pace){paces[id].last, 0}, last_time(past)))
            return STATUS_FAILED;
    return STATUS_DONE;
}

int check_sparse_gaps(const history *past)
{
    if (!past->count || first_sunday(past) > units_since_1970(last_time(past), DAY))
        return STATUS_DONE;
    changes found = {};
    key_pace *paces = calloc(history_keys(past), sizeof *paces);
    int status = paces ? check_silences(past, &found, paces) : history_refuse(past, LAPSE_ENOMEM);
    free(paces);
    free(found.all);
    return status;
}

/* Is the silence between two times within the key's timeout, even if it is an hour longer? */
static bool has_an_hour_to_spare(const history *past, lapse_key_id id, int64_t from, int64_t to)
{
    uint64_t timeout = timeout_of(past, id);
    return timeout >= (uint64_t)HOUR && (uint64_t)to - (uint64_t)from <= timeout - (uint64_t)HOUR;
}

bool unplaced_beats_are_harmless(const history *past)
{
    const beat **latest = calloc(history_keys(past), sizeof(const beat *));
    bool harmless = latest;
    for (const beat *row = past->beats; harmless && row < past->beats + past->count; row++) {
        const beat *before = latest[row->key];
        if (before && ((before->marks | row->marks) & MARK_NO_ZONE))
            harmless = has_an_hour_to_spare(past, row->key, before->time, row->time);
        /* Nor may it move the end of the log. */
        harmless &= !(row->marks & MARK_NO_ZONE) || row->time + HOUR <= last_time(past);
        latest[row->key] = row;
    }
    for (lapse_key_id id = 0; harmless && id < history_keys(past); id++)
        if (latest[id] && (latest[id]->marks & MARK_NO_ZONE))
            harmless = has_an_hour_to_spare(past, id, latest[id]->time, last_time(past));
    free(latest);
    return harmless;
}
