/* SPDX-License-Identifier: MIT */
#include "day_order.h"

#include <stdlib.h>

#include "calendar.h"
#include "grow.h"

constexpr unsigned EITHER_ORDER = DAY_FIRST | MONTH_FIRST;

static void call_witness(witness *first, text value, size_t line)
{
    if (!first->line)
        *first = (witness){line, quote(value)};
}

static int keep_shift(day_order *open, const history *past, int16_t days)
{
    if (!open->shifts)
        open->first_open = past->count;
    size_t index = past->count - open->first_open;
    if (!open->shifts || index == open->capacity) {
        int16_t *shifts = grow(open->shifts, &open->capacity, sizeof *shifts);
        if (!shifts)
            return history_refuse(past, LAPSE_ENOMEM);
        open->shifts = shifts;
    }
    open->shifts[index] = days;
    return STATUS_DONE;
}

static void settle(day_order *open, history *past)
{
    for (size_t i = open->first_open; (open->orders & MONTH_FIRST) && i < past->count; i++)
        past->beats[i].time += open->shifts[i - open->first_open] * DAY;
    day_order_free(open);
}

int day_order_weigh(day_order *open, history *past, time_reading *reading, text value, size_t line)
{
    if (reading->month_first)
        call_witness(&open->day_or_month, value, line);
    if (reading->short_year)
        call_witness(&open->short_year, value, line);

    open->orders &= reading->orders;
    unsigned left = open->orders & EITHER_ORDER;
    if (!left)
        return report_failure("%s:%zu: time %s and time %s on line %zu disagree on whether the day "
                              "or the month is first; give --time-format dmy or mdy",
                              open->file, line, quote(value).string, open->narrowed.value.string,
                              open->narrowed.line);
    if (left == EITHER_ORDER)
        return open->day_or_month.line ? keep_shift(open, past, reading->month_first) : STATUS_DONE;
    call_witness(&open->narrowed, value, line);
    if (open->shifts)
        settle(open, past);
    if (left == MONTH_FIRST)
        reading->time += reading->month_first * DAY;
    return STATUS_DONE;
}

static int refuse(const day_order *open, const witness *time, const char *choice)
{
    return report_failure("%s:%zu: nothing in the file settles whether time %s %s", open->file,
                          time->line, time->value.string, choice);
}

int day_order_close(const day_order *open)
{
    if (open->short_year.line && (open->orders & YEAR_FIRST))
        return refuse(open, &open->short_year,
                      "has the year first or last; give --time-format dmy, mdy or ymd");
    if (open->shifts)
        return refuse(open, &open->day_or_month,
                      "has the day or the month first; give --time-format dmy or mdy");
    return STATUS_DONE;
}

void day_order_free(day_order *open)
{
    free(open->shifts);
    open->shifts = nullptr;
}
