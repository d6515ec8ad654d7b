/* SPDX-License-Identifier: MIT */
/*
 * A row is in the year that puts it near the row before it, and a file's first row in the nearest.
 * Where no year does, the log is taken to go on in its own direction. That is believed only if the
 * whole log then fits within eleven months.
 */
#include "years.h"

#include "calendar.h"
#include "input/zones.h"

constexpr int64_t NEAR = 92 * DAY;
constexpr int64_t NEAR_OVER_NEW_YEAR = 31 * DAY;
constexpr int64_t FURTHEST_ZONE = 14 * HOUR;

/* Walks the rows that have no year. */
typedef struct {
    history *past;
    const bad_rows *files;
    bool forward;
    size_t next, file;
    beat *row;
    int years;        /* from the first row's to this one's */
    size_t first_far; /* the index of the first row that was not near the one before; or 0 */
} walk;

static int64_t magnitude(int64_t value)
{
    return value < 0 ? -value : value;
}

static bool is_near(int64_t step)
{
    return magnitude(step) <= NEAR || YEAR - magnitude(step) <= NEAR_OVER_NEW_YEAR;
}

static bool lacks_year(const beat *row)
{
    return (row->marks & MARK_NO_YEAR) && row->time != DROPPED;
}

static bool walk_on(walk *self, int64_t *previous)
{
    while (self->next < self->past->count && !lacks_year(&self->past->beats[self->next]))
        self->next++;
    if (self->next == self->past->count)
        return false;
    size_t file = self->file;
    while (self->file + 1 < self->files->file_count &&
           self->files->files[self->file + 1].beat <= self->next)
        self->file++;
    bool first = !self->row;
    self->row = &self->past->beats[self->next++];
    int64_t step = first ? 0 : self->row->time - *previous;
    *previous = self->row->time;
    bool nearest = is_near(step) || file != self->file;
    if (!nearest && !self->first_far)
        self->first_far = self->next - 1;
    if (nearest ? magnitude(step) > YEAR / 2 : (step < 0) == self->forward)
        self->years += step < 0 ? 1 : -1;
    return true;
}

/* Such as a line from a host whose clock was not yet set. */
static int drop_lone_dates(history *past, bad_rows *bad)
{
    for (size_t i = 1; i + 1 < past->count; i++) {
        const beat *row = &past->beats[i];
        if (lacks_year(row - 1) && lacks_year(row) && lacks_year(row + 1) &&
            magnitude(row[1].time - row[-1].time) <= DAY && !is_near(row->time - row[-1].time) &&
            bad_beat(bad, past, i, "has no year, and is months from the rows on both sides"))
            return STATUS_FAILED;
    }
    return STATUS_DONE;
}

static bool runs_forward(walk rows)
{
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
    if (drop_lone_dates(past, bad))
        return STATUS_FAILED;
    walk start = {.past = past, .files = bad};
    start.forward = runs_forward(start);
    walk rows = start;
    int64_t time = 0;
    if (!walk_on(&rows, &time))
        return STATUS_DONE;
    dated earliest = {*rows.row, 0}, latest = earliest, leap = earliest;
    while (walk_on(&rows, &time)) {
        dated here = {*rows.row, rows.years};
        earliest = is_before(here, earliest) ? here : earliest;
        latest = is_before(latest, here) ? here : latest;
        leap = here.row.marks & MARK_LEAP_DAY ? here : leap;
    }
    int64_t span = (latest.years - earliest.years > 1 ? 2 : latest.years - earliest.years) * YEAR +
                   latest.row.time - earliest.row.time;
    if (rows.first_far && span > YEAR - NEAR_OVER_NEW_YEAR) {
        place where = place_of(bad, rows.first_far);
        return report_failure("%s:%zu: the date has no year, and is months from the row before it, "
                              "so the order of the rows does not settle its year; put the rows in "
                              "order of time, or split the file here",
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
