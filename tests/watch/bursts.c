/* SPDX-License-Identifier: MIT */
/* Waiting is not losing: a full pipe puts verdicts off, and starts no timeout again. */
#include "client.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

constexpr int64_t CALM_TIME = 50000;

static void fill_over_half_of_the_pipe(const process *watcher)
{
    send_burst(watcher, (size_t)fcntl(watcher->input, F_GETPIPE_SZ) / 2 / 17 + 1, 100);
}

/* With a timeout of an hour, only a pause of a second is a hold-up. */
static process expect_dead_within(const char *grace)
{
    write_text("expected", "dead\n");
    return process_start(
        WATCH("--timeout", "1h", "--grace", grace, "--expect", "expected", "--http", "0"), nullptr);
}

static int64_t microseconds_of(uint16_t port, const char *series)
{
    return (int64_t)(metric(port, series) * 1e6 + 0.5);
}

static void a_verdict_is_due_as_soon_as_the_input_is_calm(void **)
{
    static const size_t sizes[] = {15000, 100000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        process watcher = expect_dead_within("700ms");
        uint16_t port = await_port(&watcher, "serving HTTP on ");
        catch_up(&watcher);
        for (int burst = 0; burst < 3; burst++) {
            sleep_ms(250);
            send_burst(&watcher, sizes[i], sizes[i]);
        }
        catch_up(&watcher);
        sleep_until(wall_microseconds() + CALM_TIME +
                    microseconds_of(port, "lapse_held_up_seconds_total"));
        assert_contains(catch_up(&watcher), "keys down: 1 of");
        assert_true(metric(port, "lapse_doubtful_seconds_total") == 0);
        expect_end(&watcher, 0);
    }
}

static int64_t time_member(const char *object, const char *name)
{
    char time[40] = "";
    const char *value = strstr(object, name) + strlen(name) + strlen("\":\"");
    return parse_time(memcpy(time, value, strcspn(value, "\"")));
}

static void a_burst_of_a_million_keys_moves_no_deadline(void **)
{
    process watcher = process_start(WATCH("--timeout", "10m", "--http", "0"), nullptr);
    uint16_t port = await_port(&watcher, "serving HTTP on ");
    ask(port, "POST /keys/early");
    send_burst(&watcher, 1000000, 1000000);
    catch_up(&watcher);
    const char *key = ask(port, "GET /keys/early").body;
    int64_t wait = time_member(key, "deadline") - time_member(key, "last");
    assert_in_range(wait, 600000000,
                    600000000 + microseconds_of(port, "lapse_held_up_seconds_total"));
    assert_true(metric(port, "lapse_doubtful_seconds_total") == 0);
    expect_quiet_end(&watcher);
}

static void a_writer_that_filled_the_pipe_has_a_moment_to_go_on(void **)
{
    int64_t deadline = wall_microseconds() + 490000;
    process watcher = expect_dead_within("490ms");
    pause_before_any_verdict(&watcher, deadline);
    fill_over_half_of_the_pipe(&watcher);
    sleep_ms(500);
    int64_t calm = wall_microseconds() + CALM_TIME, bound = deadline + 490000;
    kill(watcher.pid, SIGCONT);
    expect_line(&watcher, "down", "dead");
    assert_true(wall_microseconds() >= (calm < bound ? calm : bound));
    expect_quiet_end(&watcher);
}

/*
 * The watcher is paused across a deadline, and one beat waits. Its sender might have been blocked
 * behind it, as on a small socket or by the wait for an answer.
 */
static void expect_a_moment_after_a_pause(bool by_http)
{
    int64_t deadline = wall_microseconds() + 490000;
    process watcher = expect_dead_within("490ms");
    uint16_t port = await_port(&watcher, "serving HTTP on ");
    int relay = connect_to(port, SOCK_STREAM);
    pause_before_any_verdict(&watcher, deadline);
    if (by_http)
        send_all(relay, "POST /keys/other HTTP/1.1\r\nHost: localhost\r\n\r\n");
    else
        send_text(&watcher, "other\n");
    sleep_ms(500);
    int64_t calm = wall_microseconds() + CALM_TIME, bound = deadline + 490000;
    kill(watcher.pid, SIGCONT);
    expect_line(&watcher, "down", "dead");
    assert_true(wall_microseconds() >= (calm < bound ? calm : bound));
    close(relay);
    expect_quiet_end(&watcher);
}

static void any_writer_has_a_moment_to_go_on_after_a_pause(void **)
{
    expect_a_moment_after_a_pause(false);
}

static void a_relay_has_a_moment_to_go_on_after_a_pause(void **)
{
    expect_a_moment_after_a_pause(true);
}

/* Until `end`, or a line. Returns whether it never gave the input the time to become calm. */
static bool flood_until(const process *watcher, int64_t end)
{
    bool steady = true;
    int64_t now = wall_microseconds();
    while (now < end && poll(&(struct pollfd){watcher->output, POLLIN, 0}, 1, 0) == 0) {
        int64_t before = now;
        fill_over_half_of_the_pipe(watcher);
        now = wall_microseconds();
        steady &= now - before < CALM_TIME / 2;
    }
    return steady;
}

/* "blocked" beats in time, but its beat is behind a flood for most of a timeout. */
static void a_blocked_writer_gets_no_key_accused_and_a_flood_hides_no_dead_one(void **)
{
    constexpr int64_t TIMEOUT = 500000;
    write_text("timeouts", "500ms dead\n500ms blocked\n");
    for (int tries = 0; tries < 5; tries++) {
        process watcher =
            process_start(WATCH("--timeout", "1h", "--timeouts", "timeouts"), nullptr);
        catch_up(&watcher);
        int64_t start = wall_microseconds();
        send_text(&watcher, "dead\nblocked\n");
        sleep_until(start + TIMEOUT * 3 / 4);
        bool steady = wall_microseconds() < start + TIMEOUT - CALM_TIME;
        steady &= flood_until(&watcher, start + TIMEOUT * 7 / 4);
        send_text(&watcher, "blocked\n");
        steady &= wall_microseconds() < start + 2 * TIMEOUT;
        steady &= flood_until(&watcher, start + 1000LL * PATIENCE_MS);
        if (steady) { /* else this machine was too busy to keep the pipe full */
            assert_true(wall_microseconds() >= start + 2 * TIMEOUT);
            expect_line(&watcher, "down", "dead");
            assert_true(expect_line(&watcher, "down", "blocked").last_beat > start + TIMEOUT);
        }
        assert_true(wall_microseconds() < start + 1000LL * PATIENCE_MS);
        expect_end(&watcher, 0);
        if (steady)
            return;
    }
    skip();
}

static void a_long_wait_is_reported(void **)
{
    process watcher = process_start(WATCH("--timeout", "1h"), nullptr);
    int64_t start = wall_microseconds();
    while (poll(&(struct pollfd){watcher.errors, POLLIN, 0}, 1, 0) == 0) {
        assert_true(wall_microseconds() < start + 1000LL * PATIENCE_MS);
        fill_over_half_of_the_pipe(&watcher);
    }
    assert_true(wall_microseconds() >= start + 1000000);
    assert_contains(await_message(&watcher, "verdicts wait"), "the input pipe is full");
    expect_quiet_end(&watcher);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_verdict_is_due_as_soon_as_the_input_is_calm),
        cmocka_unit_test(a_burst_of_a_million_keys_moves_no_deadline),
        cmocka_unit_test(a_writer_that_filled_the_pipe_has_a_moment_to_go_on),
        cmocka_unit_test(any_writer_has_a_moment_to_go_on_after_a_pause),
        cmocka_unit_test(a_relay_has_a_moment_to_go_on_after_a_pause),
        cmocka_unit_test(a_blocked_writer_gets_no_key_accused_and_a_flood_hides_no_dead_one),
        cmocka_unit_test(a_long_wait_is_reported),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
