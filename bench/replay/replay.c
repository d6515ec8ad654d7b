/* SPDX-License-Identifier: MIT */
/*
 * Times `lapse replay` as a user runs it, from start to exit, on files in the page cache.
 *
 *     bench_replay [--quick | --check] [mawk | orders | formats | options | scale |
 * scale-shuffled]...
 *
 * Every run must print as many lines as the log has transitions. The log goes in $TMPDIR.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <csv.h>

#include "log.h"
#include "measure.h"
#include "support/process.h"

constexpr size_t THOUSAND = 1000;
constexpr size_t MILLION = 1'000'000;
constexpr size_t RUNS = 3;

typedef struct {
    const char *group, *label;
    log_shape shape;
    const char *option; /* one more for replay; a pattern takes the place of the columns */
    bool packed;
} workload;

static const workload workloads[] = {
    {"mawk", "epoch", {LOG_EPOCH, LOG_SORTED, THOUSAND, 10000000, 30}, nullptr, false},
    {"mawk", "epoch", {LOG_EPOCH, LOG_SORTED, MILLION, 10000000, 30}, nullptr, false},
    {"orders", "reversed", {LOG_EPOCH, LOG_REVERSED, THOUSAND, 10000000, 30}, nullptr, false},
    {"orders", "reversed", {LOG_EPOCH, LOG_REVERSED, MILLION, 10000000, 30}, nullptr, false},
    {"orders", "shuffled", {LOG_EPOCH, LOG_SHUFFLED, THOUSAND, 10000000, 30}, nullptr, false},
    {"orders", "shuffled", {LOG_EPOCH, LOG_SHUFFLED, MILLION, 10000000, 30}, nullptr, false},
    {"orders", "shuffled ISO", {LOG_ISO, LOG_SHUFFLED, THOUSAND, 10000000, 30}, nullptr, false},
    {"formats", "ISO", {LOG_ISO, LOG_SORTED, THOUSAND, 2000000, 30}, nullptr, false},
    {"formats", "quoted", {LOG_QUOTED, LOG_SORTED, THOUSAND, 2000000, 30}, nullptr, false},
    {"formats", "access log", {LOG_ACCESS, LOG_SORTED, THOUSAND, 2000000, 30}, nullptr, false},
    {"formats", "name=value", {LOG_PAIRS, LOG_SORTED, THOUSAND, 2000000, 30}, nullptr, false},
    {"formats", "JSON lines", {LOG_JSON, LOG_SORTED, THOUSAND, 2000000, 30}, nullptr, false},
    {"formats", "1 s timeout", {LOG_EPOCH, LOG_SORTED, THOUSAND, 2000000, 1}, nullptr, false},
    {"options", "no zone", {LOG_LOCAL, LOG_SORTED, THOUSAND, 10000000, 30}, nullptr, false},
    {"options",
     "--zone",
     {LOG_LOCAL, LOG_SORTED, THOUSAND, 10000000, 30},
     "--zone=Europe/Berlin",
     false},
    {"options",
     "--pattern",
     {LOG_LOCAL, LOG_SORTED, THOUSAND, 10000000, 30},
     "--pattern=^(?<time>[^,]+),(?<key>.+)",
     false},
    {"options", "gzip", {LOG_LOCAL, LOG_SORTED, THOUSAND, 10000000, 30}, nullptr, true},
    {"scale", "epoch", {LOG_EPOCH, LOG_SORTED, THOUSAND, 10000000, 30}, nullptr, false},
    {"scale", "epoch", {LOG_EPOCH, LOG_SORTED, THOUSAND, 100000000, 30}, nullptr, false},
    {"scale", "epoch", {LOG_EPOCH, LOG_SORTED, 10000000, 100000000, 30}, nullptr, false},
    {"scale-shuffled",
     "shuffled",
     {LOG_EPOCH, LOG_SHUFFLED, THOUSAND, 100000000, 30},
     nullptr,
     false}};

/* It takes the rows to be sorted, checks nothing, and prints times as they came, in no order. */
static const char script[] =
    "{ seen = last[$2]; last[$2] = now = $1 + 0\n"
    "  if (seen && now - seen > timeout)\n"
    "      printf \"%d\\tdown\\t%s\\t%d\\n%d\\tup\\t%s\\t%d\\n\",\n"
    "             seen + timeout, $2, seen, now, $2, seen }\n"
    "END { for (key in last) if (now - last[key] > timeout)\n"
    "          printf \"%d\\tdown\\t%s\\t%d\\n\", last[key] + timeout, key, last[key] }";

static char input[4096], output[4096];

static void remove_files(void)
{
    unlink(input);
    unlink(output);
}

static void create_file(char *path, size_t size)
{
    const char *folder = getenv("TMPDIR");
    snprintf(path, size, "%s/lapse-bench-XXXXXX", folder ? folder : "/tmp");
    int descriptor = mkstemp(path);
    if (descriptor < 0)
        measure_fail("cannot create %s", path);
    close(descriptor);
}

static void count_row(int, void *count)
{
    ++*(size_t *)count;
}

/* Reads a file with libcsv, and does nothing with its fields. */
static size_t count_rows(const char *path)
{
    static char buffer[128 << 10];
    size_t count = 0;
    struct csv_parser parser;
    FILE *file = fopen(path, "r");
    if (!file || csv_init(&parser, 0) != 0)
        measure_fail("cannot read %s", path);
    while (!feof(file) && !ferror(file)) {
        size_t size = fread(buffer, 1, sizeof buffer, file);
        if (csv_parse(&parser, buffer, size, nullptr, count_row, &count) != size)
            measure_fail("libcsv cannot parse %s: %s", path, csv_strerror(csv_error(&parser)));
    }
    if (ferror(file) || csv_fini(&parser, nullptr, count_row, &count) != 0)
        measure_fail("cannot read %s to its end", path);
    csv_free(&parser);
    fclose(file);
    return count;
}

static double time_libcsv(size_t rows)
{
    uint64_t start = measure_clock(CLOCK_MONOTONIC);
    if (count_rows(input) != rows)
        measure_fail("libcsv miscounted the rows");
    return (double)(measure_clock(CLOCK_MONOTONIC) - start);
}

static double time_program(const char *const *arguments, size_t lines, size_t *peak_memory)
{
    if (truncate(output, 0) != 0)
        measure_fail("cannot empty %s", output);
    uint64_t start = measure_clock(CLOCK_MONOTONIC);
    process child = process_start(arguments, &(process_options){.output = output});
    process_result result = process_finish(&child, nullptr, 0);
    uint64_t elapsed = measure_clock(CLOCK_MONOTONIC) - start;
    if (result.status != 0 || count_rows(output) != lines)
        measure_fail("%s did not print %zu lines: %s", arguments[0], lines, result.errors);
    *peak_memory = result.peak_memory;
    process_result_free(&result);
    return (double)elapsed;
}

/* Prints the median time for a row, and its range. Returns the median. */
static double print_times(const char *subject, double *times, size_t rows)
{
    double median = measure_percentile(times, RUNS, 0.5);
    printf("  %s %5.1f ns a row (%.1f to %.1f)", subject, median / (double)rows,
           times[0] / (double)rows, times[RUNS - 1] / (double)rows);
    return median;
}

static void pack_input(void)
{
    process child =
        process_start(ARGUMENTS("gzip"), &(process_options){.input = input, .output = output});
    process_result result = process_finish(&child, nullptr, 0);
    if (result.status != 0 || rename(output, input) != 0)
        measure_fail("cannot pack %s: %s", input, result.errors);
    process_result_free(&result);
    create_file(output, sizeof output);
}

static void run(const workload *work, size_t shrink)
{
    static const char program[] = BIN_DIR "/lapse";
    log_shape shape = work->shape;
    shape.rows /= shrink;
    shape.keys /= shape.keys > THOUSAND ? shrink : 1;
    log_write(&shape, input);
    if (work->packed)
        pack_input();
    size_t lines = log_transitions(&shape), memory, mawk_memory;
    char timeout[16], variable[32];
    snprintf(timeout, sizeof timeout, "%us", shape.timeout);
    snprintf(variable, sizeof variable, "timeout=%u", shape.timeout);

    bool named = shape.format >= LOG_PAIRS, access = shape.format == LOG_ACCESS;
    const char *arguments[] = {program,
                               "replay",
                               "--timeout",
                               timeout,
                               input,
                               named    ? "--key=key"
                               : access ? "--key=1"
                                        : "--key=2",
                               named    ? "--time=time"
                               : access ? "--time=4"
                                        : "--time=1",
                               work->option,
                               nullptr};
    if (work->option && strstr(work->option, "--pattern"))
        arguments[5] = work->option, arguments[6] = nullptr;

    bool peers = strcmp(work->group, "mawk") == 0;
    double ours[RUNS], mawk[RUNS], libcsv[RUNS];
    for (size_t i = 0; i < RUNS; i++) {
        ours[i] = time_program(arguments, lines, &memory);
        if (peers) {
            mawk[i] = time_program(ARGUMENTS("mawk", "-F,", "-v", variable, script, input), lines,
                                   &mawk_memory);
            libcsv[i] = time_libcsv(shape.rows);
        }
    }
    printf("%s, %zu keys, %zu rows, %zu lines out\n", work->label, shape.keys, shape.rows, lines);
    double median = print_times("replay      ", ours, shape.rows);
    printf(", %zu MiB, %.1f bytes a row\n", memory >> 20, (double)memory / (double)shape.rows);
    if (peers) {
        double theirs = print_times("mawk        ", mawk, shape.rows);
        printf(", %zu MiB: replay is %.1fx\n", mawk_memory >> 20, theirs / median);
        print_times("libcsv alone", libcsv, shape.rows);
        putchar('\n');
    }
    fflush(stdout);
}

static bool is_chosen(const char *group, int argc, char **argv)
{
    bool any = false;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], group) == 0)
            return true;
        any |= argv[i][0] != '-';
    }
    return !any;
}

int main(int argc, char **argv)
{
    static const size_t shrink[] = {[EFFORT_CHECK] = 1000, [EFFORT_QUICK] = 10, [EFFORT_FULL] = 1};
    atexit(remove_files);
    create_file(input, sizeof input);
    create_file(output, sizeof output);
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
        if (is_chosen(workloads[i].group, argc, argv))
            run(&workloads[i], shrink[measure_effort(argc, argv)]);
    return 0;
}
