/* SPDX-License-Identifier: MIT */
/* The options that say how to read the input. Both commands take them from here. */
#ifndef CLI_INPUT_OPTIONS_H
#define CLI_INPUT_OPTIONS_H

#include "times.h"

/* What --key or --time names: a column by its number, or else a heading, a name= or a member. */
typedef struct {
    const char *name;
    size_t number; /* from 1; 0 if `name` is not a number */
} column;

constexpr size_t TIME_FIELDS_MAX = 8;

typedef enum : uint8_t { HEADER_UNKNOWN, HEADER_PRESENT, HEADER_ABSENT } header_choice;

/* What was not given is zero. */
typedef struct {
    bool timed; /* a line must hold its beat's time: not so in `watch` */
    column key, times[TIME_FIELDS_MAX];
    size_t time_count;
    char separator;
    header_choice header;
    const char *pattern;
    time_format format;
    const char *zone;
    int year;
} input_options;

/* What getopt_long returns for each. A command's own options keep below these. */
enum : int {
    OPTION_KEY = 256,
    OPTION_SEPARATOR,
    OPTION_HEADER,
    OPTION_NO_HEADER,
    OPTION_PATTERN,
    OPTION_TIME,
    OPTION_TIME_FORMAT,
    OPTION_ZONE,
    OPTION_YEAR
};

/* clang-format off */
#define INPUT_OPTIONS \
    {"key", required_argument, nullptr, OPTION_KEY}, \
    {"separator", required_argument, nullptr, OPTION_SEPARATOR}, \
    {"header", no_argument, nullptr, OPTION_HEADER}, \
    {"no-header", no_argument, nullptr, OPTION_NO_HEADER}, \
    {"pattern", required_argument, nullptr, OPTION_PATTERN}, \
    {"time", required_argument, nullptr, OPTION_TIME}, \
    {"time-format", required_argument, nullptr, OPTION_TIME_FORMAT}, \
    {"zone", required_argument, nullptr, OPTION_ZONE}, \
    {"year", required_argument, nullptr, OPTION_YEAR}
/* clang-format on */

input_options input_options_new(bool timed);

/* These two return 0, or report bad usage. */
int input_option(input_options *options, int option, const char *value);
int input_options_check(const input_options *options);

static inline const char *input_command(const input_options *options)
{
    return options->timed ? "replay" : "watch";
}

/* The name that --separator takes for it, quoted for a shell. */
const char *separator_name(char separator, char room[static 4]);

#endif
