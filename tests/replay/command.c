/* SPDX-License-Identifier: MIT */
/* The command as a whole: usage, files, failures, limits, progress, and real logs. */
#include "run.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <lapse/lapse.h>

#define BY_NUMBER(...)                                                                             \
    REPLAY("--timeout=30s", "--key=2", "--time=1", "--time-format=s", __VA_ARGS__)

static const char sample[] = SOURCE_DIR "/examples/beats.csv";

static void help_and_version_go_to_standard_output(void **)
{
    expect_output(process_run(ARGUMENTS(lapse, "--version"), nullptr), "lapse " LAPSE_VERSION "\n",
                  "");
    process_result result = process_run(REPLAY("--help"), nullptr);
    assert_int_equal(result.status, 0);
    assert_non_null(strstr(result.output, "--time-format"));
    process_result_free(&result);
}

static void bad_usage_exits_2(void **)
{
    static const char *const cases[][2] = {
        {"--timeout=0", "more than zero"},
        {"--timeout=0s", "more than zero"},
        {"--timeout=30", "needs a unit"},
        {"--key=0", "from 1"},
        {"--time-format=DD/MM/YYYY", "dmy"},
        {"--timeout", "needs a value"},
        {"--zone=Europe/Berlim", "time zone database"},
        {"--zone=Europe", "time zone database"},
        {"--zone=zone.tab", "time zone database"},
        {"--year=26", "not a year"},
        {"--separator=ab", "one character"},
        {"--pattern=(?<key>.)(?<time>.)", "cannot go with --key"},
        {"--what", "'--what'"},
        {"-xy", "'-x'"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(process_run(BY_NUMBER(cases[i][0]), nullptr), 2, cases[i][1]);
    expect_refusal(process_run(REPLAY("--key=2", "--time=1"), nullptr), 2, "--timeout is needed");
    expect_refusal(process_run(REPLAY("--timeout=1s", "--time=1"), nullptr), 2, "--key is needed");
    expect_refusal(process_run(ARGUMENTS(lapse, "reply"), nullptr), 2, "unknown command 'reply'");
}

static void time_ends_at_the_latest_beat_and_a_deadline_is_in_time(void **)
{
    expect_output(
        process_run(BY_NUMBER("--json"), "0,b\n0,ab\n0,a\n0,c\n30,c\n60,d\n"),
        "{\"time\":\"1970-01-01T00:00:30Z\",\"event\":\"down\",\"key\":\"a\",\"last\":\"1970-01-"
        "01T00:00:00Z\"}\n"
        "{\"time\":\"1970-01-01T00:00:30Z\",\"event\":\"down\",\"key\":\"ab\",\"last\":\"1970-01-"
        "01T00:00:00Z\"}\n"
        "{\"time\":\"1970-01-01T00:00:30Z\",\"event\":\"down\",\"key\":\"b\",\"last\":\"1970-01-"
        "01T00:00:00Z\"}\n",
        "6 beats of 5 keys from 1970-01-01T00:00:00Z to 1970-01-01T00:01:00Z: 3 down, 0 up");
    expect_output(process_run(BY_NUMBER("-"), "2020-12-31,a\n1975-01-01,a\n1678-01-01,a\n"),
                  "1678-01-01T00:00:30Z\tdown\ta\t1678-01-01T00:00:00Z\n"
                  "1975-01-01T00:00:00Z\tup\ta\t1678-01-01T00:00:00Z\n"
                  "1975-01-01T00:00:30Z\tdown\ta\t1975-01-01T00:00:00Z\n"
                  "2020-12-31T00:00:00Z\tup\ta\t1975-01-01T00:00:00Z\n",
                  "");
}

static void no_beats_is_no_failure(void **)
{
    static const char *const inputs[] = {"", "\n\r\n", "time,device\n"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        expect_output(process_run(BY_NUMBER("-"), inputs[i]), "", "0 beats of 0 keys");
}

static void each_file_has_a_layout_of_its_own(void **)
{
    process_result result =
        process_run(REPLAY("--timeout=90s", "--key=device", "--time=time", "-", sample),
                    "Device;Time\npump;2026-03-09 08:07:50\n");
    expect_output(result,
                  "2026-03-09T08:03:39Z\tdown\tdoor-east\t2026-03-09T08:02:09Z\n"
                  "2026-03-09T08:03:52Z\tup\tdoor-east\t2026-03-09T08:02:09Z\n"
                  "2026-03-09T08:07:43Z\tdown\tpump\t2026-03-09T08:06:13Z\n"
                  "2026-03-09T08:07:50Z\tup\tpump\t2026-03-09T08:06:13Z\n",
                  "175 beats of 5 keys");
}

static void gaps_show_the_outages_of_each_timeout(void **)
{
    static const char input[] = "0,a\n10,a\n10,a\n20,a\n45,a\n0,b\n5,b\n";
    expect_output(process_run(REPLAY("--gaps", "--key=2", "--time=1", "--time-format=s"), input),
                  "  timeout     outages        gaps\n"
                  "       5s           4           1  ####################\n"
                  "      10s           2           2  ########################################\n"
                  "      20s           2           0\n"
                  "      30s           1           1  ####################\n"
                  "       1m           0           0\n",
                  "7 beats");
}

static void the_summary_has_the_worst_key_first(void **)
{
    static const char input[] = "0,ok\n0,a\n20,ok\n40,ok\n40,late\n41,a\n60,ok\n60,a\n80,ok\n80,a\n"
                                "10,b\n75,b\n";
    expect_output(
        process_run(BY_NUMBER("--summary"), input),
        "outages         down      longest      up  1970-01-01T00:00:00Z  1970-01-01T00:01:20Z  "
        "key\n"
        "      1          35s          35s  50.00%  |     ...............#################+..|  b\n"
        "      1          11s          11s  86.25%  |...............#####+...................|  a\n"
        "      1          10s          10s  75.00%  |                    ...............#####|  "
        "late\n",
        "3 down, 2 up");
    expect_output(
        process_run(BY_NUMBER("--summary", "--json"), "0,\"\"\"\"\n40,b\n"),
        "{\"key\":\"\\\"\",\"outages\":1,\"down\":\"10s\",\"longest\":\"10s\",\"percent_up\":"
        "75.00,\"timeline\":\"..............................##########\"}\n",
        "1 down, 0 up");
    expect_output(process_run(BY_NUMBER("--summary"), "0,a\n"), "", "0 down, 0 up");
}

static process_result run_on_bytes(const char *bytes, size_t size)
{
    process child = process_start(BY_NUMBER("-"), nullptr);
    return process_finish(&child, bytes, size);
}

static void gzip_is_read_whole_or_refused(void **)
{
    process_result packed = process_run(ARGUMENTS("gzip"), "t,k\n1,a\n2,b\n");
    char joined[512] = "";
    size_t size = packed.output_size;
    memcpy(mempcpy(joined, packed.output, size), packed.output, size);
    expect_output(run_on_bytes(joined, size), "", "2 beats of 2 keys");
    expect_output(run_on_bytes(joined, 2 * size + 100), "", "4 beats of 2 keys");
    expect_refusal(run_on_bytes(joined, size - 1), 1, "cut short");
    stpcpy(joined + size, "3,c\n");
    expect_refusal(run_on_bytes(joined, size + 4), 1, "other bytes follow");
    joined[size - 5] ^= 1; /* in its checksum */
    expect_refusal(run_on_bytes(joined, size), 1, "damaged");
    process_result_free(&packed);
}

static void a_file_that_cannot_be_read_or_written_exits_1(void **)
{
    expect_refusal(process_run(BY_NUMBER(sample, "absent.csv"), nullptr), 1,
                   "absent.csv: No such file");
    expect_refusal(process_run(BY_NUMBER(SOURCE_DIR), nullptr), 1, "Is a directory");
    process child = process_start(BY_NUMBER(sample), &(process_options){.output = "/dev/full"});
    expect_refusal(process_finish(&child, nullptr, 0), 1, "No space left");
    static const char wide[] = "\xff\xfet\0,\0k\0\n\0001\0,\0a\0\n";
    child = process_start(BY_NUMBER("-"), nullptr);
    expect_refusal(process_finish(&child, wide, sizeof wide - 1), 1, "UTF-16");
}

static const process_options capped = {.memory_limit = 64 << 20, .cpu_limit = 20};

/* Feeds `head`, then `filler` for as long as the program takes it. */
static process_result feed_for_ever(const char *const *arguments, const char *head, char filler)
{
    static char block[1 << 16];
    memset(block, filler, sizeof block);
    process child = process_start(arguments, &capped);
    for (bool open = process_write(&child, head, strlen(head)); open;)
        open = process_write(&child, block, sizeof block);
    return process_finish(&child, nullptr, 0);
}

static void an_endless_line_is_refused_by_the_limit(void **)
{
    static const char limit[] = "the row is over the limit of 1048576 bytes";
    expect_refusal(feed_for_ever(BY_NUMBER("-"), "", 'x'), 1, limit);
    expect_refusal(feed_for_ever(BY_NUMBER("--skip-bad"), "1,a\n", ','), 1, limit);
    expect_refusal(feed_for_ever(BY_NUMBER("-"), "1,a\n2,", '"'), 1, limit);
    expect_refusal(feed_for_ever(BY_NUMBER("-"), "{\"2\":", '['), 1, limit);
    expect_refusal(feed_for_ever(BY_NUMBER("-"), "1,a\n2,\"", '\n'), 1, "input:2: a quote");
}

/* Runs on `head`, `count` of `left`, `middle`, as many of `right`, and `tail`. */
static process_result run_on_long_row(const char *head, char left, size_t count, const char *middle,
                                      char right, const char *tail)
{
    char *input = malloc(2 * count + 256), *end = stpcpy(input, head);
    end = stpcpy((char *)memset(end, left, count) + count, middle);
    end = stpcpy((char *)memset(end, right, count) + count, tail);
    process child = process_start(BY_NUMBER("-"), &capped);
    process_result result = process_finish(&child, input, (size_t)(end - input));
    free(input);
    return result;
}

static void a_limit_is_reached_before_it_is_refused(void **)
{
    static const char json[] = "{\"1\":0,\"2\":\"a\",\"deep\":";
    expect_output(run_on_long_row(json, '[', 127, "1", ']', "}\n"), "", "1 beat ");
    expect_refusal(run_on_long_row(json, '[', 128, "1", ']', "}\n"), 1, "limit of 128 levels");
    expect_refusal(run_on_long_row(json, '[', 400000, "", ']', "}\n"), 1, "limit of 128 levels");
    expect_output(run_on_long_row("0,", 'k', 2048, "", 'k', "\n"), "", "1 beat ");
    expect_refusal(run_on_long_row("0,", 'k', 2048, "k", 'k', "\n"), 1, "limit of 4096 bytes");
    constexpr size_t HALF = (1 << 19) - 3;
    expect_output(run_on_long_row("0,a,\n1,a,\"", 'x', HALF, "", '\n', "\"\r\n2,a,"), "",
                  "3 beats");
    expect_refusal(run_on_long_row("0,a\n1,a,", 'x', HALF, "xxx", 'x', "\n"), 1,
                   "input:2: the row");
}

static void endless_keys_are_refused_when_memory_ends(void **)
{
    if (!process_can_limit_memory)
        skip();
    process child = process_start(BY_NUMBER("-"), &capped);
    static char block[1 << 16];
    for (size_t key = 0, size = 0; process_write(&child, block, size);)
        for (size = 0; size < sizeof block - 32;)
            size += (size_t)sprintf(block + size, "0,%zu\n", key++);
    expect_refusal(process_finish(&child, nullptr, 0), 1, "limit of 64 MiB");
}

static void a_long_run_shows_progress_on_a_terminal_and_erases_it(void **)
{
    int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    assert_true(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    process child = process_start(BY_NUMBER("-"), &(process_options){.errors = ptsname(terminal)});
    static char block[1 << 16];
    for (size_t i = 0; i < sizeof block; i++)
        block[i] = "0,a\n"[i % 4];
    while (poll(&(struct pollfd){terminal, POLLIN, 0}, 1, 10) == 0)
        assert_true(process_write(&child, block, sizeof block));
    expect_output(process_finish(&child, nullptr, 0), "", "");

    char line[1 << 16];
    assert_true(process_read_line(terminal, line, sizeof line, 10000));
    assert_memory_equal(line, "lapse: reading, ", strlen("lapse: reading, "));
    const char *summary = strrchr(line, '\033');
    assert_true(summary && !strstr(summary, "reading") && strstr(summary, "beats of 1 key"));
    close(terminal);
}

static void expect_hash(const char *file, const char *timeout, const char *key, const char *time,
                        const char *hash)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/../shared/data/%s", SOURCE_DIR, file);
    if (access(path, R_OK) != 0) {
        print_message("skipped: %s is absent\n", path);
        skip();
    }
    process_result result =
        process_run(REPLAY("--timeout", timeout, "--key", key, "--time", time, path), nullptr);
    process_result sum = process_run(ARGUMENTS("sha256sum"), result.output);
    assert_int_equal(result.status, 0);
    assert_memory_equal(sum.output, hash, strlen(hash));
    process_result_free(&result);
    process_result_free(&sum);
}

static void real_logs_give_their_known_outages(void **)
{
    static const char ships[] = "NYHarbor_2020_06_30_first_hour.csv";
    expect_hash(ships, "180s", "MMSI", "BaseDateTime", "a793d2ec5f411ce1");
    expect_hash(ships, "400s", "MMSI", "BaseDateTime", "fad5423c9328fc71");
    expect_hash("lorawan_gateways.csv", "1h", "Gateway", "Date Time", "20fec3db526b58e0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(help_and_version_go_to_standard_output),
        cmocka_unit_test(bad_usage_exits_2),
        cmocka_unit_test(time_ends_at_the_latest_beat_and_a_deadline_is_in_time),
        cmocka_unit_test(no_beats_is_no_failure),
        cmocka_unit_test(each_file_has_a_layout_of_its_own),
        cmocka_unit_test(gaps_show_the_outages_of_each_timeout),
        cmocka_unit_test(the_summary_has_the_worst_key_first),
        cmocka_unit_test(gzip_is_read_whole_or_refused),
        cmocka_unit_test(a_file_that_cannot_be_read_or_written_exits_1),
        cmocka_unit_test(an_endless_line_is_refused_by_the_limit),
        cmocka_unit_test(a_limit_is_reached_before_it_is_refused),
        cmocka_unit_test(endless_keys_are_refused_when_memory_ends),
        cmocka_unit_test(a_long_run_shows_progress_on_a_terminal_and_erases_it),
        cmocka_unit_test(real_logs_give_their_known_outages),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
