/* SPDX-License-Identifier: MIT */
/*
 * Known beats, written in random mixes of separator, header, time form, zone and awkward keys. Each
 * command must give the true result or refuse, and with every option given it must not refuse.
 * An argument sets the count of rounds.
 */
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "stream.h"
#include "support/process.h"
#include "support/random.h"

#define PICK(seed, array) ((array)[random_below(seed, COUNT_OF(array))])

constexpr size_t BEATS_MAX = 40;
constexpr size_t KEYS = 3;
constexpr char JSON = '{';
constexpr char PAIRS = '=';

static const char lapse[] = BIN_DIR "/lapse";
static uint64_t rounds = 1500;

/* Each of `parts` is a field of its own. */
typedef struct {
    const char *parts[3], *format;
    bool local, yearless; /* its text does not say the zone; the year */
} time_form;

static const time_form forms[] = {{{"%FT%T%z"}, nullptr, false, false},
                                  {{"%F %T"}, nullptr, true, false},
                                  {{"%F %T,000"}, nullptr, true, false},
                                  {{"%F %T %z"}, nullptr, false, false},
                                  {{"%F %T %Z"}, nullptr, true, false},
                                  {{"%s"}, nullptr, false, false},
                                  {{"%s000"}, nullptr, false, false},
                                  {{"%d/%m/%Y %T"}, "dmy", true, false},
                                  {{"%m/%d/%Y %I:%M:%S %p"}, "mdy", true, false},
                                  {{"%a %b %e %T %Y"}, nullptr, true, false},
                                  {{"%b %e %T"}, nullptr, true, true},
                                  {{"%F", "%T"}, nullptr, true, false},
                                  {{"%F", "%I:%M:%S", "%p"}, nullptr, true, false},
                                  {{"%F %T", "%z"}, nullptr, false, false},
                                  {{"%y%m%d", "%H%M%S"}, "%y%m%d %H%M%S", true, false}};

typedef struct {
    char separator;
    bool header, by_name, padded, title, key_first, before, after;
    const time_form *form;
    const char *zone, *line_end, *keys[KEYS];
    size_t count, key_column, time_column, time_fields;
    struct {
        time_t time;
        size_t key;
    } beats[BEATS_MAX];
    char *text;
} log_file;

static void make_log(log_file *log, uint64_t *seed)
{
    static const char separators[] = {',', ',', ';', '\t', '|', ' ', ' ', JSON, PAIRS};
    static const char *const keys[] = {
        "pump", "web-1", "rack|1", "a;b", "Doe, Jo", "bay 2", "HST", "PM",       "10.0.0.1", "42",
        "2024", "x,1",   "#7",     "é",   "12\" x",  "[a]",   "a=b", "00:1b:44", "f/a",      "KEY"};
    static const char *const zones[] = {"UTC", "UTC", "Europe/Berlin", "America/Los_Angeles",
                                        "Asia/Kolkata"};
    /* An ordinary day, New Year, and the spring changes of the EU and of Los Angeles. */
    static const time_t starts[] = {1593525900, 1704066600, 1711845900, 1710064200};
    *log = (log_file){.separator = PICK(seed, separators),
                      .form = &PICK(seed, forms),
                      .zone = PICK(seed, zones),
                      .line_end = random_below(seed, 4) ? "\n" : "\r\n"};
    bool named = log->separator == JSON || log->separator == PAIRS;
    log->header = !named && random_below(seed, 3);
    log->by_name = named || (log->header && random_below(seed, 2));
    log->padded = strchr(",;|", log->separator) && !random_below(seed, 5);
    log->title = log->header && !random_below(seed, 6);
    log->key_first = random_below(seed, 2);
    log->before = random_below(seed, 2);
    log->after = random_below(seed, 2);
    for (size_t i = 0; i < KEYS; i++)
        log->keys[i] = PICK(seed, keys);
    log->count = 1 + (size_t)random_below(seed, random_below(seed, 2) ? 4 : BEATS_MAX);
    time_t time = PICK(seed, starts);
    for (size_t i = 0; i < log->count; i++) {
        log->beats[i].time = time += 1 + (time_t)random_below(seed, 200);
        log->beats[i].key = (size_t)random_below(seed, KEYS);
    }
}

/* ---- Writing ---- */

typedef struct {
    const log_file *log;
    FILE *out;
    size_t columns; /* as `--key NUMBER` counts them */
} row_writer;

static void put_quoted(FILE *out, const char *value, char escape)
{
    fputc('"', out);
    for (; *value; value++)
        fprintf(out, *value == '"' ? "%c\"" : "%c", *value == '"' ? escape : *value);
    fputc('"', out);
}

/* Among blanks, a `bare` value is left to spread over several words. */
static void put_field(row_writer *row, const char *name, const char *value, bool bare)
{
    char separator = row->log->separator;
    bool named = separator == JSON || separator == PAIRS;
    if (separator == JSON)
        fprintf(row->out, "%s\"%s\":", row->columns ? "," : "{", name);
    else if (row->columns)
        fprintf(row->out, "%c%s", named ? ' ' : separator, row->log->padded ? " " : "");
    if (separator == PAIRS)
        fprintf(row->out, "%s=", name);
    bool words = separator == ' ' || separator == PAIRS;
    bool quoted = separator == JSON || strchr(value, '"') ||
                  (words ? !bare && strpbrk(value, " [") : strchr(value, separator) != nullptr);
    if (quoted)
        put_quoted(row->out, value, named ? '\\' : '"');
    else
        fputs(value, row->out);
    row->columns += separator == ' ' && !quoted ? count_fields(text_of(value), BLANKS) : 1;
}

static const char *const time_names[] = {"time", "clock", "ampm"};

/* With no `time`, it writes the header. */
static void put_row(log_file *log, FILE *out, const struct tm *time, const char *key,
                    uint64_t *seed)
{
    static const char *const values[] = {"ok", "21.5", "-7", "a b", "1,5", "x;y|z", "INFO"};
    row_writer row = {log, out, 0};
    for (size_t turn = 0; turn < 2; turn++) {
        if (turn && log->before)
            put_field(&row, "value", time ? PICK(seed, values) : "value", false);
        if (log->key_first == !turn) {
            log->key_column = row.columns + 1;
            put_field(&row, "key", key, false);
            continue;
        }
        log->time_column = row.columns + 1;
        size_t count = 0;
        for (; count < 3 && log->form->parts[count]; count++) {
            char part[64];
            assert_true(!time || strftime(part, sizeof part, log->form->parts[count], time));
            put_field(&row, time_names[count], time ? part : time_names[count], true);
        }
        log->time_fields = count;
    }
    if (log->after)
        put_field(&row, "note", time ? PICK(seed, values) : "note", false);
    fprintf(out, "%s%s", log->separator == JSON ? "}" : "", log->line_end);
}

static void write_log(log_file *log, uint64_t *seed)
{
    size_t size;
    FILE *out = open_memstream(&log->text, &size);
    setenv("TZ", log->zone, 1);
    tzset();
    if (log->title)
        fprintf(out, "Report%s%s", log->line_end, log->line_end);
    if (log->header)
        put_row(log, out, nullptr, "key", seed);
    for (size_t i = 0; i < log->count; i++)
        put_row(log, out, localtime(&log->beats[i].time), log->keys[log->beats[i].key], seed);
    fclose(out);
}

/* ---- Reading ---- */

typedef struct {
    const char *list[24];
    size_t count;
    char room[24][48];
} arguments;

[[gnu::format(printf, 2, 3)]] static void add(arguments *all, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(all->room[all->count], sizeof *all->room, format, values);
    va_end(values);
    all->list[all->count] = all->room[all->count];
    all->count++;
}

static void add_key(arguments *all, const log_file *log, bool told)
{
    if (log->by_name)
        add(all, "--key=key");
    else
        add(all, "--key=%zu", log->key_column);
    if (told && log->separator != JSON)
        add(all, "--separator=%c", log->separator == PAIRS ? ' ' : log->separator);
    if (told && !log->by_name)
        add(all, "%s", log->header ? "--header" : "--no-header");
}

/* What the text cannot show is always given: a zone that is not UTC, and the year. */
static void add_time(arguments *all, const log_file *log, bool told)
{
    for (size_t i = 0; i < 3 && i < (told && log->separator != ' ' ? log->time_fields : 1); i++) {
        if (log->by_name)
            add(all, "--time=%s", time_names[i]);
        else
            add(all, "--time=%zu", log->time_column + i);
    }
    const char *format = log->form->format;
    if (told && format)
        add(all, "--time-format=%s", format);
    if (log->form->local && (told || strcmp(log->zone, "UTC") != 0))
        add(all, "--zone=%s", log->zone);
    if (log->form->yearless)
        add(all, "--year=%d", localtime(&log->beats[0].time)->tm_year + 1900);
}

/* With a timeout of 1 ns, every beat but the last shows as the start of an outage. */
static bool shows_each_beat(const log_file *log, const char *output)
{
    size_t downs = 0;
    for (const char *at = output; (at = strstr(at, "\tdown\t")); at++)
        downs++;
    for (size_t i = 0; i + 1 < log->count; i++) {
        char line[128], *end = line + sprintf(line, "\tdown\t%s\t", log->keys[log->beats[i].key]);
        assert_true(strftime(end, 32, "%FT%TZ\n", gmtime(&log->beats[i].time)));
        if (!strstr(output, line))
            return false;
    }
    return downs + 1 == log->count;
}

static void show(const log_file *log, const arguments *all, const char *got)
{
    for (size_t i = 0; i < all->count; i++)
        print_error("'%s' ", all->list[i]);
    fprintf(stderr, "\n%s\ngave\n%s\n", log->text, got);
    fail();
}

/* Among blanks, a key such as HST that follows the time needs --pattern, or a quoted time. */
static bool needs_pattern(const log_file *log)
{
    bool awkward = false;
    for (size_t i = 0; i < KEYS; i++)
        awkward |= text_is_one_of(text_of(log->keys[i]), WORDS("HST", "PM", "2024"));
    return log->separator == ' ' && !log->key_first && !log->before && awkward;
}

static bool replay_reads(const log_file *log, bool told)
{
    arguments all = {{lapse, "replay", "--timeout=1ns"}, 3, {""}};
    add_key(&all, log, told);
    add_time(&all, log, told);
    process_result result = process_run(all.list, log->text);
    bool read = result.status == 0;
    if (read ? !shows_each_beat(log, result.output)
             : result.status != 1 || *result.output || (told && !needs_pattern(log)))
        show(log, &all, read ? result.output : result.errors);
    process_result_free(&result);
    return read;
}

/* Each line gives its own key or is reported; after a question, nothing more is claimed. */
static bool stream_reads(const log_file *log, bool told, size_t at_once)
{
    arguments all = {};
    add_key(&all, log, told);
    input_options options = input_options_new(false);
    for (size_t i = 0; i < all.count; i++) {
        const char *value = strchr(all.list[i], '=');
        int option = all.list[i][2] == 'k'   ? OPTION_KEY
                     : all.list[i][2] == 's' ? OPTION_SEPARATOR
                     : log->header           ? OPTION_HEADER
                                             : OPTION_NO_HEADER;
        assert_int_equal(input_option(&options, option, value ? value + 1 : nullptr), 0);
    }
    char *keys = stream_keys(&options, text_of(log->text), at_once);
    bool asked = strstr(keys, "?\n"), whole = !asked, wrong = false;
    const char *at = keys;
    for (size_t line = 0, first = (size_t)log->header + (log->title ? 2 : 0); !asked && *at;
         line++) {
        text key = text_between(at, strchr(at, '\n'));
        bool bad = text_equal(key, text_of("!"));
        wrong |=
            !bad &&
            !text_equal(key, text_of(line < first ? "-" : log->keys[log->beats[line - first].key]));
        whole &= !bad || line < first;
        at = text_end(key) + 1;
    }
    if (wrong || (told && !whole && !needs_pattern(log)))
        show(log, &all, keys);
    free(keys);
    return whole;
}

/* The command itself: at a timeout of 1 ns each key goes down, and then the input is closed. */
static void check_watch(const log_file *log)
{
    arguments all = {{lapse, "watch", "--timeout=1ms"}, 3, {""}};
    add_key(&all, log, false);
    process child = process_start(all.list, nullptr);
    assert_true(process_write(&child, log->text, strlen(log->text)));
    bool awaited[KEYS] = {false};
    for (size_t i = 0; i < log->count; i++)
        awaited[log->beats[i].key] = true;
    for (char line[256]; memchr(awaited, true, KEYS);) {
        assert_true(process_read_line(child.output, line, sizeof line, 60000));
        bool known = false;
        for (size_t i = 0; i < KEYS; i++) {
            bool same = text_equal(field_at(text_of(line), '\t', 2), text_of(log->keys[i]));
            known |= same && awaited[i];
            awaited[i] &= !same;
        }
        if (!known)
            show(log, &all, line);
    }
    process_result result = process_finish(&child, nullptr, 0);
    assert_true(result.status == 0 && !*result.output);
    process_result_free(&result);
}

static void each_command_gives_the_true_result_or_refuses(void **)
{
    uint64_t replayed = 0, streamed = 0;
    for (uint64_t round = 0; round < rounds; round++) {
        uint64_t seed = round;
        log_file log;
        make_log(&log, &seed);
        write_log(&log, &seed);
        bool read = replay_reads(&log, false);
        replayed += read;
        if (!read || round % 4 == 0)
            replay_reads(&log, true);
        streamed += stream_reads(&log, false, 1);
        stream_reads(&log, true, 1);
        stream_reads(&log, true, BEATS_MAX + 3);
        if (stream_reads(&log, false, BEATS_MAX + 3) && round % 8 == 0)
            check_watch(&log);
        free(log.text);
    }
    print_message("of %ju, read with no help: %ju by replay, %ju line by line\n", (uintmax_t)rounds,
                  (uintmax_t)replayed, (uintmax_t)streamed);
    /* Refusing everything would be no wrong result either. */
    assert_true(replayed > rounds * 3 / 4 && streamed > rounds / 2);
}

int main(int argc, char **argv)
{
    rounds = argc > 1 ? strtoull(argv[1], nullptr, 10) : rounds;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_command_gives_the_true_result_or_refuses)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
