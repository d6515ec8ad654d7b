/* SPDX-License-Identifier: MIT */
#include "options.h"

#include <stdlib.h>
#include <time.h>

#include "calendar.h"
#include "report.h"
#include "split.h"
#include "zones.h"

static const struct {
    const char *name;
    char separator;
} separators[] = {{"tab", '\t'},  {"blanks", BLANKS}, {"\\t", '\t'},     {"space", BLANKS},
                  {"comma", ','}, {"bar", '|'},       {"semicolon", ';'}};

input_options input_options_new(bool timed)
{
    return (input_options){.timed = timed, .format = time_format_automatic(time(nullptr) * SECOND)};
}

const char *separator_name(char separator, char room[static 4])
{
    if (is_blank(separator))
        return separators[separator == BLANKS].name;
    return memcpy(room, (char[]){'\'', separator, '\'', '\0'}, 4);
}

static int column_option(const char *command, const char *option, const char *value, column *result)
{
    constexpr size_t MOST_DIGITS = 6;
    size_t digits = strspn(value, "0123456789");
    bool numeric = !value[digits] && digits <= MOST_DIGITS;
    *result = (column){value, numeric ? strtoul(value, nullptr, 10) : 0};
    if (numeric && !result->number)
        return report_usage(command, "%s takes a name, or a column number from 1", option);
    return 0;
}

static int separator_option(input_options *options, const char *value)
{
    options->separator = (char)(*value && !value[1] && !strchr("\"\r\n", *value) ? *value : '\0');
    for (size_t i = 0; i < sizeof separators / sizeof *separators; i++)
        if (strcasecmp(value, separators[i].name) == 0)
            options->separator = separators[i].separator;
    if (options->separator)
        return 0;
    return report_usage(input_command(options),
                        "--separator %s is not one character, tab or blanks; --pattern reads "
                        "other shapes",
                        QUOTED(value));
}

static int header_option(input_options *options, header_choice choice)
{
    if (options->header && options->header != choice)
        return report_usage(input_command(options), "--header cannot go with --no-header");
    options->header = choice;
    return 0;
}

static int time_option(input_options *options, int option, const char *value)
{
    const char *command = input_command(options), *problem;
    if (!options->timed)
        return report_usage(command, "beats are timed on arrival, so --time, --time-format, --zone "
                                     "and --year are only for replay");
    switch (option) {
    case OPTION_TIME:
        if (options->time_count == TIME_FIELDS_MAX)
            return report_usage(command, "--time is given over %zu times", TIME_FIELDS_MAX);
        return column_option(command, "--time", value, &options->times[options->time_count++]);
    case OPTION_TIME_FORMAT:
        problem = time_format_parse(value, &options->format);
        return problem ? report_usage(command, "--time-format %s %s", QUOTED(value), problem) : 0;
    case OPTION_ZONE:
        if (zone_select(options->zone = value))
            return 0;
        return report_usage(command,
                            "--zone %s is not in the system's time zone database (tzdata); give a "
                            "name such as Europe/Berlin, UTC, or an offset such as +05:30",
                            QUOTED(value));
    default:
        if (strlen(value) == 4 && leading_digits(text_of(value)).size == 4)
            options->year = (int)strtol(value, nullptr, 10);
        if (options->year >= FIRST_YEAR && options->year <= LAST_YEAR)
            return 0;
        return report_usage(command, "--year %s is not a year from %d to %d", QUOTED(value),
                            FIRST_YEAR, LAST_YEAR);
    }
}

int input_option(input_options *options, int option, const char *value)
{
    switch (option) {
    case OPTION_KEY:
        return column_option(input_command(options), "--key", value, &options->key);
    case OPTION_SEPARATOR:
        return separator_option(options, value);
    case OPTION_HEADER:
        return header_option(options, HEADER_PRESENT);
    case OPTION_NO_HEADER:
        return header_option(options, HEADER_ABSENT);
    case OPTION_PATTERN:
        options->pattern = value;
        return 0;
    default:
        return time_option(options, option, value);
    }
}

int input_options_check(const input_options *options)
{
    const char *command = input_command(options);
    if (options->pattern) {
        if (!options->key.name && !options->time_count && !options->separator)
            return 0;
        return report_usage(command, "--pattern finds the key and the time itself, so it cannot go "
                                     "with --key, --time or --separator");
    }
    if (!options->key.name && (options->timed || options->separator))
        return report_usage(command, "--key is needed");
    if (options->timed && !options->time_count)
        return report_usage(command, "--time is needed");
    return 0;
}
