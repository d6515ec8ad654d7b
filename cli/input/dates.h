/* SPDX-License-Identifier: MIT */
/* The half of time_read that reads calendar dates. Its calls return as time_read does. */
#ifndef CLI_INPUT_DATES_H
#define CLI_INPUT_DATES_H

#include "times.h"

extern const char out_of_range[];

const char *date_read(unsigned orders, text value, time_reading *reading);

const char *date_midnight(int year, int month, int day, int64_t *time);

/* For a date with no year. */
static inline unsigned leap_day_traits(int month, int day)
{
    return month > 2 ? AFTER_LEAP_DAY : month == 2 && day == 29 ? ON_LEAP_DAY : 0;
}

/* The digits after a point, as a part of `unit`, which is at most a day. Rounds down. */
static inline int64_t fraction_of(text digits, int64_t unit)
{
    uint64_t sum = 0;
    while (digits.size--)
        sum = (sum + (uint64_t)(digits.data[digits.size] - '0') * (uint64_t)unit) / 10;
    return (int64_t)sum;
}

#endif
