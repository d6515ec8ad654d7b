/* SPDX-License-Identifier: MIT */
#include "measure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

effort measure_effort(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--check") == 0)
            return EFFORT_CHECK;
        if (strcmp(argv[i], "--quick") == 0)
            return EFFORT_QUICK;
    }
    return EFFORT_FULL;
}

uint64_t measure_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double measure_percentile(double *values, size_t count, double fraction)
{
    qsort(values, count, sizeof *values, compare_doubles);
    size_t rank = (size_t)(fraction * (double)count);
    return values[rank < count ? rank : count - 1];
}

size_t measure_resident(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        measure_fail("cannot read /proc/self/statm");
    fclose(file);
    return strtoul(line + strcspn(line, " "), nullptr, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

void *measure_alloc(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        measure_fail("no memory for %zu items of %zu bytes", count, size);
    return memory;
}

void measure_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}
