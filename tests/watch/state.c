/* SPDX-License-Identifier: MIT */
/* --state: restarts, crashes, and files that are not what they should be. */
#include "watcher.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t read_file(const char *path, char *bytes, size_t room)
{
    FILE *file = opened(fopen(path, "r"));
    size_t size = fread(bytes, 1, room, file);
    fclose(file);
    return size;
}

static void await_file(const char *path)
{
    for (unsigned waited = 0; access(path, F_OK) != 0; waited++) {
        assert_true(waited < PATIENCE_MS);
        sleep_ms(1);
    }
}

static void run_with_state(const char *path, const char *input)
{
    process watcher = process_start(WATCH("--timeout", "1h", "--state", path), nullptr);
    send_text(&watcher, input);
    expect_quiet_end(&watcher);
}

static void keys_keep_their_status_across_restarts(void **)
{
    process watcher = process_start(WATCH("--timeout", "20ms", "--state", "kept"), nullptr);
    assert_true(process_write(&watcher, "d\0wn\n", 5));
    line down = expect_line(&watcher, "down", "d\\x00wn");
    kill(watcher.pid, SIGTERM);
    expect_quiet_end(&watcher);
    run_with_state("kept", "alive\n");

    watcher = process_start(WATCH("--timeout", "20ms", "--state", "kept"), nullptr);
    assert_true(expect_line(&watcher, "down", "alive").last_beat > down.last_beat);
    assert_true(process_write(&watcher, "d\0wn\n", 5));
    assert_int_equal(expect_line(&watcher, "up", "d\\x00wn").last_beat, down.last_beat);
    expect_quiet_end(&watcher);
}

/* These bytes are what users have on disk: every later release must read them. 63ab6e9 wrote them.
 */
static const char version_1[] = "lapse watch state 1\n"
                                "d\x00\x00\x00\x00\x00\x00\x00\x80\x06\x00"
                                "absent"
                                "d\xb0\xc1\x75\xee\x31\x92\xf7\x18\x03\x00"
                                "old"
                                "a\xd0\xc1\x4b\x0c\x32\x92\xf7\x18\x04\x00"
                                "live"
                                ".\xde\xa8\xaa\xb3\x12\x4f\xe0\xb9";

/* "tired" has been silent for 59m59.9s. "twice" went down while the file was being written. */
static const char version_2[] = "lapse watch state 2\n"
                                "\x00\x00\x2a\x36\xfe\x9c\x97\x17"
                                "a\x00\x00\x2a\x36\xfe\x9c\x97\x17\x00\x00\x00\x00\x00\x00\x00\x00"
                                "\x00\x00\x00\x00\x00\x00\x00\x00\x05\x00"
                                "twice"
                                "A\x00\x00\x2a\x36\xfe\x9c\x97\x17\x00\xbf\xc2\x2a\x46\x03\x00\x00"
                                "\x00\x00\x00\x00\x00\x00\x00\x00\x05\x00"
                                "tired"
                                "d\x00\x00\x2a\x36\xfe\x9c\x97\x17\x00\x00\x00\x00\x00\x00\x00\x00"
                                "\x00\x00\x00\x00\x00\x00\x00\x00\x05\x00"
                                "twice"
                                ".\xf3\x7e\x63\x52\x98\x29\x4b\x19";

static void version_1_opens_whole_and_the_time_since_is_not_silence(void **)
{
    write_file("old", version_1, sizeof version_1 - 1);
    for (int run = 0; run < 2; run++) {
        process watcher = process_start(WATCH("--timeout", "1h", "--state", "old"), nullptr);
        assert_string_equal(catch_up(&watcher), "lapse: keys down: 2 of 3");
        assert_int_equal(expect_line(&watcher, "silent", "absent").last_beat, -1);
        assert_int_equal(expect_line(&watcher, "silent", "old").last_beat, 1799067319309550);
        expect_quiet_end(&watcher);
    }
}

static void version_2_carries_each_silence_on(void **)
{
    write_file("new", version_2, sizeof version_2 - 1);
    process watcher = process_start(WATCH("--timeout", "30m", "--state", "new"), nullptr);
    await_message(&watcher, "deaf for ");
    assert_int_equal(expect_line(&watcher, "down", "tired").time, 1700001800000000);
    assert_string_equal(catch_up(&watcher), "lapse: keys down: 2 of 2");
    expect_end(&watcher, 0);
}

static void restarts_cannot_hide_a_dead_key(void **)
{
    static const int endings[] = {SIGTERM, SIGKILL};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        unlink("brief");
        run_with_state("brief", "dead\n");
        bool found = false;
        for (int run = 0; !found; run++) {
            assert_true(run < 40);
            process watcher = process_start(
                WATCH("--timeout", "400ms", "--grace", "500ms", "--state", "brief"), nullptr);
            catch_up(&watcher);
            sleep_ms(250);
            kill(watcher.pid, endings[i]);
            process_result result = process_finish(&watcher, nullptr, 0);
            found = strstr(result.output, "\tdown\tdead\t");
            process_result_free(&result);
        }
    }
}

static void a_short_grace_does_not_cut_the_timeout_of_a_restored_key(void **)
{
    run_with_state("graced", "alive\n");
    write_text("expected", "alive\nwitness\n");
    process watcher = process_start(
        WATCH("--timeout", "1h", "--grace", "20ms", "--expect", "expected", "--state", "graced"),
        nullptr);
    expect_line(&watcher, "down", "witness");
    expect_quiet_end(&watcher);
}

static void a_file_with_more_keys_than_the_limit_opens_whole(void **)
{
    write_file("three", version_1, sizeof version_1 - 1);
    process watcher =
        process_start(WATCH("--timeout", "1h", "--state", "three", "--max-keys", "1"), nullptr);
    await_message(&watcher, "holds 3 keys, so that is the limit");
    assert_contains(catch_up(&watcher), " of 3");
    expect_end(&watcher, 0);
}

static void expect_refused_and_kept(const char *bytes, size_t size, const char *part)
{
    char after[sizeof version_1 + 1];
    write_file("damaged", bytes, size);
    expect_refusal(WATCH("--timeout", "1h", "--state", "damaged"), 1, part);
    assert_int_equal(read_file("damaged", after, sizeof after), size);
    assert_memory_equal(after, bytes, size);
}

static void a_damaged_file_is_an_error_and_is_not_overwritten(void **)
{
    const size_t size = sizeof version_1 - 1, version = strlen("lapse watch state ");
    for (size_t cut = 1; cut < size; cut++)
        expect_refused_and_kept(version_1, cut, "cannot use state file damaged: it is damaged");
    expect_refused_and_kept(version_1, size + 1, "it goes on after its end");
    for (size_t at = 0; at < size; at++) {
        char bytes[sizeof version_1];
        memcpy(bytes, version_1, size);
        bytes[at] ^= 5;
        expect_refused_and_kept(bytes, size,
                                at - version < 2 ? "not version 1 or 2" : "it is damaged");
    }
}

static void a_place_that_cannot_hold_the_state_is_refused_at_the_start(void **)
{
    expect_refusal(WATCH("--timeout", "1h", "--state", "missing/file"), 1, "No such file");
    expect_refusal(WATCH("--timeout", "1h", "--state", "."), 1, "not a regular file");

    process first = process_start(WATCH("--timeout", "1h", "--state", "busy"), nullptr);
    catch_up(&first);
    expect_refusal(WATCH("--timeout", "1h", "--state", "busy"), 1, "another watcher is using it");
    expect_quiet_end(&first);
}

static void a_save_keeps_a_link_the_owner_and_the_permissions(void **)
{
    struct stat status;
    write_file("private", "", 0);
    assert_true(chmod("private", 0600) == 0 && symlink("private", "link") == 0);
    uid_t owner = chown("private", 12345, 12345) == 0 ? 12345 : geteuid();
    run_with_state("link", "a\n");
    assert_true(lstat("link", &status) == 0 && S_ISLNK(status.st_mode));
    assert_true(stat("private", &status) == 0 && status.st_size > 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_int_equal(status.st_uid, owner);
    assert_true(stat("private.lock", &status) == 0 && status.st_uid == owner);
}

static void a_link_to_a_missing_file_is_followed(void **)
{
    struct stat status;
    assert_true(mkdir("folder", 0700) == 0 && symlink("../target", "folder/link") == 0);
    process first = process_start(WATCH("--timeout", "1h", "--state", "folder/link"), nullptr);
    catch_up(&first);
    expect_refusal(WATCH("--timeout", "1h", "--state", "target"), 1, "another watcher is using it");
    expect_quiet_end(&first);
    assert_true(lstat("folder/link", &status) == 0 && S_ISLNK(status.st_mode));
    assert_int_equal(access("target", F_OK), 0);
}

static void a_limit_on_file_size_fails_the_save_and_not_the_watcher(void **)
{
    process watcher = process_start(WATCH("--timeout", "1h", "--state", "limited"), nullptr);
    assert_int_equal(prlimit(watcher.pid, RLIMIT_FSIZE, &(struct rlimit){100, 100}, nullptr), 0);
    send_numbers(&watcher, 100);
    await_message(&watcher, "cannot save state file limited: File too large");
    expect_end(&watcher, 1);
}

/* Were the pause to count as saving time, the next save would come after nine times as long. */
static void a_pause_during_a_save_does_not_put_off_the_next(void **)
{
    process watcher = process_start(WATCH("--timeout", "1h", "--state", "paused"), nullptr);
    send_numbers(&watcher, 100000);
    for (unsigned key = 100000;; key++) {
        assert_true(dprintf(watcher.input, "%u\n", key) > 0);
        sleep_ms(1);
        pause_watcher(&watcher);
        if (access("paused.tmp", F_OK) == 0)
            break;
        kill(watcher.pid, SIGCONT);
    }
    sleep_ms(3000);
    unlink("paused");
    int64_t resumed = wall_microseconds();
    kill(watcher.pid, SIGCONT);
    await_file("paused");
    unlink("paused");
    await_file("paused");
    assert_true(wall_microseconds() < resumed + 20000000);
    expect_quiet_end(&watcher);
}

static void a_failed_save_is_reported_and_the_watch_goes_on(void **)
{
    assert_int_equal(mkdir("stuck.tmp", 0700), 0);
    process watcher = process_start(WATCH("--timeout", "50ms", "--state", "stuck"), nullptr);
    send_text(&watcher, "a\n");
    await_message(&watcher, "cannot save state file stuck");
    expect_line(&watcher, "down", "a");
    expect_end(&watcher, 1);
}

static void a_change_is_saved_without_waiting_for_the_end(void **)
{
    process watcher = process_start(WATCH("--timeout", "1h", "--state", "crash"), nullptr);
    send_text(&watcher, "a\n");
    await_file("crash");
    kill(watcher.pid, SIGKILL);
    expect_end(&watcher, 128 + SIGKILL);

    watcher = process_start(WATCH("--timeout", "20ms", "--state", "crash"), nullptr);
    expect_line(&watcher, "down", "a");
    expect_quiet_end(&watcher);
}

static void a_kill_while_the_state_is_written_leaves_a_whole_file(void **)
{
    constexpr unsigned KEYS = 300000;
    constexpr unsigned KILLS = 5;
    const char *const *command = WATCH("--timeout", "1h", "--state", "big");
    process watcher = process_start(command, nullptr);
    send_numbers(&watcher, KEYS);
    expect_quiet_end(&watcher);

    for (unsigned round = 0, midway = 0; midway < KILLS; round++) {
        assert_true(round < 1000);
        char key[32];
        snprintf(key, sizeof key, "round %u\n", round);
        unlink("big.tmp");
        watcher = process_start(command, nullptr);
        catch_up(&watcher);
        send_text(&watcher, key);
        struct stat before, now;
        assert_int_equal(stat("big", &before), 0);
        while (access("big.tmp", F_OK) != 0 && stat("big", &now) == 0 &&
               now.st_ino == before.st_ino)
            sleep_ms(1);
        sleep_ms(round % KILLS);
        kill(watcher.pid, SIGKILL);
        expect_end(&watcher, 128 + SIGKILL);
        midway += access("big.tmp", F_OK) == 0;
    }

    watcher = process_start(command, nullptr);
    assert_true(number_after(catch_up(&watcher), "keys down: 0 of ") >= KEYS);
    expect_quiet_end(&watcher);
    assert_int_not_equal(access("big.tmp", F_OK), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_keep_their_status_across_restarts),
        cmocka_unit_test(version_1_opens_whole_and_the_time_since_is_not_silence),
        cmocka_unit_test(version_2_carries_each_silence_on),
        cmocka_unit_test(restarts_cannot_hide_a_dead_key),
        cmocka_unit_test(a_short_grace_does_not_cut_the_timeout_of_a_restored_key),
        cmocka_unit_test(a_file_with_more_keys_than_the_limit_opens_whole),
        cmocka_unit_test(a_damaged_file_is_an_error_and_is_not_overwritten),
        cmocka_unit_test(a_place_that_cannot_hold_the_state_is_refused_at_the_start),
        cmocka_unit_test(a_save_keeps_a_link_the_owner_and_the_permissions),
        cmocka_unit_test(a_link_to_a_missing_file_is_followed),
        cmocka_unit_test(a_limit_on_file_size_fails_the_save_and_not_the_watcher),
        cmocka_unit_test(a_pause_during_a_save_does_not_put_off_the_next),
        cmocka_unit_test(a_failed_save_is_reported_and_the_watch_goes_on),
        cmocka_unit_test(a_change_is_saved_without_waiting_for_the_end),
        cmocka_unit_test(a_kill_while_the_state_is_written_leaves_a_whole_file),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
