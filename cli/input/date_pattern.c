/* SPDX-License-Identifier: MIT */
#include "date_pattern.h"

#include <time.h>

#include "calendar.h"
#include "dates.h"

static const char mismatch[] = "does not match --time-format";

/* The letter of the next directive from `at` on, past its flags, width and modifier; or NULL. */
static const char *next_directive(const char *at)
{
    at = strchr(at, '%');
    return at ? at + 1 + strspn(at + 1, "_-^#0123456789EO") : nullptr;
}

static bool has_any(const char *pattern, const char *letters)
{
    for (const char *at = pattern; (at = next_directive(at)) && *at; at++)
        if (strchr(letters, *at))
            return true;
    return false;
}

const char *date_pattern_check(const char *pattern, time_format *format)
{
    for (const char *at = pattern; (at = next_directive(at)); at++)
        if (!*at || !strchr("aAbBcCdDefFgGhHIjklmMnprRsStTuUVwWxXyYzZ%", *at))
            return "has a directive that strptime does not know";
    bool year = has_any(pattern, "cDFsxyY"), week = has_any(pattern, "UW");
    bool month = has_any(pattern, "bBcDFhmsx");
    if (has_any(pattern, "gGV"))
        return "has an ISO week or its year (%V, %G), which strptime reads and then ignores";
    if (week && !(year && has_any(pattern, "aAuw")))
        return "has a week (%U, %W) without both a year and a weekday, so it names no day";
    if (has_any(pattern, "p") && !has_any(pattern, "Ilr"))
        return "has %p, which changes only the hour of %I; write %I in place of %H";
    if (has_any(pattern, "Il") && !has_any(pattern, "pr"))
        return "has %I without %p, so it cannot tell morning from evening; write %H";
    format->pattern = pattern;
    format->day_of_year = !month && has_any(pattern, "j");
    format->traits =
        (year ? HAS_YEAR : 0U) | (month || week || format->day_of_year ? HAS_DAY : 0U) |
        (has_any(pattern, "cHIklrRsTX") ? HAS_CLOCK : 0U) |
        (has_any(pattern, "prs") ? HAS_AM_PM : 0U) | (has_any(pattern, "szZ") ? HAS_ZONE : 0U);
    /* With a pattern, a word such as EST after the time is only a word. */
    format->traits |= HAS_ZONE_NAME | HAS_SECONDS;
    return nullptr;
}

/*
 * strptime lacks %f, drops %Z, and pairs %I with %p only within one call. So for each of the two,
 * one call finds its place in the value. A letter then stands for it, there and in the pattern.
 */
static bool take_out_extras(char *pattern, char *string, text value, time_reading *reading)
{
    size_t removed = 0;
    for (char *at = pattern; (at = strchr(at, '%')); at++) {
        char letter = *(at + 1);
        if (letter != 'f' && letter != 'Z') {
            at++;
            continue;
        }
        *at = '\0';
        char *start = strptime(string, pattern, &(struct tm){});
        if (!start)
            return false;
        start += letter == 'Z' ? strspn(start, " \t") : 0;
        size_t size = letter == 'f' ? strspn(start, "0123456789") : strcspn(start, " \t,])");
        if (!size)
            return false;
        if (letter == 'f')
            reading->time = fraction_of((text){start, size}, SECOND);
        else
            reading->zone = (text){value.data + (start - string) + removed, size};
        *start = letter;
        memmove(start + 1, start + size, strlen(start + size) + 1);
        removed += size - 1;
        *at = ' '; /* which matches no blank, too */
    }
    return true;
}

const char *date_pattern_read(const time_format *format, text value, time_reading *reading)
{
    char string[TIME_SIZE_MAX + 1], pattern[TIME_SIZE_MAX + 1];
    *(char *)mempcpy(string, value.data, value.size) = '\0';
    stpcpy(pattern, format->pattern);
    *reading = (time_reading){.traits = format->traits, .orders = ANY_ORDER};
    if (text_has(value, '\0') || !take_out_extras(pattern, string, value, reading))
        return mismatch;
    constexpr long NO_OFFSET = 1;
    struct tm parts = {.tm_year = STAND_IN_YEAR - 1900, .tm_mday = 1, .tm_gmtoff = NO_OFFSET};
    const char *end = strptime(string, pattern, &parts);
    if (!end || *end)
        return mismatch;
    if (parts.tm_year > LAST_YEAR - 1900)
        return out_of_range;

    int year = parts.tm_year + 1900, month = parts.tm_mon + 1, day = parts.tm_mday;
    int64_t midnight = 0;
    if (format->day_of_year)
        month = day = 1;
    const char *problem = date_midnight(year, month, day, &midnight);
    midnight += format->day_of_year ? parts.tm_yday * DAY : 0;
    if (!problem && format->day_of_year && calendar_year(midnight) != year)
        return "is not a day of the calendar";
    if (!(reading->traits & HAS_YEAR))
        reading->traits |= leap_day_traits(month, day);
    if (parts.tm_gmtoff == NO_OFFSET)
        parts.tm_gmtoff = 0;
    else
        reading->zone.size = 0; /* the offset says it all */
    reading->time += midnight + parts.tm_hour * HOUR + parts.tm_min * MINUTE +
                     (parts.tm_sec - parts.tm_gmtoff) * SECOND;
    return problem;
}
