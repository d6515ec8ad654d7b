/* SPDX-License-Identifier: MIT */
/* What `lapse watch` makes of its options and its input, good and bad. */
#include "watcher.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void a_key_goes_down_while_the_input_is_quiet_and_comes_back(void **)
{
    int64_t before = time(nullptr);
    process watcher = process_start(WATCH("--timeout", "50ms"), nullptr);
    send_text(&watcher, "pump 7\n");
    line down = expect_line(&watcher, "down", "pump 7");
    assert_int_equal(down.time, down.last_beat + 50000);
    assert_in_range(down.last_beat / 1000000, before, time(nullptr) + 1);

    send_text(&watcher, "pump 7\n");
    line up = expect_line(&watcher, "up", "pump 7");
    assert_int_equal(up.last_beat, down.last_beat);
    assert_true(up.time > down.time);
    assert_int_equal(expect_line(&watcher, "down", "pump 7").last_beat, up.time);
    expect_quiet_end(&watcher);
}

static void the_end_of_input_prints_the_last_up_and_declares_nobody_down(void **)
{
    process watcher = process_start(WATCH("--timeout", "1us"), nullptr);
    send_text(&watcher, "a\n");
    expect_line(&watcher, "down", "a");
    pause_watcher(&watcher);
    send_text(&watcher, "b\na");
    end_input(&watcher);
    kill(watcher.pid, SIGCONT);
    expect_line(&watcher, "up", "a");
    expect_quiet_end(&watcher);
}

static void the_fragment_that_a_dying_source_leaves_is_no_key(void **)
{
    static const char *const runs[][4] = {
        {"--json", "pump-17\npum", "line 2: the input ends in the middle of it, at 'pum'",
         "0 of 1"},
        {"--key=2", "1,pump-17\n2,pum", "line 2: the input ends in the middle of it, at 'pum'",
         "0 of 1"},
        {"--json", "pump-17\npump-1\npump-1", "line 3: the input ends in the middle of it",
         "0 of 2"},
        {"--key=1", "pump-17,1\npump-18,", "", "0 of 3"},
    };
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        const char *const *command = WATCH("--timeout", "1h", "--state", "fragment", runs[i][0]);
        process_result result = process_run(command, runs[i][1]);
        assert_contains(result.errors, runs[i][2]);
        process_result_free(&result);
        process watcher = process_start(command, nullptr);
        assert_contains(catch_up(&watcher), runs[i][3]);
        expect_quiet_end(&watcher);
    }
}

static void line_endings_marks_and_split_writes_do_not_change_a_key(void **)
{
    process watcher = process_start(WATCH("--timeout", "20ms"), nullptr);
    send_text(&watcher, "\xef\xbb");
    catch_up(&watcher);
    send_text(&watcher, "\xbfz\r\n\r\n  \n\nz\na\tb\\\x01\n");
    expect_line(&watcher, "down", "a\\tb\\\\\\x01");
    expect_line(&watcher, "down", "z");
    expect_quiet_end(&watcher);
}

static void the_key_option_picks_a_column_a_heading_or_a_member(void **)
{
    static const char *const cases[][2] = {
        {"2", "1,a,x\nshort\n2,\"b\",y\n"},
        {"host", "n;Host\n1;a\n2\n3;b\n"},
        {"host", "{\"host\":\"a\"}\n{\"host\":\n{\"n\":1,\"host\":\"b\"}\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        process watcher = process_start(WATCH("--timeout", "20ms", "--key", cases[i][0]), nullptr);
        send_text(&watcher, cases[i][1]);
        expect_line(&watcher, "down", "a");
        expect_line(&watcher, "down", "b");
        await_message(&watcher, "; skipped");
        expect_quiet_end(&watcher);
    }
}

static void expected_keys_that_never_beat_go_down(void **)
{
    static const char keys[] = "\xef\xbb\xbf"
                               "absent \r\n\r\npresent\r\nabsent\r\nlast";
    write_file("expected", keys, strlen(keys));
    process watcher =
        process_start(WATCH("--timeout", "1h", "--grace", "20ms", "--expect", "expected"), nullptr);
    assert_int_equal(expect_line(&watcher, "down", "absent").last_beat, -1);
    expect_line(&watcher, "down", "last");
    expect_line(&watcher, "down", "present");
    send_text(&watcher, "present\n");
    assert_int_equal(expect_line(&watcher, "up", "present").last_beat, -1);

    catch_up(&watcher);
    expect_line(&watcher, "silent", "absent");
    expect_line(&watcher, "silent", "last");
    expect_quiet_end(&watcher);
}

static void a_bad_list_of_expected_keys_is_refused_with_its_place(void **)
{
    const char *const *command = WATCH("--timeout", "1s", "--expect", "bad", "--max-keys", "2");
    expect_refusal(command, 1, "cannot read bad: No such file");
    write_file("bad",
               "\xff\xfe"
               "a\0\n\0",
               6);
    expect_refusal(command, 1, "bad:1: a NUL byte, as in UTF-16");
    write_file("bad", "a\rb\r", 4);
    expect_refusal(command, 1, "bad:1: a carriage return");
    write_file("bad", "a\n\nb\nc\n", 7);
    expect_refusal(command, 1, "bad:4: the limit of 2 keys (--max-keys)");
    expect_refusal(WATCH("--timeout", "1s", "--expect", "/dev/zero"), 1, "limit of 4096 bytes");
    expect_refusal(WATCH("--timeout", "1s", "--expect", "."), 1, "Is a directory");
}

static void json_lines_say_the_same(void **)
{
    char text[256];
    process watcher = process_start(WATCH("--timeout", "20ms", "--json"), nullptr);
    send_text(&watcher, "say \"hi\"\n");
    assert_true(process_read_line(watcher.output, text, sizeof text, PATIENCE_MS));
    assert_contains(text, "Z\",\"event\":\"down\",\"key\":\"say \\\"hi\\\"\",\"last\":\"2");
    expect_quiet_end(&watcher);
}

static void a_forgotten_key_makes_room_for_another(void **)
{
    process watcher =
        process_start(WATCH("--timeout", "20ms", "--forget", "1us", "--max-keys", "1"), nullptr);
    send_text(&watcher, "a\nb\n");
    await_message(&watcher, "beat of 'b' refused: the limit of 1 keys (--max-keys) is reached");
    expect_line(&watcher, "down", "a");
    do
        kill(watcher.pid, SIGUSR1);
    while (!strstr(await_message(&watcher, "keys down: "), "0 of 0"));
    send_text(&watcher, "b\n");
    line next;
    while (next = next_line(&watcher), strcmp(next.event, "silent") == 0)
        continue;
    assert_string_equal(next.key, "b");
    expect_quiet_end(&watcher);
}

static void an_endless_line_is_refused_at_once_in_fixed_memory(void **)
{
    static char chunk[1 << 20];
    memset(chunk, 'x', sizeof chunk);
    process watcher =
        process_start(WATCH("--timeout", "20ms"), &(process_options){.memory_limit = 32 << 20});
    assert_true(process_write(&watcher, chunk, 65537));
    await_message(&watcher, "line 1: the line is longer than the limit of 65536 bytes");
    for (int i = 0; i < 256; i++)
        assert_true(process_write(&watcher, chunk, sizeof chunk));
    send_text(&watcher, "\n");
    assert_true(process_write(&watcher, chunk, 4097));
    send_text(&watcher, "\nnext\n");
    await_message(&watcher, "line 2: the key is longer than the limit of 4096 bytes");
    expect_line(&watcher, "down", "next");
    end_input(&watcher);
    await_message(&watcher, "bad lines skipped: 2 of 3");
    expect_quiet_end(&watcher);
}

static void keys_past_the_limit_or_the_memory_are_refused_in_a_few_lines(void **)
{
    const process_options capped = {.memory_limit = 32 << 20};
    process watcher = process_start(WATCH("--timeout", "1h", "--max-keys", "1000"), &capped);
    send_numbers(&watcher, 1000000);
    process_result result = process_finish(&watcher, nullptr, 0);
    assert_contains(result.errors, "the limit of 1000 keys (--max-keys) is reached");
    assert_contains(result.errors, "beats refused: 999000\n");
    assert_in_range(count_of(result.errors, "\n"), 11, 30);
    assert_int_equal(result.status, 0);
    process_result_free(&result);

    watcher = process_start(WATCH("--timeout", "1h"), &capped);
    send_numbers(&watcher, 1000000);
    result = process_finish(&watcher, nullptr, 0);
    if (result.peak_memory < capped.memory_limit) /* else a sanitizer lifted the cap */
        assert_contains(result.errors, "refused: out of memory at ");
    assert_int_equal(result.status, 0);
    process_result_free(&result);
}

static void a_mass_silence_is_reported_once_each(void **)
{
    constexpr unsigned KEYS = 900000;
    static bool reported[KEYS];
    process watcher = process_start(WATCH("--timeout", "1s"), nullptr);
    pid_t sender = fork();
    if (sender == 0) {
        send_numbers(&watcher, KEYS);
        _exit(0);
    }
    FILE *output = opened(fdopen(dup(watcher.output), "r"));
    unsigned count = 0;
    for (char text[256]; count < KEYS && fgets(text, sizeof text, output); count++) {
        uint64_t key = number_after(text, "\tdown\t");
        assert_true(key < KEYS && !reported[key]);
        reported[key] = true;
    }
    assert_int_equal(count, KEYS);
    fclose(output);
    waitpid(sender, nullptr, 0);
    expect_quiet_end(&watcher);
}

static void failures_to_read_or_write_are_errors(void **)
{
    process watcher =
        process_start(WATCH("--timeout", "1ms"), &(process_options){.output = "/dev/full"});
    send_text(&watcher, "a\n");
    await_message(&watcher, "cannot write to standard output: No space left on device");
    expect_end(&watcher, 1);

    watcher = process_start(WATCH("--timeout", "1ms"), &(process_options){.input = "."});
    await_message(&watcher, "cannot read standard input: Is a directory");
    expect_end(&watcher, 1);
}

static void bad_usage_is_named(void **)
{
    expect_refusal(WATCH("--json"), 2, "--timeout is required");
    expect_refusal(WATCH("--timeout", "5"), 2, "--timeout");
    expect_refusal(WATCH("--timeout", "0s"), 2, "--timeout");
    expect_refusal(WATCH("--timeout", "1s", "beats.log"), 2, "unexpected argument 'beats.log'");
    expect_refusal(WATCH("--timeout", "1s", "--max-keys", "-1"), 2, "from 1 to 100000000");
    expect_refusal(WATCH("--timeout", "1s", "--expect", "a", "--expect", "b"), 2, "given twice");
    expect_refusal(WATCH("--timeout", "1s", "--udp", "65536"), 2, "--udp '65536' is not like");
    expect_refusal(WATCH("--timeout", "1s", "--udp", "::1"), 2, "is not like");
    expect_refusal(WATCH("--timeout", "1s", "--loud"), 2, "unknown option '--loud'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_goes_down_while_the_input_is_quiet_and_comes_back),
        cmocka_unit_test(the_end_of_input_prints_the_last_up_and_declares_nobody_down),
        cmocka_unit_test(the_fragment_that_a_dying_source_leaves_is_no_key),
        cmocka_unit_test(line_endings_marks_and_split_writes_do_not_change_a_key),
        cmocka_unit_test(the_key_option_picks_a_column_a_heading_or_a_member),
        cmocka_unit_test(expected_keys_that_never_beat_go_down),
        cmocka_unit_test(a_bad_list_of_expected_keys_is_refused_with_its_place),
        cmocka_unit_test(json_lines_say_the_same),
        cmocka_unit_test(a_forgotten_key_makes_room_for_another),
        cmocka_unit_test(an_endless_line_is_refused_at_once_in_fixed_memory),
        cmocka_unit_test(keys_past_the_limit_or_the_memory_are_refused_in_a_few_lines),
        cmocka_unit_test(a_mass_silence_is_reported_once_each),
        cmocka_unit_test(failures_to_read_or_write_are_errors),
        cmocka_unit_test(bad_usage_is_named),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
