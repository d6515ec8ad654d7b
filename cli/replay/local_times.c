/* SPDX-License-Identifier: MIT */
/*
 * An hour that the clocks repeat is told apart by the order of the rows. Each run of rows in that
 * hour must go back in time exactly once, and each key's beats must then be in order. A run that
 * does not is left in the first pass, and keeps its mark.
 */
#include "local_times.h"

#include <stdlib.h>

#include "calendar.h"
#include "input/zones.h"

/* A file's beats in the order of time: from its end, if it has the newest first. */
typedef struct {
    history *past;
    size_t first, count;
    bool newest_first;
} timeline;

static size_t index_at(const timeline *rows, size_t position)
{
    return rows->first + (rows->newest_first ? rows->count - 1 - position : position);
}

static beat *beat_at(const timeline *rows, size_t position)
{
    return &rows->past->beats[index_at(rows, position)];
}

/* Only beats in a repeated hour still have the mark. */
static bool is_open(const beat *row)
{
    return row->marks & MARK_NO_ZONE;
}

static void settle(beat *row, int64_t time)
{
    *row = (beat){time, row->key, row->marks & ~(unsigned)MARK_NO_ZONE & 31};
}

static bool has_newest_first(const timeline *rows)
{
    int64_t balance = 0;
    for (size_t i = 1; i < rows->count; i++) {
        const beat *before = beat_at(rows, i - 1), *after = beat_at(rows, i);
        if ((is_open(before) && is_open(after)) || before->time == DROPPED ||
            after->time == DROPPED)
            continue;
        int64_t from = is_open(before) ? zone_instants(before->time).first : before->time;
        int64_t to = is_open(after) ? zone_instants(after->time).first : after->time;
        balance += (to > from) - (to < from);
    }
    return balance < 0;
}

/* Keys that beat once an hour never go back: they show the same round twice. */
static bool is_one_round_twice(const timeline *rows, size_t start, size_t end)
{
    size_t half = (end - start) / 2;
    for (size_t i = start; i < start + half; i++) {
        const beat *one = beat_at(rows, i), *again = beat_at(rows, i + half);
        if (one->key != again->key || llabs(one->time - again->time) > DISORDER ||
            (i > start && one->key == beat_at(rows, start)->key))
            return false;
    }
    return half && (end - start) % 2 == 0;
}

/* A short step back may be only the next key's batch of rows, unless that key goes back too. */
static bool is_a_turn(const timeline *rows, size_t start, size_t turn)
{
    const beat *after = beat_at(rows, turn);
    for (size_t i = start; i < turn; i++)
        if (beat_at(rows, i)->key == after->key && beat_at(rows, i)->time >= after->time)
            return true;
    return beat_at(rows, turn - 1)->time - after->time >= HOUR / 2;
}

/* Where the run's second time through the hour starts; 0 if that is not plain. */
static size_t find_turn(const timeline *rows, size_t start, size_t end)
{
    size_t turn = 0;
    for (size_t i = start + 1; i < end; i++) {
        if (beat_at(rows, i)->time >= beat_at(rows, i - 1)->time - DISORDER)
            continue;
        if (turn)
            return 0;
        turn = i;
    }
    if (!turn)
        return is_one_round_twice(rows, start, end) ? (start + end) / 2 : 0;
    return is_a_turn(rows, start, turn) ? turn : 0;
}

/* Does each key's time never go back? Sets `*in_order`, and returns a status. */
static int check_order(const timeline *rows, bool *in_order)
{
    int64_t *latest = malloc(history_keys(rows->past) * sizeof *latest);
    if (!latest)
        return history_refuse(rows->past, LAPSE_ENOMEM);
    for (size_t i = 0; i < rows->count; i++)
        latest[beat_at(rows, i)->key] = DROPPED;
    *in_order = true;
    for (size_t i = 0; i < rows->count && *in_order; i++) {
        const beat *row = beat_at(rows, i);
        if (row->time == DROPPED || is_open(row))
            continue;
        *in_order = row->time + DISORDER >= latest[row->key];
        latest[row->key] = row->time;
    }
    free(latest);
    return STATUS_DONE;
}

int refuse_repeated_hour(place where)
{
    return report_failure(
        "%s:%zu: its time is in an hour that the clocks of --zone repeat, and the "
        "order of the rows does not tell the two apart; give all of that hour in "
        "one file and in order, or write an offset after each time in it",
        where.file, where.line);
}

static int place_repeated_hours(timeline *rows, const bad_rows *bad, size_t first_open,
                                place *unplaced)
{
    rows->newest_first = has_newest_first(rows);
    for (size_t start = 0, end; start < rows->count; start = end) {
        end = start + 1;
        if (!is_open(beat_at(rows, start)))
            continue;
        while (end < rows->count && is_open(beat_at(rows, end)) &&
               llabs(beat_at(rows, end)->time - beat_at(rows, start)->time) < DAY)
            end++;
        size_t turn = find_turn(rows, start, end);
        if (!turn && !unplaced->file)
            *unplaced = place_of(bad, index_at(rows, start));
        for (size_t i = start; i < end; i++) {
            instants both = zone_instants(beat_at(rows, i)->time);
            if (turn)
                settle(beat_at(rows, i), i < turn ? both.first : both.second);
            else
                beat_at(rows, i)->time = both.first;
        }
    }
    bool in_order = false;
    if (check_order(rows, &in_order))
        return STATUS_FAILED;
    return in_order ? STATUS_DONE : refuse_repeated_hour(place_of(bad, first_open));
}

int place_local_times(history *past, bad_rows *bad, size_t first, size_t end, place *unplaced)
{
    size_t first_open = end;
    for (size_t i = first; i < end; i++) {
        beat *row = &past->beats[i];
        if (!is_open(row))
            continue;
        instants both =
            row->time == DROPPED ? (instants){DROPPED, DROPPED, false} : zone_instants(row->time);
        if (!both.skipped && both.first != both.second) {
            first_open = first_open < i ? first_open : i;
            continue;
        }
        settle(row, both.first);
        if (both.skipped && bad_beat(bad, past, i, "is in an hour that the clocks of --zone skip"))
            return STATUS_FAILED;
    }
    if (first_open == end)
        return STATUS_DONE;
    return place_repeated_hours(&(timeline){past, first, end - first, false}, bad, first_open,
                                unplaced);
}
