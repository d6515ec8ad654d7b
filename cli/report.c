/* SPDX-License-Identifier: MIT */
#include "report.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "escape.h"

static bool may_wait = true;
static size_t dropped;

void report_without_waiting(void)
{
    may_wait = false;
}

/* In one write, which a pipe with any room takes without blocking. */
static void write_message(const char *ending, const char *format, va_list arguments)
{
    char message[PIPE_BUF - 256], lost[96] = "";
    if (!may_wait && poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) == 0) {
        dropped++;
        return;
    }
    if (dropped)
        snprintf(lost, sizeof lost, "lapse: messages lost while standard error was full: %zu\n",
                 dropped);
    dropped = 0;
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "%slapse: %s%s\n", lost, message, ending);
}

void report(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_message("", format, arguments);
    va_end(arguments);
}

int report_failure(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_message("", format, arguments);
    va_end(arguments);
    return STATUS_FAILED;
}

int report_usage(const char *command, const char *format, ...)
{
    char ending[64];
    snprintf(ending, sizeof ending, " (see lapse %s%s--help)", command ? command : "",
             command ? " " : "");
    va_list arguments;
    va_start(arguments, format);
    write_message(ending, format, arguments);
    va_end(arguments);
    return STATUS_USAGE;
}

int report_option(const char *command, int result, char **argv)
{
    const char *option = argv[optind - 1];
    if (result == ':')
        return report_usage(command, "%s needs a value", option);
    /* Within a cluster of short options, optind has not moved on yet. */
    const char letter[] = {'-', (char)optopt, '\0'};
    if (optopt && argv[optind] && strncmp(argv[optind], letter, 2) == 0)
        option = letter;
    return report_usage(command, "unknown option %s", QUOTED(option));
}

int finish_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return STATUS_DONE;
    return report_failure("cannot write to standard output: %s", strerror(errno));
}

quotation quote(text bytes)
{
    quotation result = {"'"};
    const char *url = memmem(bytes.data, bytes.size, "://", 3);
    bool has_login = url && text_has(text_between(url, text_end(bytes)), '@');
    size_t shown = has_login ? (size_t)(url + 3 - bytes.data) : bytes.size;
    shown = shown < QUOTE_SHOWN ? shown : QUOTE_SHOWN;
    bool cut = shown < bytes.size;
    char *end = put_key(result.string + 1, (text){bytes.data, shown});
    stpcpy(end, cut ? "...'" : "'");
    return result;
}

void name_list_add(name_list *names, text name)
{
    static const char more[] = ", ...";
    quotation next = quote(name);
    size_t used = strlen(names->string);
    char *end = names->string + used;
    if (used && end[-1] == '.')
        return;
    if (used + strlen(", ") + strlen(next.string) + sizeof more > sizeof names->string)
        stpcpy(end, more);
    else
        stpcpy(stpcpy(end, used ? ", " : ""), next.string);
}
