/* SPDX-License-Identifier: MIT */
#include "report.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

#include "escape.h"

static void begin_message(const char *format, va_list arguments)
{
    fputs("lapse: ", stderr);
    vfprintf(stderr, format, arguments);
}

void report(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    begin_message(format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

int report_failure(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    begin_message(format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return STATUS_FAILED;
}

int report_usage(const char *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    begin_message(format, arguments);
    va_end(arguments);
    fprintf(stderr, " (see lapse %s%s--help)\n", command ? command : "", command ? " " : "");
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
    bool cut = bytes.size > QUOTE_SHOWN;
    char *end = put_key(result.string + 1, (text){bytes.data, cut ? QUOTE_SHOWN : bytes.size});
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
