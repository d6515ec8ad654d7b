/* SPDX-License-Identifier: MIT */
/* --timeouts and --expect, and edits to their files while the watcher runs. */
#include "client.h"

#include <stdio.h>
#include <unistd.h>

static void each_kind_of_key_has_its_own_timeout(void **)
{
    write_text("timeouts", "# kinds\r\n\r\nNever\tlamp-off\r\n30ms lamp-*\r\n1h  battery *\r\n");
    write_text("expected", "lamp-absent\nlamp-off\n");
    process watcher = process_start(
        WATCH("--timeout", "300ms", "--timeouts", "timeouts", "--expect", "expected"), nullptr);
    expect_line(&watcher, "down", "lamp-absent");
    send_text(&watcher, "battery 1\nlamp-1\nother\n");
    line lamp = expect_line(&watcher, "down", "lamp-1");
    line other = expect_line(&watcher, "down", "other");
    assert_int_equal(lamp.time, lamp.last_beat + 30000);
    assert_int_equal(other.time, other.last_beat + 300000);
    expect_quiet_end(&watcher);
}

static void new_timeouts_hold_for_silences_that_have_begun(void **)
{
    write_text("timeouts", "never *\n");
    process watcher = process_start(WATCH("--timeout", "1h", "--timeouts", "timeouts"), nullptr);
    send_numbers(&watcher, 5000);
    catch_up(&watcher);
    write_text("next", "20ms 4999\n");
    assert_int_equal(rename("next", "timeouts"), 0);
    await_message(&watcher, "read timeouts again");
    expect_line(&watcher, "down", "4999");
    expect_quiet_end(&watcher);
}

static void a_bad_edit_leaves_the_old_rules_in_force(void **)
{
    static const char *const edits[][2] = {
        {"1h a\n5 b\n", "timeouts:2: '5' needs a unit"},
        {" \n", "timeouts is empty"},
        {nullptr, "cannot read timeouts: No such file"},
    };
    write_text("timeouts", "20ms a\n");
    process watcher = process_start(WATCH("--timeout", "1h", "--timeouts", "timeouts"), nullptr);
    catch_up(&watcher);
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        if (edits[i][0])
            write_text("timeouts", edits[i][0]);
        else
            unlink("timeouts");
        await_message(&watcher, edits[i][1]);
        await_message(&watcher, "the old content of timeouts stays in force");
    }
    send_text(&watcher, "a\n");
    expect_line(&watcher, "down", "a");
    write_text("timeouts", "20ms b\n");
    send_text(&watcher, "b\n");
    expect_line(&watcher, "down", "b");
    expect_quiet_end(&watcher);
}

static void a_key_that_leaves_the_expected_is_retired(void **)
{
    write_text("expected", "alive\nkept\nremoved\n");
    process watcher =
        process_start(WATCH("--timeout", "1h", "--grace", "20ms", "--expect", "expected"), nullptr);
    skip_lines(&watcher, 3);
    send_text(&watcher, "alive\nunlisted\n");
    expect_line(&watcher, "up", "alive");
    write_text("expected", "");
    await_message(&watcher, "expected is empty");
    write_text("expected", "added\nkept\n");
    assert_int_equal(expect_line(&watcher, "gone", "removed").last_beat, -1);
    expect_line(&watcher, "down", "added");
    assert_string_equal(catch_up(&watcher), "lapse: keys down: 2 of 3");
    expect_end(&watcher, 0);
}

static void a_key_that_left_between_two_runs_is_retired(void **)
{
    const char *const *command =
        WATCH("--timeout", "20ms", "--expect", "expected", "--state", "state");
    write_text("expected", "beaten\nkept\n");
    process watcher = process_start(command, nullptr);
    skip_lines(&watcher, 2);
    send_text(&watcher, "beaten\nunlisted\n");
    skip_lines(&watcher, 3);
    expect_quiet_end(&watcher);

    /* A run with no list says nothing of who is on it. */
    watcher = process_start(WATCH("--timeout", "20ms", "--state", "state"), nullptr);
    expect_quiet_end(&watcher);

    write_text("expected", "");
    watcher = process_start(command, nullptr);
    await_message(&watcher, "expected is empty");
    expect_quiet_end(&watcher);
    expect_refusal(WATCH("--timeout", "1s", "--timeouts", "expected", "--state", "state"), 1,
                   "is empty");

    write_text("expected", "kept\n");
    watcher = process_start(command, nullptr);
    expect_line(&watcher, "gone", "beaten");
    assert_string_equal(catch_up(&watcher), "lapse: keys down: 2 of 2");
    expect_end(&watcher, 0);
}

static void a_key_that_leaves_makes_room_for_one_that_comes(void **)
{
    const char *const *command =
        WATCH("--timeout", "20ms", "--expect", "full", "--state", "swap", "--max-keys", "1");
    write_text("full", "a\n");
    process watcher = process_start(command, nullptr);
    expect_line(&watcher, "down", "a");
    write_text("full", "b\n");
    expect_line(&watcher, "gone", "a");
    expect_line(&watcher, "down", "b");
    expect_quiet_end(&watcher);
    write_text("full", "c\n");
    watcher = process_start(command, nullptr);
    expect_line(&watcher, "gone", "b");
    expect_line(&watcher, "down", "c");
    expect_quiet_end(&watcher);
}

/* "other" goes down last, so once it is forgotten, the time has come for the rest. */
static void expect_only_other_to_be_forgotten(const process *watcher, uint16_t port)
{
    send_text(watcher, "other\n");
    expect_line(watcher, "down", "other");
    while (ask(port, "GET /keys/other").status != 404)
        sleep_ms(5);
    assert_int_equal(count_of(ask(port, "GET /down").body, "\n"), 3);
}

static void an_expected_key_is_not_forgotten(void **)
{
    const char *const *command = WATCH("--timeout", "20ms", "--forget", "20ms", "--expect", "kept",
                                       "--state", "kept.state", "--http", "0");
    write_text("kept", "absent\nbeaten\nreturned\n");
    process watcher = process_start(command, nullptr);
    uint16_t port = await_port(&watcher, "serving HTTP on ");
    skip_lines(&watcher, 3);
    assert_int_equal(ask(port, "DELETE /keys/returned").status, 204);
    expect_line(&watcher, "gone", "returned");
    send_text(&watcher, "beaten\nreturned\n");
    expect_line(&watcher, "up", "beaten");
    skip_lines(&watcher, 2);
    expect_only_other_to_be_forgotten(&watcher, port);
    expect_quiet_end(&watcher);

    watcher = process_start(command, nullptr);
    expect_only_other_to_be_forgotten(&watcher, await_port(&watcher, "serving HTTP on "));
    write_text("kept", "beaten\nreturned\n");
    expect_line(&watcher, "gone", "absent");
    expect_quiet_end(&watcher);
}

static void bad_timeouts_are_refused_with_their_place(void **)
{
    static const char *const files[][2] = {
        {"# a\npump-* 5m\n", "bad:2: 'pump-*' is not a duration"},
        {"5m\n", "bad:1: '5m' has no pattern after it"},
        {"0s a\n", "bad:1: '0s' must be more than zero"},
        {"1s a\\\n", "bad:1: the pattern ends in a backslash"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        write_text("bad", files[i][0]);
        expect_refusal(WATCH("--timeout", "1s", "--timeouts", "bad"), 1, files[i][1]);
    }
}

static void replay_gives_each_key_its_timeout_too(void **)
{
    write_text("timeouts", "1m slow\nnever idle\n");
    const char *log = "1700000000,slow\n1700000000,idle\n1700000000,fast\n1700000050,slow\n"
                      "1700000120,fast\n";
    for (int summary = 0; summary < 2; summary++) {
        process_result result = process_run(
            ARGUMENTS(lapse_program, "replay", "--timeout", "10s", "--timeouts", "timeouts",
                      "--key", "2", "--time", "1", summary ? "--summary" : nullptr),
            log);
        assert_contains(result.output, summary ? "  10s  91.66%" : "22:15:10Z\tdown\tslow");
        assert_contains(result.output, summary ? "1m50s   8.33%" : "22:13:30Z\tdown\tfast");
        assert_contains(result.errors, ": 2 down, 1 up");
        process_result_free(&result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_key_has_its_own_timeout),
        cmocka_unit_test(new_timeouts_hold_for_silences_that_have_begun),
        cmocka_unit_test(a_bad_edit_leaves_the_old_rules_in_force),
        cmocka_unit_test(a_key_that_leaves_the_expected_is_retired),
        cmocka_unit_test(a_key_that_left_between_two_runs_is_retired),
        cmocka_unit_test(a_key_that_leaves_makes_room_for_one_that_comes),
        cmocka_unit_test(an_expected_key_is_not_forgotten),
        cmocka_unit_test(bad_timeouts_are_refused_with_their_place),
        cmocka_unit_test(replay_gives_each_key_its_timeout_too),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
