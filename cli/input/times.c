/* SPDX-License-Identifier: MIT */
/* Numbers are read exactly, in integers: a double cannot hold the nanoseconds since 1970. */
#include "times.h"

#include <stdckdint.h>

#include <endian.h>

#include "calendar.h"
#include "date_pattern.h"
#include "dates.h"
#include "zones.h"

constexpr int64_t LATEST = 9'214'646'400 * SECOND; /* the end of LAST_YEAR */
constexpr int64_t EARLIEST = -9'214'560'000 * SECOND;

constexpr int64_t DAY_OF_1970 = 25569; /* among a spreadsheet's day numbers */
constexpr size_t DIGITS_MAX = 19;      /* any more might overflow */

time_format time_format_automatic(int64_t now)
{
    return (time_format){.orders = ANY_ORDER, .now = now};
}

const char *time_format_parse(const char *value, time_format *format)
{
    static const struct {
        const char *name;
        int64_t unit;
        unsigned orders;
    } names[] = {{"dmy", 0, DAY_FIRST},          {"mdy", 0, MONTH_FIRST},
                 {"ymd", 0, YEAR_FIRST},         {"s", SECOND, ANY_ORDER},
                 {"ms", MILLISECOND, ANY_ORDER}, {"us", MICROSECOND, ANY_ORDER},
                 {"ns", 1, ANY_ORDER},           {"excel", DAY, ANY_ORDER}};
    *format = time_format_automatic(format->now);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcmp(value, names[i].name) == 0) {
            format->unit = names[i].unit;
            format->orders = names[i].orders;
            return nullptr;
        }
    }
    if (!strchr(value, '%') || strlen(value) > TIME_SIZE_MAX)
        return "is not dmy, mdy, ymd, s, ms, us, ns, excel or a pattern such as '%d/%m/%Y %H:%M'";
    return date_pattern_check(value, format);
}

/* At most one unit puts a count between 1990 and the year 5138. */
static int64_t unit_by_size(uint64_t count)
{
    if (count < UINT64_C(100000000000))
        return SECOND;
    if (count < UINT64_C(100000000000000))
        return MILLISECOND;
    return count < UINT64_C(100000000000000000) ? MICROSECOND : 1;
}

/* Writes a number such as 1.5934752E9 again without its exponent. Returns NULL if it is not one. */
static char *expand_exponent(text whole, text fraction, text exponent, char *out)
{
    text_skip(&exponent, "+");
    if (whole.size != 1 || !exponent.size || exponent.size > 2)
        return nullptr;
    size_t places = 0;
    for (size_t i = 0; i < exponent.size; i++) {
        if (!is_digit(exponent.data[i]))
            return nullptr;
        places = places * 10 + (size_t)(exponent.data[i] - '0');
    }
    if (places > DIGITS_MAX)
        return nullptr;
    *out++ = whole.data[0];
    for (size_t i = 0; i < places || i < fraction.size; i++) {
        if (i == places)
            *out++ = '.';
        *out++ = (char)(i < fraction.size ? fraction.data[i] : '0');
    }
    return out;
}

/* Reads eight digits at once, if that is what they are: pairs first, then fours, then all. */
static inline bool take_eight_digits(const char **at, const char *end, uint64_t *count)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    uint64_t word;
    if (end - *at < 8)
        return false;
    memcpy(&word, *at, sizeof word);
    word = le64toh(word) ^ '0' * ones;
    if ((word | (word + 6 * ones)) & 0xf0 * ones)
        return false;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *count = *count * 100000000 + ((word * 10000 + (word >> 32)) & 0xffffffff);
    *at += 8;
    return true;
}

static const char not_a_number[] = "is not a number";

/* Reads [-]digits[.digits]. If more follows, sets `rest` to it. */
static inline const char *read_number(int64_t given_unit, text value, time_reading *reading,
                                      const char **rest)
{
    const char *at = value.data, *end = text_end(value);
    bool negative = *at == '-';
    at += negative;
    text digits = {at, 0};
    uint64_t count = 0;
    while (take_eight_digits(&at, end, &count))
        continue;
    for (; at < end && is_digit(*at); at++)
        count = count * 10 + (uint64_t)(*at - '0');
    digits = text_between(digits.data, at);

    int64_t unit = given_unit ? given_unit : unit_by_size(count), fraction = 0, time;
    if (at < end && (*at == '.' || *at == ',')) {
        text digits_after = leading_digits(text_between(at + 1, end));
        if (*at == ',' && digits.size <= 3 && digits_after.size == 3 && end - at == 4)
            return "has a comma that may mark thousands or a fraction; write it with a point or "
                   "neither";
        fraction = fraction_of(digits_after, unit);
        at = text_end(digits_after);
    }
    *rest = at;
    if (at < end || !digits.size)
        return not_a_number;
    if (digits.size > DIGITS_MAX || ckd_mul(&time, count, unit) || time >= LATEST)
        return out_of_range;
    time = negative ? -(time + fraction) : time + fraction;
    if (unit == DAY && time >= 0) {
        /* A spreadsheet keeps milliseconds, and prints a day's fraction only nearly. */
        time = (time + MILLISECOND / 2) / MILLISECOND * MILLISECOND - DAY_OF_1970 * DAY;
    }
    /* A spreadsheet counts the days of a clock on the wall. */
    unsigned traits = NUMBER_TRAITS & ~(unit == DAY ? HAS_ZONE | HAS_ZONE_NAME : 0U);
    *reading = (time_reading){.time = time, .traits = traits, .orders = ANY_ORDER};
    return time < EARLIEST ? out_of_range : nullptr;
}

static const char *read_with_exponent(int64_t unit, text value, const char *mark,
                                      time_reading *reading)
{
    char plain[TIME_SIZE_MAX + DIGITS_MAX];
    const char *point = memchr(value.data, '.', (size_t)(mark - value.data));
    text whole = text_between(value.data, point ? point : mark);
    text fraction = text_between(point ? point + 1 : mark, mark);
    const char *end =
        expand_exponent(whole, fraction, text_between(mark + 1, text_end(value)), plain);
    if (!end)
        return not_a_number;
    /* Programs drop only zeros. A spreadsheet, which writes E+, drops what it does not show. */
    if (mark[0] == 'E' && mark[1] == '+' && fraction.size < 9 && end - plain > 9)
        return "has lost digits to a spreadsheet's rounding; export the column in full";
    return read_number(unit, text_between(plain, end), reading, &mark);
}

/* A number with no unit is a time only where no other reading is likely. */
static const char *read_bare_number(const time_format *format, text value, const char *problem,
                                    time_reading *reading)
{
    if (!problem && reading->time >= START_OF_1990 && reading->time <= format->now + YEAR)
        return nullptr;
    if (value.size == sizeof "20200630140500" - 1 && !date_read(format->orders, value, reading))
        return nullptr;
    return "is not a count since 1970 that falls between 1990 and a year from now; give its unit "
           "with --time-format s, ms, us, ns or excel, or a pattern such as %Y%m%d";
}

const char *time_read(const time_format *format, text value, time_reading *reading)
{
    value = text_trim(value);
    if (!value.size)
        return "is empty";
    if (value.size > TIME_SIZE_MAX)
        return "is too long for a time";
    if (format->pattern)
        return date_pattern_read(format, value, reading);
    if (!format->unit && value.size > 4 && value.data[4] == '-')
        return date_read(format->orders, value, reading);

    const char *rest = value.data, *problem = read_number(format->unit, value, reading, &rest);
    if (problem == not_a_number) {
        if (rest == text_end(value) || rest == value.data || (*rest | ' ') != 'e')
            return date_read(format->orders, value, reading);
        problem = read_with_exponent(format->unit, value, rest, reading);
    }
    if (format->unit || (problem && problem != out_of_range))
        return problem;
    return read_bare_number(format, value, problem, reading);
}

/* As zones have them: +02:00, -0530, +11, -03, UTC+2. A number such as -12 or +1234 is none. */
static bool is_offset(text next)
{
    bool named = text_skip(&next, "UTC") || text_skip(&next, "GMT"), east = text_skip(&next, "+");
    if (!east && !text_skip(&next, "-"))
        return false;
    text hours = leading_digits(next), rest = text_between(text_end(hours), text_end(next));
    if (hours.size == 4 && !rest.size)
        hours.size = 2, rest = (text){hours.data + 2, 2};
    else if (rest.size && !text_skip(&rest, ":"))
        return false;
    if (!hours.size || hours.size > 2 || (hours.size == 2 && memcmp(hours.data, "14", 2) > 0))
        return false;
    return rest.size ? text_is_one_of(rest, WORDS("00", "30", "45"))
                     : named || (hours.size == 2 && (east || *hours.data == '0'));
}

time_part time_part_of(unsigned traits, text next)
{
    if (!next.size)
        return PART_NONE;
    if (!(traits & HAS_CLOCK))
        return starts_as_clock(next) ? PART_CLOCK : PART_NONE;
    if (!(traits & HAS_YEAR) && next.size == 4 && leading_digits(next).size == 4 &&
        memcmp(next.data, "1970", 4) >= 0 && memcmp(next.data, "2100", 4) < 0)
        return PART_YEAR;
    if (!(traits & (HAS_AM_PM | HAS_ZONE)) &&
        ((*next.data | ' ') == 'a' || (*next.data | ' ') == 'p') &&
        text_is_one_of(next, WORDS("am", "pm", "a.m.", "p.m.")))
        return PART_AM_PM;
    if (!(traits & HAS_ZONE) && is_offset(next))
        return PART_OFFSET;
    return !(traits & HAS_ZONE_NAME) && is_zone_name(next) ? PART_ZONE_NAME : PART_NONE;
}
