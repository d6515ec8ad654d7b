/* SPDX-License-Identifier: MIT */
/*
 * A date is three parts, each a number or a month's name. A clock and a zone may follow:
 *
 *     2020-06-30T14:05:09.5+02:00    20200630T140509Z    30/Jun/2020:14:05:09 +0200
 *     6/30/2020 2:05 PM              Tue, 30 Jun 2020 14:05:09 GMT
 *
 * With a month's name, the year may come after the clock, or be missing:
 *
 *     Tue Jun 30 14:05:09 UTC 2020   Jun 30 14:05:09
 */
#include "dates.h"

#include <strings.h>

#include "calendar.h"
#include "zones.h"

const char out_of_range[] = "is outside the years 1678 to 2261";
static const char unknown_form[] = "is not in a known form; give --time-format";
static const char no_such_clock[] = "is not a time of day";

typedef struct {
    const char *at, *end;
} scanner;

typedef struct {
    int value;
    int digits; /* 0: a month's name */
} part;

static inline char peek(const scanner *in)
{
    return (char)(in->at < in->end ? *in->at : '\0');
}

static inline bool take(scanner *in, char wanted)
{
    bool found = peek(in) == wanted;
    in->at += found;
    return found;
}

/* In any case. */
static bool take_word(scanner *in, const char *word)
{
    size_t size = strlen(word);
    bool found = (size_t)(in->end - in->at) >= size && strncasecmp(in->at, word, size) == 0;
    in->at += found ? size : 0;
    return found;
}

/* Locales put a no-break space, narrow or not, before AM and PM. */
static inline bool take_spaces(scanner *in)
{
    const char *start = in->at;
    while (take(in, ' ') || take(in, '\t') ||
           ((unsigned char)peek(in) > 0x7f && (take_word(in, "\u202f") || take_word(in, "\u00a0"))))
        continue;
    return in->at > start;
}

static inline part take_digits(scanner *in, int most)
{
    part number = {0, 0};
    for (; number.digits < most && is_digit(peek(in)); number.digits++)
        number.value = number.value * 10 + (*in->at++ - '0');
    return number;
}

/* Takes one of `names`, whole or its first three letters or more. Returns which, from 1, or 0. */
static int take_name(scanner *in, const char *const *names)
{
    size_t size = 0;
    for (; in->at + size < in->end && (in->at[size] | ' ') >= 'a' && (in->at[size] | ' ') <= 'z';)
        size++;
    for (int i = 0; size >= 3 && names[i]; i++) {
        if ((*in->at | ' ') == *names[i] && strncasecmp(in->at, names[i], size) == 0) {
            in->at += size;
            return i + 1;
        }
    }
    return 0;
}

static inline bool take_part(scanner *in, part *next)
{
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", nullptr};
    *next = take_digits(in, 4);
    return next->digits || (next->value = take_name(in, months));
}

static inline bool take_divider(scanner *in)
{
    if (take(in, '-') || take(in, '/'))
        return true;
    bool mark = take(in, '.') || take(in, ',');
    return take_spaces(in) || mark;
}

/* Takes blanks and a zone's name, if that is what follows. */
static text take_zone_name(scanner *in)
{
    scanner name = *in;
    take_spaces(&name);
    text word = text_between(name.at, next_byte(name.at, name.end, ' '));
    if (!is_zone_name(word))
        return (text){in->at, 0};
    in->at = text_end(word);
    return word;
}

/* Subtracts an offset from the reading's time, or notes a name. */
static inline const char *take_zone(scanner *in, time_reading *reading)
{
    if (in->at == in->end)
        return nullptr;
    scanner zone = *in;
    bool apart = take_spaces(&zone);
    bool named = peek(&zone) > '9' && (take(&zone, 'Z') || take(&zone, 'z') ||
                                       take_word(&zone, "UTC") || take_word(&zone, "GMT"));
    bool west = take(&zone, '-');
    if (!west && !take(&zone, '+')) {
        if (named)
            *in = zone;
        else if (!(reading->zone = take_zone_name(in)).size)
            return nullptr;
        reading->traits |= HAS_ZONE | HAS_ZONE_NAME;
        return nullptr;
    }
    part hours = take_digits(&zone, 2);
    bool colon = take(&zone, ':');
    part minutes = take_digits(&zone, 2);
    bool whole = minutes.digits == 2 || (!minutes.digits && !colon);
    if (!whole || hours.digits < 2 - (named || colon || apart) || hours.value > 23 ||
        minutes.value > 59)
        return "has an offset that is not like +02:00";
    reading->time += (west ? 1 : -1) * (hours.value * HOUR + minutes.value * MINUTE);
    reading->traits |= HAS_ZONE;
    *in = zone;
    /* Go writes the name too: +0200 CEST. */
    if (in->at < in->end && take_zone_name(in).size)
        reading->traits |= HAS_ZONE_NAME;
    return nullptr;
}

/* `packed`: it may have no colons. Sets the reading's time, which an offset may move off the day.
 */
static inline const char *take_clock(scanner *in, bool packed, time_reading *reading)
{
    reading->traits |= HAS_CLOCK;
    part hour = take_digits(in, 2), second = {0, 2};
    bool colons = take(in, ':');
    part minute = take_digits(in, 2);
    if (colons ? take(in, ':') : is_digit(peek(in))) {
        second = take_digits(in, 2);
        reading->traits |= HAS_SECONDS;
    } else if (peek(in) == '.' || peek(in) == ',') {
        return unknown_form; /* a fraction of a minute */
    }
    if (!hour.digits || minute.digits != 2 || second.digits != 2 || !(colons || packed))
        return unknown_form;
    int64_t fraction = 0;
    if (take(in, '.') || take(in, ',')) {
        text digits = leading_digits(text_between(in->at, in->end));
        if (!digits.size)
            return unknown_form;
        fraction = fraction_of(digits, SECOND);
        in->at = text_end(digits);
    }

    scanner half = *in;
    take_spaces(&half);
    char letter = (char)(peek(&half) | ' ');
    if ((letter == 'a' || letter == 'p') &&
        (half.at++, take_word(&half, "m") || take_word(&half, ".m."))) {
        if (hour.value > 12)
            return no_such_clock;
        hour.value = hour.value % 12 + (letter == 'p' ? 12 : 0);
        reading->traits |= HAS_AM_PM;
        *in = half;
    }
    /* A leap second counts as the second after it, and 24:00 is the next midnight. */
    reading->time = hour.value * HOUR + minute.value * MINUTE + second.value * SECOND + fraction;
    if (minute.value > 59 || second.value > 60 || (hour.value > 23 && reading->time != DAY))
        return no_such_clock;
    return take_zone(in, reading);
}

const char *date_midnight(int year, int month, int day, int64_t *time)
{
    if (calendar_midnight(year, month, day, time))
        return nullptr;
    return year < FIRST_YEAR || year > LAST_YEAR ? out_of_range : "is not a day of the calendar";
}

static inline const char *midnight(part year, part month, part day, int64_t *time)
{
    if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || !day.digits || day.digits > 2)
        return unknown_form;
    if (year.digits == 2) /* as POSIX has it */
        year.value += year.value < 69 ? 2000 : 1900;
    return date_midnight(year.value, month.value, day.value, time);
}

/* Finds the day that three parts name, in each of the orders that they allow. */
static const char *place_day(const part parts[3], unsigned orders, bool dotted,
                             time_reading *reading)
{
    part a = parts[0], b = parts[1], c = parts[2];
    if (a.digits == 4 || (orders == YEAR_FIRST && c.digits != 4))
        return midnight(a, b, c, &reading->time);
    if (!a.digits)
        return midnight(c, a, b, &reading->time);
    if (!b.digits)
        return midnight(c, b, a, &reading->time);

    int64_t by_day = 0, by_month = 0, by_year = 0;
    const char *problem = midnight(c, b, a, &by_day);
    unsigned valid = (problem ? 0 : DAY_FIRST) | (midnight(c, a, b, &by_month) ? 0 : MONTH_FIRST);
    if (!(valid & orders))
        return valid ? "is not a date in the order of --time-format" : problem;
    valid &= orders;
    reading->time = valid & DAY_FIRST ? by_day : by_month;
    reading->orders = valid;
    if (valid == (DAY_FIRST | MONTH_FIRST))
        reading->month_first = (int16_t)((by_month - by_day) / DAY);
    /* Nobody puts a short year first with dots, or without padding the rest. */
    if ((orders & YEAR_FIRST) && !dotted && a.digits == 2 && b.digits == 2 && c.digits == 2 &&
        !midnight(a, b, c, &by_year)) {
        reading->orders |= YEAR_FIRST;
        reading->short_year = by_year != reading->time;
    }
    return nullptr;
}

/* The rest of "Jun 30 14:05:09 UTC 2020", after the month and day in `parts`. */
static const char *take_clock_and_year(scanner *in, part parts[3], time_reading *reading)
{
    const char *problem = take_clock(in, false, reading);
    if (!problem && in->at == in->end) {
        bool month_first = !parts[0].digits;
        reading->traits ^=
            HAS_YEAR | leap_day_traits(parts[!month_first].value, parts[month_first].value);
        parts[2] = (part){STAND_IN_YEAR, 4};
        return nullptr;
    }
    take_spaces(in);
    parts[2] = take_digits(in, 4);
    return problem || parts[2].digits == 4 ? problem : unknown_form;
}

/* Flattened, so that the scanner stays in registers. */
[[gnu::flatten]] const char *date_read(unsigned orders, text value, time_reading *reading)
{
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    nullptr};
    scanner in = {value.data, text_end(value)};
    if (starts_as_clock(value))
        return "has no date; give --time for the date and again for the clock";
    *reading = (time_reading){.traits = HAS_DAY | HAS_YEAR, .orders = ANY_ORDER};
    if (!is_digit(peek(&in)) && take_name(&in, weekdays))
        take_divider(&in);

    part parts[3];
    const char *problem = nullptr;
    if (!take_part(&in, &parts[0]))
        return unknown_form;
    bool packed = parts[0].digits == 4 && is_digit(peek(&in)), dotted = peek(&in) == '.';
    if (packed) {
        parts[1] = take_digits(&in, 2);
        parts[2] = take_digits(&in, 2);
        if (parts[2].digits != 2)
            return unknown_form;
    } else {
        if (!take_divider(&in) || !take_part(&in, &parts[1]) || !take_divider(&in))
            return unknown_form;
        if (starts_as_clock(text_between(in.at, in.end)))
            problem = parts[0].digits && parts[1].digits ? unknown_form
                                                         : take_clock_and_year(&in, parts, reading);
        else if (!take_part(&in, &parts[2]) || is_digit(peek(&in)))
            return unknown_form;
    }

    if (!problem && !(reading->traits & HAS_CLOCK) && in.at < in.end) {
        bool marked = take(&in, 'T') || take(&in, 't');
        if (!marked && !take(&in, ':') && !take(&in, '_')) {
            take(&in, ',');
            take_spaces(&in);
        }
        problem = take_clock(&in, packed || marked, reading);
    }
    if (!problem && in.at < in.end)
        return unknown_form;
    int64_t clock = reading->time;
    if (!problem)
        problem = place_day(parts, orders, dotted, reading);
    reading->time += clock;
    return problem;
}
