/* SPDX-License-Identifier: MIT */
/* --canary: time counts only once the source's own key has vouched for it. */
#include "client.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

/* The canary's timeout is 400 ms. */
#define WITH_CANARY(...) WATCH("--timeout", "1600ms", "--canary", "source", __VA_ARGS__)
constexpr int64_t TIMEOUT = 1600000;

/* The canary beats until a line about another key. A busy machine may make it miss a beat. */
static line vouch_until_a_verdict(const process *watcher)
{
    for (int waited = 0; waited < PATIENCE_MS; waited += 20) {
        send_text(watcher, "source\n");
        if (poll(&(struct pollfd){watcher->output, POLLIN, 0}, 1, 20) == 0)
            continue;
        line next = next_line(watcher);
        if (strcmp(next.key, "source") != 0)
            return next;
    }
    fail_msg("no verdict came");
    return (line){};
}

static void a_lost_source_is_one_page_and_deaf_time(void **)
{
    process watcher = process_start(WITH_CANARY("--http", "0"), nullptr);
    uint16_t port = await_port(&watcher, "serving HTTP on ");
    send_text(&watcher, "before\nsource\nafter\n");
    line lost = expect_line(&watcher, "down", "source");
    if (lost.last_beat < 0) { /* a busy machine made its first beat late */
        expect_line(&watcher, "up", "source");
        lost = expect_line(&watcher, "down", "source");
    }
    assert_int_equal(lost.time, lost.last_beat + TIMEOUT / 4);
    await_message(&watcher, "time is deaf");
    sleep_until(lost.last_beat + 2 * TIMEOUT + 100000);
    assert_string_equal(catch_up(&watcher), "lapse: keys down: 1 of 3");
    expect_line(&watcher, "silent", "source");
    assert_true(metric(port, "lapse_key_down{key=\"source\"}") == 1);
    assert_true(metric(port, "lapse_deaf_seconds_total") +
                    metric(port, "lapse_held_up_seconds_total") >
                2e-6 * TIMEOUT);

    send_text(&watcher, "source\n");
    line back = expect_line(&watcher, "up", "source");
    assert_string_equal(vouch_until_a_verdict(&watcher).event, "down");
    assert_true(wall_microseconds() >= back.time + TIMEOUT);
    expect_end(&watcher, 0);
}

/* Each outage is seen only a quarter of a timeout late, and nine of those make two timeouts. */
static void a_source_that_keeps_failing_accuses_nobody(void **)
{
    process watcher = process_start(WATCH("--timeout", "200ms", "--canary", "source"), nullptr);
    expect_line(&watcher, "down", "source");
    send_text(&watcher, "living\n");
    for (int outage = 0; outage < 12; outage++) {
        send_text(&watcher, "source\n");
        expect_line(&watcher, "up", "source");
        expect_line(&watcher, "down", "source");
    }
    expect_quiet_end(&watcher);
}

static void a_run_is_deaf_until_the_canary_is_heard(void **)
{
    write_text("expected", "absent\n");
    process watcher = process_start(
        WATCH("--timeout", "100ms", "--canary", "source", "--expect", "expected"), nullptr);
    send_text(&watcher, "silent\n");
    assert_int_equal(expect_line(&watcher, "down", "source").last_beat, -1);
    sleep_ms(300);
    assert_string_equal(catch_up(&watcher), "lapse: keys down: 1 of 3");
    expect_end(&watcher, 0);
}

static void the_canary_is_never_forgotten_retired_or_refused(void **)
{
    write_text("expected", "source\n");
    write_text("timeouts", "never source\n80ms fast\n");
    process watcher = process_start(WITH_CANARY("--http", "0", "--max-keys", "1", "--forget", "1ms",
                                                "--expect", "expected", "--timeouts", "timeouts"),
                                    nullptr);
    uint16_t port = await_port(&watcher, "serving HTTP on ");
    expect_line(&watcher, "down", "source");
    assert_int_equal(ask(port, "POST /keys/only").status, 204);
    assert_int_equal(ask(port, "POST /keys/another").status, 507);
    assert_int_equal(ask(port, "DELETE /keys/source").status, 409);
    write_text("expected", "only\n");
    await_message(&watcher, "read expected again");
    assert_contains(ask(port, "GET /keys/source").body, "\"status\":\"down\"");
    assert_int_equal(ask(port, "POST /keys/source").status, 204);
    expect_line(&watcher, "up", "source");
    line down = expect_line(&watcher, "down", "source");
    assert_int_equal(down.time, down.last_beat + 20000);

    write_text("timeouts", "40ms fast\n");
    await_message(&watcher, "read timeouts again");
    send_text(&watcher, "source\n");
    expect_line(&watcher, "up", "source");
    down = expect_line(&watcher, "down", "source");
    assert_int_equal(down.time, down.last_beat + 10000);
    expect_quiet_end(&watcher);
}

/* Of the first key in a state file, by the layout in docs/watch.md. */
static uint64_t saved_silence(const char *path)
{
    uint8_t bytes[45] = {};
    uint64_t length = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    assert_int_equal(file < 0 ? -1 : read(file, bytes, sizeof bytes), sizeof bytes);
    close(file);
    for (size_t i = 1; i <= sizeof length; i++)
        length = length << 8 | bytes[sizeof bytes - i];
    return length;
}

static void only_vouched_silence_is_saved(void **)
{
    const char *const *command = WATCH("--timeout", "1h", "--canary", "source", "--state", "saved");
    for (uint64_t vouches = 0; vouches < 2; vouches++) {
        process watcher = process_start(command, nullptr);
        send_text(&watcher, "source\nkey\n");
        catch_up(&watcher);
        sleep_ms(50);
        send_text(&watcher, vouches ? "source\n" : "");
        expect_quiet_end(&watcher);
        assert_in_range(saved_silence("saved"), vouches * 50000000, vouches * INT64_MAX);
    }
}

static void a_canary_that_is_down_stays_so_across_restarts_and_takes_no_key_s_place(void **)
{
    const char *const *command =
        WATCH("--timeout", "40ms", "--canary", "source", "--state", "down", "--max-keys", "1");
    process watcher = process_start(command, nullptr);
    send_text(&watcher, "key\n");
    expect_line(&watcher, "down", "source");
    expect_quiet_end(&watcher);
    watcher = process_start(command, nullptr);
    assert_contains(await_message(&watcher, "canary"), "the canary's timeout is 10ms");
    assert_contains(await_message(&watcher, "canary"), "still down, so this run is deaf");
    send_text(&watcher, "another\n");
    assert_string_equal(catch_up(&watcher), "lapse: keys down: 1 of 2");
    expect_line(&watcher, "silent", "source");
    send_text(&watcher, "source\n");
    expect_line(&watcher, "up", "source");
    expect_end(&watcher, 0);
}

static void bad_usage_is_named(void **)
{
    expect_refusal(WITH_CANARY("--store", "unused"), 2, "separate sources");
    expect_refusal(WITH_CANARY("--canary", "other"), 2, "--canary is given twice");
    expect_refusal(WATCH("--timeout", "1s", "--canary", ""), 2, "--canary needs a key");
}

static void standard_error_names_a_canary_that_is_too_slow(void **)
{
    write_text("timeouts", "200ms fast\n");
    process watcher = process_start(WITH_CANARY("--timeouts", "timeouts"), nullptr);
    expect_line(&watcher, "down", "source");
    for (int beats = 0; beats < 2; beats++) {
        send_text(&watcher, "source\n");
        expect_line(&watcher, "up", "source");
        expect_line(&watcher, "down", "source");
    }
    process_result result = process_finish(&watcher, nullptr, 0);
    assert_contains(result.errors, "the canary's timeout is 50ms");
    assert_contains(result.errors, "the canary is back after ");
    assert_contains(result.errors, "its timeout is 50ms, and verdicts wait while it is down");
    process_result_free(&result);

    watcher = process_start(WITH_CANARY("--timeouts", "timeouts"), nullptr);
    catch_up(&watcher);
    write_text("timeouts", "1s fast\n");
    await_message(&watcher, "the canary's timeout is 250ms");
    expect_end(&watcher, 0);
}

/* Not even what is left of one that it had as an ordinary key. */
static void the_canary_gets_no_grace(void **)
{
    write_text("expected", "source\n");
    process watcher = process_start(
        WATCH("--timeout", "1h", "--grace", "1h", "--expect", "expected", "--state", "graced"),
        nullptr);
    expect_quiet_end(&watcher);
    static const char *const states[] = {"fresh", "graced"};
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        watcher = process_start(
            WATCH("--timeout", "40ms", "--canary", "source", "--grace", "1h", "--state", states[i]),
            nullptr);
        expect_line(&watcher, "down", "source");
        expect_quiet_end(&watcher);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_source_is_one_page_and_deaf_time),
        cmocka_unit_test(a_source_that_keeps_failing_accuses_nobody),
        cmocka_unit_test(a_run_is_deaf_until_the_canary_is_heard),
        cmocka_unit_test(the_canary_is_never_forgotten_retired_or_refused),
        cmocka_unit_test(only_vouched_silence_is_saved),
        cmocka_unit_test(a_canary_that_is_down_stays_so_across_restarts_and_takes_no_key_s_place),
        cmocka_unit_test(bad_usage_is_named),
        cmocka_unit_test(standard_error_names_a_canary_that_is_too_slow),
        cmocka_unit_test(the_canary_gets_no_grace),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
