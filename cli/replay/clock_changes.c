/* SPDX-License-Identifier: MIT */
/*
 * Those clocks change early on a Sunday. One pass notes which minutes of each such night have a
 * beat, and where the rows turn against their order. The zones are asked only about odd nights.
 */
#include "clock_changes.h"

#include <stdlib.h>

#include "calendar.h"
#include "input/zones.h"
#include "local_times.h"

constexpr int64_t WEEK = 7 * DAY;

constexpr size_t HOURS = 16;
constexpr size_t MINUTES = 60 * HOURS;
constexpr int MIDNIGHT = 6; /* the hour of the night in which Sunday starts */
/* A night starts on Saturday evening. */
constexpr int64_t FIRST_NIGHT = FIRST_SUNDAY * DAY - MIDNIGHT * HOUR;
constexpr size_t WEEKS = (LAST_YEAR + 2 - 1970) * 53;

typedef struct {
    bool beaten[MINUTES];
    size_t first_beat[HOURS]; /* the index, plus one, of a beat in each hour */
    size_t steps[2];          /* from one row to the next: forward, and back */
    struct {
        size_t count, beat;
        int64_t longest;
    } within[HOURS][2]; /* such steps of more than DISORDER, inside one hour */
    size_t across[2];   /* and from one hour to another */
} night;

static void note_step(night *self, size_t hour, bool same_hour, int64_t step, size_t index)
{
    bool back = step < 0;
    self->steps[back] += step != 0;
    if ((step = llabs(step)) <= DISORDER)
        return;
    self->across[back] += !same_hour;
    self->within[hour][back].count += same_hour;
    if (same_hour && step > self->within[hour][back].longest) {
        self->within[hour][back].longest = step;
        self->within[hour][back].beat = index;
    }
}

/* `nights` has one for each week since 1970. False if there is no memory. */
static bool note_nights(const history *past, size_t first, size_t end, night **nights)
{
    uint64_t previous = 0;
    size_t previous_index = SIZE_MAX - 1;
    for (size_t i = first; i < end; i++) {
        const beat *row = &past->beats[i];
        uint64_t time = (uint64_t)row->time - (uint64_t)FIRST_NIGHT, since = time % WEEK;
        if (since >= HOURS * HOUR || row->time < FIRST_NIGHT || !(row->marks & MARK_NO_ZONE))
            continue;
        night **self = &nights[time / WEEK];
        if (!*self && !(*self = calloc(1, sizeof **self)))
            return false;
        size_t hour = (size_t)(since / HOUR);
        (*self)->beaten[since / MINUTE] = true;
        if (!(*self)->first_beat[hour])
            (*self)->first_beat[hour] = i + 1;
        if (previous_index + 1 == i && previous / WEEK == time / WEEK)
            note_step(*self, hour, previous / HOUR == time / HOUR, (int64_t)(time - previous), i);
        previous = time, previous_index = i;
    }
    return true;
}

/* The median of the minutes between beats, but for the gap over `hour`; 0 if it is an hour or more.
 */
static size_t usual_gap(const night *self, size_t hour)
{
    size_t gaps[61] = {}, total = 0;
    for (size_t minute = 0, last = MINUTES; minute < MINUTES; minute++) {
        if (!self->beaten[minute])
            continue;
        if (last < minute && !(last < 60 * hour && minute >= 60 * hour + 60)) {
            gaps[minute - last < 60 ? minute - last : 60]++;
            total++;
        }
        last = minute;
    }
    for (size_t gap = 1, seen = 0; gap < 60; gap++)
        if ((seen += gaps[gap]) && 2 * seen >= total)
            return gap;
    return 0;
}

/* How many minutes before a change the last beat may be, for the beats to run up to it. */
static size_t reach(size_t gap)
{
    return 4 * gap < 10 ? 10 : 4 * gap > 60 ? 60 : 4 * gap;
}

/* These two return the index, plus one, of the beat that shows it; or 0. */

static size_t skips(const night *self, size_t hour)
{
    size_t gap = self->first_beat[hour] ? 0 : usual_gap(self, hour);
    bool runs_up = gap && memchr(self->beaten + 60 * hour - reach(gap), true, reach(gap));
    return runs_up ? self->first_beat[hour + 1] : 0;
}

/* Rows in no order go back everywhere, and not in this hour above all. */
static size_t repeats(const night *self, size_t hour)
{
    bool against = self->steps[0] >= self->steps[1];
    size_t turns = self->within[hour][against].count, elsewhere = self->across[against];
    for (size_t other = 0; other < HOURS; other++)
        elsewhere += other == hour ? 0 : self->within[other][against].count;
    size_t gap = turns && turns >= elsewhere ? usual_gap(self, HOURS) : 0;
    bool runs_up = self->within[hour][against].longest + 2 * (int64_t)reach(gap) * MINUTE >= HOUR;
    return gap && runs_up ? self->within[hour][against].beat + 1 : 0;
}

static bool is_odd(const night *self)
{
    for (size_t hour = MIDNIGHT + 1; hour <= MIDNIGHT + 3; hour++)
        if (skips(self, hour) || repeats(self, hour))
            return true;
    return false;
}

static int ask_for_zone(const bad_rows *bad, const night *self, size_t week, const char *zone)
{
    int64_t start = FIRST_NIGHT + (int64_t)week * WEEK;
    clock_change change;
    if (!zone_change_on((start + MIDNIGHT * HOUR) / DAY, &change))
        return STATUS_DONE;
    size_t hour = (size_t)((change.start - start) / HOUR);
    size_t found = hour + 1 >= HOURS ? 0 : change.repeats ? repeats(self, hour) : skips(self, hour);
    if (!found)
        return STATUS_DONE;
    place where = place_of(bad, found - 1);
    return report_failure(
        "%s:%zu: the times have no zone, and %s the hour from %.16s, as the clocks "
        "did in %s; give --zone, or --zone UTC if they are UTC",
        where.file, where.line, change.repeats ? "repeat" : "skip", TIME_TEXT(change.start), zone);
}

const char *const likely_zones[] = {
    "Europe/Berlin",    "America/New_York", "Europe/London", "Europe/Helsinki",
    "Australia/Sydney", "Pacific/Auckland", nullptr};

int select_likely_zone(const char *zone)
{
    return zone_select(zone)
               ? STATUS_DONE
               : report_failure(
                     "the times have no zone and may follow a clock change, but there is "
                     "no time zone database (tzdata) to tell; install it, or give --zone UTC");
}

int check_clock_changes(const history *past, const bad_rows *bad, size_t first, size_t end)
{
    night **nights = calloc(WEEKS, sizeof(night *));
    if (!nights)
        return history_refuse(past, LAPSE_ENOMEM);
    int status =
        note_nights(past, first, end, nights) ? STATUS_DONE : history_refuse(past, LAPSE_ENOMEM);
    for (size_t week = 0; week < WEEKS; week++) {
        bool odd = !status && nights[week] && is_odd(nights[week]);
        for (const char *const *zone = likely_zones; odd && !status && *zone; zone++)
            status = select_likely_zone(*zone) ? STATUS_FAILED
                                               : ask_for_zone(bad, nights[week], week, *zone);
        free(nights[week]);
    }
    free(nights);
    return status;
}
