/* SPDX-License-Identifier: MIT */
/* Exit statuses, and messages on standard error. A message is one line that starts "lapse: ". */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "text.h"

enum {
    STATUS_DONE = 0,
    STATUS_FAILED = 1, /* bad input, or a failure to read or write */
    STATUS_USAGE = 2
};

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

void report(const char *format, ...) PRINTF_LIKE(1);

/* From now on, a message that standard error has no room for is dropped, and counted in the next.
 */
void report_without_waiting(void);

/* Reports, and returns STATUS_FAILED. */
int report_failure(const char *format, ...) PRINTF_LIKE(1);

/* Reports, points to the help of `command` (NULL: the program's), and returns STATUS_USAGE. */
int report_usage(const char *command, const char *format, ...) PRINTF_LIKE(2);

/* report_usage for the ':' or '?' that getopt_long returned. Its short options start with ':'. */
int report_option(const char *command, int result, char **argv);

/* Flushes standard output. Returns STATUS_DONE, or reports why some of it was lost. */
int finish_output(void);

/* Somebody's bytes made fit for a message: in quotes, escaped like a key, and cut if long or before
 * the password of a URL. */
enum { QUOTE_SHOWN = 64 };
typedef struct {
    char string[(size_t)4 * QUOTE_SHOWN + sizeof "''..."];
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
