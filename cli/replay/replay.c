/* SPDX-License-Identifier: MIT */
/*
 * lapse replay: loads every beat, sorts them, and plays them. Nothing is printed until all the
 * input has been read, since the last row may be the earliest, or may be bad.
 */
#include "replay.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "calendar.h"
#include "duration.h"
#include "gaps.h"
#include "line_file.h"
#include "load.h"
#include "local_times.h"
#include "play.h"
#include "report.h"
#include "sort.h"
#include "sparse_gaps.h"
#include "summary.h"
#include "timeouts.h"

static const char command[] = "replay";

static const char help[] =
    "Usage: lapse replay --timeout DURATION --key FIELD --time FIELD [OPTION...] [FILE...]\n"
    "  or:  lapse replay --timeout DURATION --pattern REGEX [OPTION...] [FILE...]\n"
    "Find the outages in logs of beats: CSV and its kin, JSON lines or text logs, plain or\n"
    "gzip, with rows in any order. With no FILE, or with -, read standard input.\n"
    "\n"
    "  --timeout DURATION    the silence that a key is allowed, such as 30s or 1h30m\n"
    "  --timeouts FILE       other timeouts for some keys, in lines such as: 2h battery-*\n"
    "  --key FIELD           who beat: a header name, a name=, a JSON member, or a number\n"
    "  --time FIELD          when; give it again to join a date, a clock and a zone\n"
    "  --pattern REGEX       or a PCRE2 pattern with groups (?<key>...) and (?<time>...)\n"
    "  --skip-bad            count the rows with no readable key or time, and go on\n"
    "  --summary             print a row for each key that had an outage, worst first\n"
    "  --gaps                show the gaps between beats, to help choose a timeout\n"
    "  --json                print JSON lines\n"
    "\n"
    "Where the input cannot settle it:\n"
    "  --separator CHAR      what stands between fields: a character, tab or blanks\n"
    "  --header              there is a header; --no-header says that there is none\n"
    "  --time-format FORMAT  dmy, mdy, ymd, s, ms, us, ns, excel, or a strptime pattern\n"
    "                        such as '%d.%m.%Y %H.%M'\n"
    "  --zone ZONE           of times that have none, such as Europe/Berlin (default: UTC)\n"
    "  --year YEAR           of the first row, where dates have none (default: the latest\n"
    "                        that puts no row in the future)\n"
    "\n"
    "Each line of output is: when, down or up, the key, and its last beat before that.\n"
    "Exit status: 0 done, 1 bad input or I/O failure, 2 bad usage.\n";

typedef struct {
    input_options input;
    uint64_t timeout;
    const char *timeouts_path;
    timeout_table timeouts;
    bool skip_bad, summary, gaps, json, help;
} settings;

static int take_option(settings *chosen, int option, char **argv)
{
    bool *flags[] = {['b'] = &chosen->skip_bad,
                     ['g'] = &chosen->gaps,
                     ['h'] = &chosen->help,
                     ['j'] = &chosen->json,
                     ['s'] = &chosen->summary};
    if (option >= OPTION_KEY)
        return input_option(&chosen->input, option, optarg);
    if (option == 'o')
        return duration_option(command, "--timeout", optarg, &chosen->timeout);
    if (option == 'T') {
        if (chosen->timeouts_path)
            return report_usage(command, "--timeouts is given twice");
        chosen->timeouts_path = optarg;
        return STATUS_DONE;
    }
    if (option == '?' || option == ':')
        return report_option(command, option, argv);
    *flags[option] = true;
    return STATUS_DONE;
}

static int read_options(settings *chosen, int argc, char **argv)
{
    static const struct option options[] = {{"timeout", required_argument, nullptr, 'o'},
                                            INPUT_OPTIONS,
                                            {"skip-bad", no_argument, nullptr, 'b'},
                                            {"summary", no_argument, nullptr, 's'},
                                            {"gaps", no_argument, nullptr, 'g'},
                                            {"json", no_argument, nullptr, 'j'},
                                            {"help", no_argument, nullptr, 'h'},
                                            {"timeouts", required_argument, nullptr, 'T'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, ":h", options, nullptr)) != -1;)
        if (take_option(chosen, option, argv))
            return STATUS_USAGE;
    if (chosen->help)
        return STATUS_DONE;
    if (!chosen->timeout && !chosen->gaps)
        return report_usage(command, "--timeout is needed; --gaps helps to choose one");
    if (chosen->summary && chosen->gaps)
        return report_usage(command, "--summary cannot go with --gaps");
    if (chosen->timeouts_path && chosen->gaps)
        return report_usage(
            command, "--timeouts cannot go with --gaps, which tries one timeout for all keys");
    return input_options_check(&chosen->input);
}

static int load_path(loader *into, const char *path)
{
    if (strcmp(path, "-") == 0)
        return load(into, STDIN_FILENO, "standard input");
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return report_failure("cannot open %s: %s", path, strerror(errno));
    int status = load(into, descriptor, path);
    close(descriptor);
    return status;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void report_totals(const settings *chosen, const loader *loaded, outage_totals found)
{
    const history *past = &loaded->past;
    size_t keys = history_keys(past) - past->idle_keys, skipped = loaded->bad.skipped;
    fprintf(stderr, "lapse: %zu beat%s of %zu key%s", past->count, plural(past->count), keys,
            plural(keys));
    if (past->count)
        fprintf(stderr, " from %s to %s", TIME_TEXT(past->beats[0].time),
                TIME_TEXT(past->beats[past->count - 1].time));
    if (!chosen->gaps)
        fprintf(stderr, ": %" PRIu64 " down, %" PRIu64 " up", found.downs, found.ups);
    if (chosen->skip_bad)
        fprintf(stderr, "; %zu bad row%s skipped", skipped, plural(skipped));
    if (chosen->input.pattern)
        fprintf(stderr, "; %" PRIu64 " line%s did not match --pattern", loaded->reader.unmatched,
                plural(loaded->reader.unmatched));
    if (past->marks & MARK_NO_YEAR)
        fprintf(stderr, "; dates with no year start in %d", loaded->first_year);
    if ((past->marks & MARK_NO_ZONE) && !chosen->input.zone)
        fputs("; times with no zone were read as UTC", stderr);
    fputc('\n', stderr);
}

static int read_timeouts(settings *chosen)
{
    line_file lines = {
        .path = chosen->timeouts_path, .take = timeouts_add_line, .context = &chosen->timeouts};
    return lines.path && line_file_read(&lines, SIZE_MAX) != LINES_DONE ? STATUS_FAILED
                                                                        : STATUS_DONE;
}

static void give_timeouts(const timeout_table *timeouts, lapse_monitor *monitor)
{
    lapse_key_info info;
    for (lapse_key_id cursor = 0;
         timeouts->shortest && lapse_monitor_each(monitor, &cursor, &info);)
        lapse_monitor_set_timeout(monitor, info.id,
                                  timeouts_match(timeouts, (text){info.key, info.size}));
}

static int run(settings *chosen, loader *into, char **paths, outage_totals *found)
{
    history *past = &into->past;
    if (read_timeouts(chosen))
        return STATUS_FAILED;
    int status = *paths ? STATUS_DONE : load_path(into, "-");
    while (!status && *paths)
        status = load_path(into, *paths++);
    if (status || (status = loader_finish(into)))
        return status;
    progress_show(&into->progress, "sorting", past->count, 0, 0);
    sort_beats(past->beats, past->count);
    progress_yield(&into->progress);
    if (chosen->gaps)
        return into->unplaced.file ? refuse_repeated_hour(into->unplaced)
                                   : print_gaps(past, chosen->timeout, chosen->json);
    give_timeouts(&chosen->timeouts, past->monitor);
    if (into->unplaced.file && !unplaced_beats_are_harmless(past))
        return refuse_repeated_hour(into->unplaced);
    if ((past->marks & MARK_NO_ZONE) && !chosen->input.zone && check_sparse_gaps(past))
        return STATUS_FAILED;
    if (chosen->summary)
        return print_summary(past, chosen->json, found);
    status = play(past, chosen->json, &into->progress);
    const lapse_monitor_counters *counters = lapse_monitor_count(past->monitor);
    *found = (outage_totals){counters->downs, counters->ups};
    return status;
}

int replay_main(int argc, char **argv)
{
    settings chosen = {.input = input_options_new(true)};
    if (read_options(&chosen, argc, argv))
        return STATUS_USAGE;
    if (chosen.help) {
        fputs(help, stdout);
        return finish_output();
    }
    char *notes = nullptr;
    size_t size;
    loader into = {.bad.skip = chosen.skip_bad,
                   .progress = progress_start(),
                   .notes = open_memstream(&notes, &size)};
    if (!into.notes)
        return report_failure("out of memory");
    outage_totals found = {};
    int status = loader_open(&into, &chosen.input, chosen.timeout ? chosen.timeout : LAPSE_NEVER,
                             LAPSE_MAX_KEYS);
    if (!status)
        status = run(&chosen, &into, argv + optind, &found);
    fclose(into.notes);
    if (!status) {
        fputs(notes ? notes : "", stderr);
        report_totals(&chosen, &into, found);
    }
    free(notes);
    loader_close(&into);
    timeouts_clear(&chosen.timeouts);
    return status;
}
