/* SPDX-License-Identifier: MIT */
/*
 * A row is in the year that puts it near the row before it. Where no year does, the log is taken to
 * go on in its own direction, which is believed only if the whole log then fits within one year.
 */
#include "years.h"

#include "calendar.h"
#include "input/zones.h"

#define NEAR (92 * DAY)
#define NEAR_OVER_NEW_YEAR (31 * DAY)
#define FURTHEST_ZONE (14 * HOUR)

/* Walks the rows that have no year. */
typedef struct {
    history *past;
    bool forward;
    size_t next;
    beat *row;
    int years;        /* from the first row's to this one's */
    size_t first_far; /* the index of the first row that was not near the one before; or 0 */
} walk;

static int64_t magnitude(int64_t value)
{
    return value < 0 ? -value : value;
}

static bool walk_on(walk *self, int64_t *previous)
{
    while (self->next < self->past->count && !(self->past->beats[self->next].marks & MARK_NO_YEAR))
        self->next++;
    if (self->next == self->past->count)
        return false;
    bool first = !self->row;
    self->row = &self->past->beats[self->next++];
    int64_t step = first ? 0 : self->row->time - *previous;
    *previous = self->row->time;
    if (magnitude(step) <= NEAR)
        return true;
    bool near = YEAR - magnitude(step) <= NEAR_OVER_NEW_YEAR;
    if (!near && !self->first_far)
        self->first_far = self->next - 1;
    if (near || (step < 0) == self->forward)
        self->years += step < 0 ? 1 : -1;
    return true;
}

static bool runs_forward(history *past)
{
    walk rows = {.past = past};
    int64_t balance = 0, time = 0;
    for (int64_t before = DROPPED; walk_on(&rows, &time); before = time)
        if (before != DROPPED && magnitude(time - before) <= NEAR)
            balance += (time > before) - (time < before);
    return balance >= 0;
}

/* False if that year lacks the day. */
static bool move_to_year(beat row, int year, int64_t *time)
{
    int month = row.marks & MARK_AFTER_LEAP_DAY ? 3 : row.marks & MARK_LEAP_DAY ? 2 : 1;
    int day = row.marks & MARK_LEAP_DAY ? 29 : 1;
    int64_t from, to;
    if (!calendar_midnight(STAND_IN_YEAR, month, day, &from) ||
        !calendar_midnight(year, month, day, &to))
        return false;
    *time = row.time - from + to;
    return true;
}

typedef struct {
    beat row;
    int years;
} dated;

static bool is_before(dated left, dated right)
{
    return left.years != right.years ? left.years < right.years : left.row.time < right.row.time;
}

static bool is_past(dated latest, int first_year, const input_options *options)
{
    int64_t time;
    if (!move_to_year(latest.row, first_year + latest.years, &time))
        return false;
    if (latest.row.marks & MARK_NO_ZONE)
        time = options->zone ? zone_instants(time).first : time - FURTHEST_ZONE;
    return time <= options->format.now + SECOND;
}

int give_years(history *past, bad_rows *bad, const input_options *options, int *first_year)
{
    walk start = {.past = past, .forward = runs_forward(past)}, rows = start;
    int64_t time = 0;
    walk_on(&rows, &time);
    dated earliest = {*rows.row, 0}, latest = earliest, leap = earliest;
    while (walk_on(&rows, &time)) {
        dated here = {*rows.row, rows.years};
        earliest = is_before(here, earliest) ? here : earliest;
        latest = is_before(latest, here) ? here : latest;
        leap = here.row.marks & MARK_LEAP_DAY ? here : leap;
    }
    earliest.years++;
    if (rows.first_far && !is_before(latest, earliest)) {
        place where = place_of(bad, rows.first_far);
        return report_failure("%s:%zu: the date has no year, and is months from the row before it, "
                              "so the order of the rows does not settle its year; replay each year "
                              "in order of time, with --year",
                              where.file, where.line);
    }

    *first_year =
        options->year ? options->year : calendar_year(options->format.now) + 1 - latest.years;
    while (!options->year && *first_year > FIRST_YEAR &&
           !(is_past(latest, *first_year, options) &&
             move_to_year(leap.row, *first_year + leap.years, &time)))
        --*first_year;
    for (rows = start; walk_on(&rows, &time);) {
        int64_t moved;
        if (move_to_year(*rows.row, *first_year + rows.years, &moved))
            rows.row->time = moved;
        else if (bad_beat(bad, past, rows.next - 1,
                          "is not a day of the year that --year gives it"))
            return STATUS_FAILED;
    }
    return STATUS_DONE;
}
