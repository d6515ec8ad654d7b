/* SPDX-License-Identifier: MIT */
/* A watcher that is held up accuses nobody, and still finds the dead. */
#include "watcher.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The beats come only after the pause, as when the whole machine was paused. */
static void a_pause_past_the_timeout_accuses_nobody(void **)
{
    process watcher = process_start(WATCH("--timeout", "2s"), nullptr);
    send_text(&watcher, "healthy\nsilent\n");
    catch_up(&watcher);
    pause_watcher(&watcher);
    sleep_ms(2500);
    kill(watcher.pid, SIGCONT);
    await_message(&watcher, "which does not count as silence");
    send_text(&watcher, "healthy\n");
    line down = expect_line(&watcher, "down", "silent");
    assert_int_equal(down.time, down.last_beat + 2000000);
    expect_line(&watcher, "down", "healthy");
    expect_end(&watcher, 0);
}

/* The pause is under a second, which at this timeout is too short for the stall guard. */
static void beats_that_wait_unread_when_a_deadline_passes_are_read_first(void **)
{
    write_file("expected", "silent\nwaiting\n", 15);
    int64_t deadline = wall_microseconds() + 490000;
    process watcher = process_start(
        WATCH("--timeout", "1h", "--grace", "490ms", "--expect", "expected"), nullptr);
    send_text(&watcher, "first\n");
    pause_before_any_verdict(&watcher, deadline);
    send_numbers(&watcher, 10000);
    send_text(&watcher, "waiting\n");
    sleep_ms(600);
    kill(watcher.pid, SIGCONT);
    expect_line(&watcher, "down", "silent");
    expect_quiet_end(&watcher);
}

static void repeated_pauses_cannot_hide_a_dead_key(void **)
{
    process watcher = process_start(WATCH("--timeout", "100ms"), nullptr);
    send_text(&watcher, "dead\n");
    int printed = 0;
    for (int pauses = 0; !printed; pauses++) {
        assert_true(pauses < 20);
        catch_up(&watcher);
        pause_watcher(&watcher);
        ioctl(watcher.output, FIONREAD, &printed);
        sleep_ms(110);
        kill(watcher.pid, SIGCONT);
    }
    expect_line(&watcher, "down", "dead");
    expect_end(&watcher, 0);
}

/* Nothing wakes the watcher here, so it has to notice each pause by itself. */
static void pauses_count_while_the_input_is_quiet(void **)
{
    process watcher = process_start(WATCH("--timeout", "400ms"), nullptr);
    send_text(&watcher, "dead\n");
    catch_up(&watcher);
    int printed = 0;
    for (int pauses = 0; !printed; pauses++) {
        assert_true(pauses < 60);
        pause_watcher(&watcher);
        sleep_ms(110);
        kill(watcher.pid, SIGCONT);
        sleep_ms(3);
        ioctl(watcher.output, FIONREAD, &printed);
    }
    expect_end(&watcher, 0);
}

static void a_full_standard_error_holds_up_nothing(void **)
{
    static char overlong[5000];
    memset(overlong, 'x', sizeof overlong - 1);
    assert_int_equal(mkfifo("errors", 0600), 0);
    int errors = open("errors", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    while (write(errors, overlong, 4096) > 0)
        continue;
    process watcher =
        process_start(WATCH("--timeout", "20ms"), &(process_options){.errors = "errors"});
    send_text(&watcher, overlong);
    send_text(&watcher, "\na\n");
    expect_line(&watcher, "down", "a");
    expect_quiet_end(&watcher);
    close(errors);
}

constexpr unsigned EXPECTED_KEYS = 10000; /* their lines overfill a pipe */

static process start_blocked(const char *timeout)
{
    FILE *file = opened(fopen("expected", "w"));
    for (unsigned key = 0; key < EXPECTED_KEYS; key++)
        fprintf(file, "%u\n", key);
    fclose(file);
    write_file("first", "", 0);
    process watcher = process_start(
        WATCH("--timeout", timeout, "--grace", "500ms", "--expect", "expected", "--state", "first"),
        nullptr);
    send_text(&watcher, "healthy\nsilent\n");
    next_line(&watcher);
    return watcher;
}

static void a_blocked_output_accuses_nobody(void **)
{
    process watcher = start_blocked("2s");
    sleep_ms(2500);
    for (unsigned key = 1; key < EXPECTED_KEYS; key++)
        assert_int_equal(next_line(&watcher).last_beat, -1);
    await_message(&watcher, "which does not count as silence");
    send_text(&watcher, "healthy\n");
    expect_line(&watcher, "down", "silent");
    expect_line(&watcher, "down", "healthy");
    expect_quiet_end(&watcher);
}

static void a_blocked_watcher_can_be_stopped_and_does_not_save_what_it_never_printed(void **)
{
    process watcher = start_blocked("1h");
    kill(watcher.pid, SIGTERM);
    await_message(&watcher, "cannot write to standard output: nobody is reading it");
    expect_end(&watcher, 1);

    watcher = process_start(WATCH("--timeout", "1h", "--state", "first"), nullptr);
    catch_up(&watcher);
    expect_quiet_end(&watcher);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_past_the_timeout_accuses_nobody),
        cmocka_unit_test(beats_that_wait_unread_when_a_deadline_passes_are_read_first),
        cmocka_unit_test(repeated_pauses_cannot_hide_a_dead_key),
        cmocka_unit_test(pauses_count_while_the_input_is_quiet),
        cmocka_unit_test(a_full_standard_error_holds_up_nothing),
        cmocka_unit_test(a_blocked_output_accuses_nobody),
        cmocka_unit_test(a_blocked_watcher_can_be_stopped_and_does_not_save_what_it_never_printed),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
