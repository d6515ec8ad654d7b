/* SPDX-License-Identifier: MIT */
#include "outliers.h"

#include "calendar.h"

constexpr int64_t START_OF_1981 = 347'155'200 * SECOND;

/* Where 0, -1, a clock that was never set, and a number that was cut short fall. */
static bool is_near_1970(const beat *row)
{
    return row->time < (row->marks & MARK_NUMBER ? START_OF_1981 : YEAR);
}

/* Only among times that are all recent: a log that starts at 0 and runs on is no fault. */
static int drop_placeholders(history *past, bad_rows *bad)
{
    const beat *end = past->beats + past->count;
    for (const beat *row = past->beats; row < end; row++)
        if (row->time < START_OF_1990 && !is_near_1970(row))
            return STATUS_DONE;
    for (size_t i = 0; i < past->count; i++)
        if (past->beats[i].time != DROPPED && is_near_1970(&past->beats[i]) &&
            bad_beat(bad, past, i, "is decades before the others, as 0 and other placeholders are"))
            return STATUS_FAILED;
    return STATUS_DONE;
}

/* Follows the rows from today, or from the first, for as long as they are under a year apart. */
static int drop_far_future(history *past, bad_rows *bad, int64_t start)
{
    constexpr size_t SPANS = LAST_YEAR - 1970 + 2;
    struct {
        int64_t earliest, latest;
    } spans[SPANS] = {};
    for (const beat *row = past->beats; row < past->beats + past->count; row++) {
        if (row->time <= start)
            continue;
        size_t span = (size_t)(row->time / YEAR);
        if (!spans[span].latest || row->time < spans[span].earliest)
            spans[span].earliest = row->time;
        if (row->time > spans[span].latest)
            spans[span].latest = row->time;
    }
    int64_t reached = start;
    for (size_t span = 0; span < SPANS; span++)
        if (spans[span].latest && spans[span].earliest - reached <= YEAR)
            reached = spans[span].latest;
    for (size_t i = 0; i < past->count; i++)
        if (past->beats[i].time > reached &&
            bad_beat(bad, past, i, "is over a year after both today and the other rows"))
            return STATUS_FAILED;
    return STATUS_DONE;
}

int drop_outliers(history *past, bad_rows *bad, int64_t now)
{
    int64_t earliest = INT64_MAX, latest = DROPPED;
    for (const beat *row = past->beats; row < past->beats + past->count; row++) {
        earliest = row->time < earliest && row->time != DROPPED ? row->time : earliest;
        latest = row->time > latest ? row->time : latest;
    }
    if (earliest < START_OF_1981 && latest >= START_OF_1990 && drop_placeholders(past, bad))
        return STATUS_FAILED;
    return latest > now + YEAR ? drop_far_future(past, bad, earliest > now ? earliest : now)
                               : STATUS_DONE;
}
