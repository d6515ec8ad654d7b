/* SPDX-License-Identifier: MIT */
/* Inside, years begin in March, so that a leap day is a year's last. */
#include "calendar.h"

#include <stdlib.h>

constexpr int DAYS_BEFORE_1970 = 719468;
constexpr int DAYS_IN_400_YEARS = 146097;

static int days_before_year(int year)
{
    return year * 365 + year / 4 - year / 100 + year / 400;
}

/* From March on, every five months have 153 days. March is 0. */
static int days_before_month(int month)
{
    return (153 * month + 2) / 5;
}

static int days_in_month(int year, int month)
{
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

bool calendar_midnight(int year, int month, int day, int64_t *time)
{
    if (year < FIRST_YEAR || year > LAST_YEAR || month < 1 || month > 12 || day < 1 ||
        day > days_in_month(year, month))
        return false;
    int days = days_before_year(year - (month < 3)) + days_before_month((month + 9) % 12) + day - 1;
    *time = (days - DAYS_BEFORE_1970) * DAY;
    return true;
}

static inline char *put_digits(char *out, char lead, int value, int count)
{
    unsigned rest = (unsigned)value;
    out[0] = lead;
    for (int i = count; i > 0; i--, rest /= 10)
        out[i] = (char)('0' + rest % 10);
    return out + 1 + count;
}

static char *put_date(char *out, int days_since_1970)
{
    int days = days_since_1970 + DAYS_BEFORE_1970;
    int year = (days + 2) * 400 / DAYS_IN_400_YEARS; /* right, or one too many */
    year -= days_before_year(year) > days;
    days -= days_before_year(year);
    int month = (5 * days + 2) / 153;
    year += month >= 10;
    out = put_digits(out, (char)('0' + year / 1000), year % 1000, 3);
    out = put_digits(out, '-', (month + 2) % 12 + 1, 2);
    return put_digits(out, '-', days - days_before_month(month) + 1, 2);
}

char *put_time(char *out, int64_t time)
{
    bool borrow = time % DAY < 0;
    int64_t clock = time % DAY + (borrow ? DAY : 0);
    int seconds = (int)(clock / SECOND), fraction = (int)(clock % SECOND);
    out = put_date(out, (int)(time / DAY) - borrow);
    out = put_digits(out, 'T', seconds / 3600, 2);
    out = put_digits(out, ':', seconds / 60 % 60, 2);
    out = put_digits(out, ':', seconds % 60, 2);
    if (fraction % 1000)
        out = put_digits(out, '.', fraction, 9);
    else if (fraction % 1000000)
        out = put_digits(out, '.', fraction / 1000, 6);
    else if (fraction)
        out = put_digits(out, '.', fraction / 1000000, 3);
    *out++ = 'Z';
    *out = '\0';
    return out;
}

time_string time_text(int64_t time)
{
    time_string result;
    put_time(result.string, time);
    return result;
}

int calendar_year(int64_t time)
{
    return (int)strtol(TIME_TEXT(time), nullptr, 10);
}
