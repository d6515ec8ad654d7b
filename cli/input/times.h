/* SPDX-License-Identifier: MIT */
/*
 * Reads the text of one time. What a single value cannot settle, such as its zone, its year or
 * whether the day is first, is marked in the reading and left to the caller.
 */
#ifndef CLI_INPUT_TIMES_H
#define CLI_INPUT_TIMES_H

#include <stdint.h>

#include "text.h"

/* The orders that a date such as 01/02/03 may be in, as bits. */
constexpr unsigned DAY_FIRST = 1;
constexpr unsigned MONTH_FIRST = 2;
constexpr unsigned YEAR_FIRST = 4;
constexpr unsigned ANY_ORDER = 7;

constexpr size_t TIME_SIZE_MAX = 127;

/* A date with no year is read in this one, a leap year, so that any day fits. */
constexpr int STAND_IN_YEAR = 2000;

typedef struct {
    const char *pattern; /* for strptime; or NULL */
    unsigned traits;     /* of every time that the pattern reads */
    bool day_of_year;    /* the pattern has %j */
    int64_t unit;        /* of a number; 0: go by its size. A unit of a day is a spreadsheet's. */
    unsigned orders;
    int64_t now;
} time_format;

/* Without --time-format. */
time_format time_format_automatic(int64_t now);

/* Applies --time-format. Returns NULL, or what is wrong, to follow the value in a sentence. */
const char *time_format_parse(const char *value, time_format *format);

/* What a time's text holds. */
constexpr unsigned HAS_DAY = 1 << 0;
constexpr unsigned HAS_YEAR = 1 << 1;
constexpr unsigned HAS_CLOCK = 1 << 2;
constexpr unsigned HAS_SECONDS = 1 << 3;
constexpr unsigned HAS_AM_PM = 1 << 4;
constexpr unsigned HAS_ZONE = 1 << 5; /* an offset or a name */
constexpr unsigned HAS_ZONE_NAME = 1 << 6;
constexpr unsigned IS_NUMBER = 1 << 7;
/* With no year: what is needed to move the date out of STAND_IN_YEAR. */
constexpr unsigned ON_LEAP_DAY = 1 << 8;
constexpr unsigned AFTER_LEAP_DAY = 1 << 9;
/* A count since 1970 lacks nothing. */
constexpr unsigned NUMBER_TRAITS = (IS_NUMBER << 1) - 1;

typedef struct {
    int64_t time;
    text zone; /* a name that is still to be applied to `time`, by zone_apply_name; or empty */
    unsigned traits;
    unsigned orders;     /* those in which it is a date; ANY_ORDER if `time` holds in all */
    int16_t month_first; /* days to add if the month is first after all */
    bool short_year;     /* it could also be year first, which would make it another date */
} time_reading;

/* Returns NULL, or what is wrong, to follow the value in a sentence. */
const char *time_read(const time_format *format, text value, time_reading *reading);

/* What the field after a time may be. */
typedef enum : uint8_t {
    PART_NONE,
    PART_CLOCK,
    PART_AM_PM,
    PART_OFFSET,
    PART_ZONE_NAME,
    PART_YEAR
} time_part;

/* Which of the parts that a time with these traits lacks does `next` look like? */
time_part time_part_of(unsigned traits, text next);

#endif
