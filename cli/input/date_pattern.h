/* SPDX-License-Identifier: MIT */
/* The patterns of --time-format: strptime's, with %f for a fraction and %Z for a zone's name. */
#ifndef CLI_INPUT_DATE_PATTERN_H
#define CLI_INPUT_DATE_PATTERN_H

#include "times.h"

/* Puts `pattern` in the format, unless strptime would drop part of it. As time_format_parse. */
const char *date_pattern_check(const char *pattern, time_format *format);

/* As time_read. */
const char *date_pattern_read(const time_format *format, text value, time_reading *reading);

#endif
