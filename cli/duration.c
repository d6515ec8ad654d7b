/* SPDX-License-Identifier: MIT */
#include "duration.h"

#include <inttypes.h>
#include <stdio.h>

#include "calendar.h"
#include "report.h"

/* Longest first. The first name of each length is the one that is printed. */
static const struct unit {
    const char *name;
    uint64_t length;
} units[] = {{"d", DAY},          {"h", HOUR},         {"m", MINUTE},
             {"min", MINUTE},     {"s", SECOND},       {"ms", MILLISECOND},
             {"us", MICROSECOND}, {"µs", MICROSECOND}, {"ns", 1}};

static const char too_long[] = "is over the limit of 36500d";

static const struct unit *find_unit(text name)
{
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (text_equal(name, text_of(units[i].name)))
            return &units[i];
    return nullptr;
}

/* Reads one number and its unit, and adds them to `total`. */
static const char *add_term(const char **at, uint64_t *total)
{
    static const char digits[] = "0123456789";
    text whole = {*at, strspn(*at, digits)};
    const char *next = text_end(whole) + (*text_end(whole) == '.');
    text fraction = {next, strspn(next, digits)};
    if (!whole.size && !fraction.size)
        return "is not a duration, such as 30s or 1h30m";
    text name = {text_end(fraction), strcspn(text_end(fraction), ".0123456789")};
    const struct unit *unit = find_unit(text_trim(name));
    if (!unit)
        return "needs a unit: ns, us, ms, s, m, h or d";
    *at = text_end(name);

    uint64_t count = 0, part = 0;
    for (size_t i = 0; i < whole.size; i++) {
        if (count > DURATION_MAX / unit->length / 10)
            return too_long;
        count = count * 10 + (uint64_t)(whole.data[i] - '0');
    }
    for (size_t i = fraction.size; i-- > 0;) {
        part += (uint64_t)(fraction.data[i] - '0') * unit->length;
        if (part % 10)
            return "is finer than a nanosecond";
        part /= 10;
    }
    *total += count * unit->length + part;
    return *total > DURATION_MAX ? too_long : nullptr;
}

const char *duration_parse(const char *string, uint64_t *duration)
{
    uint64_t total = 0;
    do {
        const char *problem = add_term(&string, &total);
        if (problem)
            return problem;
    } while (*string);
    *duration = total;
    return nullptr;
}

int duration_option(const char *command, const char *option, const char *value, uint64_t *duration)
{
    const char *problem = duration_parse(value, duration);
    if (problem ? strcmp(value, "0") == 0 : *duration == 0)
        problem = "must be more than zero";
    return problem ? report_usage(command, "%s %s %s", option, QUOTED(value), problem) : 0;
}

duration_text duration_format(uint64_t duration)
{
    duration_text result = {"0s"};
    char *out = result.string;
    for (const struct unit *unit = units; duration; unit++) {
        bool last = unit->length <= SECOND;
        if (duration < unit->length && !(last && out > result.string))
            continue;
        out += sprintf(out, "%" PRIu64, duration / unit->length);
        duration %= unit->length;
        if (last && duration)
            *out++ = '.';
        for (uint64_t place = unit->length / 10; last && duration; duration %= place, place /= 10)
            *out++ = (char)('0' + duration / place);
        out = stpcpy(out, unit->name);
    }
    return result;
}
