/* SPDX-License-Identifier: MIT */
/*
 * Times are signed nanoseconds since 1970 in UTC, which spans the years 1678 to 2261. The calendar
 * is computed here since gmtime and timegm take a lock, and cost more than all the rest of a row.
 */
#ifndef CLI_CALENDAR_H
#define CLI_CALENDAR_H

#include <stddef.h>
#include <stdint.h>

constexpr int64_t MICROSECOND = 1000;
constexpr int64_t MILLISECOND = 1000 * MICROSECOND;
constexpr int64_t SECOND = 1000 * MILLISECOND;
constexpr int64_t MINUTE = 60 * SECOND;
constexpr int64_t HOUR = 60 * MINUTE;
constexpr int64_t DAY = 24 * HOUR;
constexpr int64_t YEAR = 366 * DAY; /* the longest */

constexpr int FIRST_YEAR = 1678;
constexpr int LAST_YEAR = 2261;

/* No log of beats is older, so a count since 1970 that falls before it is something else. */
constexpr int64_t START_OF_1990 = 631'152'000 * SECOND;

/* When a day begins. False if there is no such day in those years. Months and days count from 1. */
bool calendar_midnight(int year, int month, int day, int64_t *time);

int calendar_year(int64_t time);

/* How many whole `unit`s lie between 1970 and `time`, rounded towards the past. */
static inline int64_t units_since_1970(int64_t time, int64_t unit)
{
    return time / unit - (time % unit < 0);
}

constexpr size_t TIME_TEXT_MAX = sizeof "2020-06-30T00:06:56.123456789Z";

/* Writes ISO 8601, with 0, 3, 6 or 9 digits of fraction, and a NUL. Returns the NUL's address. */
char *put_time(char *out, int64_t time);

/* For an argument of a call: the result lasts until that call returns. */
#define TIME_TEXT(time) (time_text(time).string)

typedef struct {
    char string[TIME_TEXT_MAX];
} time_string;

time_string time_text(int64_t time);

#endif
