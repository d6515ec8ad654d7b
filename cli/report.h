/* SPDX-License-Identifier: MIT */
/* Exit statuses, and messages on standard error. A message is one line that starts "lapse: ". */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "text.h"

constexpr int STATUS_DONE = 0;
constexpr int STATUS_FAILED = 1; /* bad input, or a failure to read or write */
constexpr int STATUS_USAGE = 2;

[[gnu::format(printf, 1, 2)]] void report(const char *format, ...);

/* From now on, a message that standard error has no room for is dropped, and counted in the next.
 */
void report_without_waiting(void);

/* Reports, and returns STATUS_FAILED. */
[[gnu::format(printf, 1, 2)]] int report_failure(const char *format, ...);

/* Reports, points to the help of `command` (NULL: the program's), and returns STATUS_USAGE. */
[[gnu::format(printf, 2, 3)]] int report_usage(const char *command, const char *format, ...);

/* report_usage for the ':' or '?' that getopt_long returned. Its short options start with ':'. */
int report_option(const char *command, int result, char **argv);

/* Flushes standard output. Returns STATUS_DONE, or reports why some of it was lost. */
int finish_output(void);

/* Somebody's bytes made fit for a message: in quotes, escaped like a key, and cut if long or before
 * the password of a URL. */
constexpr size_t QUOTE_SHOWN = 64;
typedef struct {
    char string[4 * QUOTE_SHOWN + sizeof "''..."];
} quotation;

quotation quote(text bytes);

/* For an argument of a call: the result lasts until that call returns. */
#define QUOTED(c_string) (quote(text_of(c_string)).string)

/* Quoted names with commas between, for a message. All zeros is empty; too many end in "...". */
typedef struct {
    char string[1024];
} name_list;

void name_list_add(name_list *names, text name);

#endif
