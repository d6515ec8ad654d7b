/* SPDX-License-Identifier: MIT */
/* Random logs, in several formats and orders, against a model of each key's gaps. */
#include "run.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "support/random.h"

constexpr int ROWS_MAX = 60000;
constexpr int64_t BILLION = 1'000'000'000;

typedef struct {
    int64_t time, last;
    char key[32];
    bool up;
} event;

typedef struct {
    event beats[ROWS_MAX], changes[2 * ROWS_MAX];
    size_t count;
    int64_t timeout;
} model;

static int by_time_then_key(const void *left, const void *right)
{
    const event *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : strcmp(a->key, b->key);
}

static int by_key_then_time(const void *left, const void *right)
{
    int order = strcmp(((const event *)left)->key, ((const event *)right)->key);
    return order ? order : by_time_then_key(left, right);
}

/* Times and the timeout are multiples of one step, so that many beats and deadlines tie. */
static void make_beats(model *log, uint64_t *seed)
{
    static const int64_t steps[] = {1, 1000, 250000000, BILLION, INT64_C(3600) * BILLION};
    static const char *const prefixes[] = {"", "é", "a-long-shared-prefix-"};
    int64_t step = steps[random_below(seed, COUNT_OF(steps))];
    log->count = 1 + (size_t)random_below(seed, random_below(seed, 8) ? 700 : ROWS_MAX);
    uint64_t keys = 1 + random_below(seed, 1 + log->count / (1 + random_below(seed, 50)));
    uint64_t length = 2 + random_below(seed, random_below(seed, 2) ? 20 : 20000);
    log->timeout = step * (int64_t)(1 + random_below(seed, 1 + 2 * length * keys / log->count));
    for (size_t i = 0; i < log->count; i++) {
        uint64_t key = random_below(seed, keys);
        log->beats[i].time =
            INT64_C(1593525900) * BILLION + step * (int64_t)random_below(seed, length);
        snprintf(log->beats[i].key, sizeof log->beats[i].key, "%s%u", prefixes[key % 3],
                 (unsigned)key);
    }
}

static void print_time(FILE *out, const char *pattern, int64_t time)
{
    char date[32];
    struct tm parts;
    assert_true(strftime(date, sizeof date, pattern, gmtime_r(&(time_t){time / BILLION}, &parts)));
    int fraction = (int)(time % BILLION), digits = 9;
    for (; digits && fraction % 1000 == 0; digits -= 3)
        fraction /= 1000;
    fprintf(out, digits ? "%s.%0*d" : "%s", date, digits, fraction);
}

static char *write_log(model *log, uint64_t *seed)
{
    static const struct {
        const char *header, *start, *pattern, *middle, *end;
    } formats[] = {{"t,k\n", "", "%FT%T", "Z,", "\n"},
                   {"t;k;v\r\n", "\"", "%d %b %Y %T", "\";\"", "\";\"1,5\r\n\"\r\n"},
                   {"t k\n", "", "%F %T", "  ", "\n"},
                   {"t\tk\n", "", "%s", "\t", "\n"},
                   {"", "{\"t\":", "%s", ",\"k\":\"", "\"}\n"}};
    uint64_t order = random_below(seed, 3);
    if (order)
        qsort(log->beats, log->count, sizeof(event), by_time_then_key);
    size_t size, format = (size_t)random_below(seed, COUNT_OF(formats));
    char *input;
    FILE *out = open_memstream(&input, &size);
    fputs(formats[format].header, out);
    for (size_t i = 0; i < log->count; i++) {
        const event *beat = &log->beats[order == 2 ? log->count - 1 - i : i];
        fputs(formats[format].start, out);
        print_time(out, formats[format].pattern, beat->time);
        fprintf(out, "%s%s%s", formats[format].middle, beat->key, formats[format].end);
    }
    fclose(out);
    return input;
}

static char *expected_output(model *log, size_t *downs)
{
    int64_t end = 0;
    for (size_t i = 0; i < log->count; i++)
        end = log->beats[i].time > end ? log->beats[i].time : end;
    qsort(log->beats, log->count, sizeof(event), by_key_then_time);
    size_t count = 0, size;
    for (size_t i = 0; i < log->count; i++) {
        event change = log->beats[i];
        bool again = i + 1 < log->count && strcmp(change.key, log->beats[i + 1].key) == 0;
        int64_t next = again ? log->beats[i + 1].time : end;
        change.last = change.time;
        change.time += log->timeout;
        if (next <= change.time)
            continue;
        log->changes[count++] = change;
        ++*downs;
        change.time = next;
        change.up = true;
        if (again)
            log->changes[count++] = change;
    }
    qsort(log->changes, count, sizeof(event), by_time_then_key);
    char *output;
    FILE *out = open_memstream(&output, &size);
    for (const event *change = log->changes; change < log->changes + count; change++) {
        print_time(out, "%FT%T", change->time);
        fprintf(out, "Z\t%s\t%s\t", change->up ? "up" : "down", change->key);
        print_time(out, "%FT%T", change->last);
        fputs("Z\n", out);
    }
    fclose(out);
    return output;
}

/* The row of --gaps for the timeout must count the same outages. Rows run from short to long. */
static void check_gaps(const char *timeout, const char *input, size_t downs)
{
    process_result result =
        process_run(REPLAY("--timeout", timeout, "--key=k", "--time=t", "--gaps", "--json"), input);
    char row[64];
    snprintf(row, sizeof row, "\"outages\":%zu}", downs);
    assert_non_null(strstr(result.output, row));
    process_result_free(&result);
}

static void replay_prints_what_the_gaps_of_each_key_imply(void **)
{
    static model log;
    size_t all_downs = 0;
    for (uint64_t round = 0; round < 120; round++) {
        uint64_t seed = round;
        size_t downs = 0;
        make_beats(&log, &seed);
        char timeout[32], *input = write_log(&log, &seed), *output = expected_output(&log, &downs);
        snprintf(timeout, sizeof timeout, "%" PRId64 "ns", log.timeout);
        expect_output(
            process_run(REPLAY("--timeout", timeout, "--key=k", "--time=t", "--zone=UTC"), input),
            output, "");
        check_gaps(timeout, input, downs);
        all_downs += downs;
        free(input);
        free(output);
    }
    assert_true(all_downs > 10000);
}

int main(void)
{
    setenv("TZ", "UTC", 1); /* for strftime's %s */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replay_prints_what_the_gaps_of_each_key_imply)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
