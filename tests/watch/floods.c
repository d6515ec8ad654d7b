/* SPDX-License-Identifier: MIT */
/* More input than the watcher can take. How soon the verdicts come is for the benchmark to say. */
#include "client.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs the arguments as on a kernel that does not know SO_MEMINFO. */
static int run_without_meminfo(char **arguments)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getsockopt, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SO_MEMINFO, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOPROTOOPT),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(steps), steps}) ==
            0)
        execv(arguments[0], arguments);
    return 1;
}

#define WITHOUT_MEMINFO(...) ARGUMENTS("/proc/self/exe", lapse_program, "watch", __VA_ARGS__)

/* Writes lines of `size` bytes in all, again and again; each has a new key if `churn`. */
static pid_t start_flood(int descriptor, size_t size, bool churn)
{
    pid_t flood = fork();
    if (flood != 0)
        return flood;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    static char lines[65536];
    for (unsigned key = 0;;) {
        for (size_t at = 0; at < size && (churn || !lines[size - 1]); at += 10)
            sprintf(lines + at, "f%08x\n", key++);
        if (write(descriptor, lines, size) < 0 && errno != ECONNREFUSED)
            _exit(0);
    }
}

static void end_flood(pid_t flood)
{
    kill(flood, SIGKILL);
    waitpid(flood, nullptr, 0);
}

static void stop(process *watcher)
{
    kill(watcher->pid, SIGTERM);
    expect_end(watcher, 0);
}

/* The socket overflows while the watcher is paused, so the beat of "lost" is surely dropped. */
static void expect_one_lost_beat_to_accuse_nobody(const char *const *command)
{
    static char filler[60001];
    memset(filler, '\n', sizeof filler - 1);
    write_text("timeouts", "2s lost\n2500ms witness\n");
    process watcher = process_start(command, nullptr);
    int sender = connect_to(await_port(&watcher, "listening on "), SOCK_DGRAM);
    int64_t deadline = wall_microseconds() + 2000000;
    send_all(sender, "lost");
    sleep_ms(1000);
    pause_before_any_verdict(&watcher, deadline);
    send_all(sender, "witness");
    for (int i = 0; i < 600; i++)
        send_all(sender, filler);
    for (int i = 0; i < 200; i++)
        send_all(sender, "\n");
    send_all(sender, "lost");
    kill(watcher.pid, SIGCONT);
    await_message(&watcher, "time is doubtful");
    int64_t doubted = wall_microseconds();

    /* A row of clear time began anew, so the key gets nearly its whole timeout again. */
    line down = expect_line(&watcher, "down", "lost");
    assert_true(wall_microseconds() >= down.last_beat + 3000000);
    assert_true(down.last_beat < doubted - 900000 && down.time == down.last_beat + 2000000);
    await_message(&watcher, "doubtful time ended");
    close(sender);
    stop(&watcher);
}

static void dropped_datagrams_make_time_doubtful(void **)
{
    expect_one_lost_beat_to_accuse_nobody(
        WATCH("--timeout", "1h", "--timeouts", "timeouts", "--udp", "0"));
}

static void so_does_a_full_socket_where_the_kernel_counts_no_drops(void **)
{
    expect_one_lost_beat_to_accuse_nobody(
        WITHOUT_MEMINFO("--timeout", "1h", "--timeouts", "timeouts", "--udp", "0"));
}

static void waiting_datagrams_are_read_first_where_the_kernel_does_not_count_them(void **)
{
    write_text("expected", "silent\nwaiting\n");
    int64_t deadline = wall_microseconds() + 490000;
    process watcher = process_start(WITHOUT_MEMINFO("--timeout", "1h", "--grace", "490ms",
                                                    "--expect", "expected", "--udp", "0"),
                                    nullptr);
    int sender = connect_to(await_port(&watcher, "listening on "), SOCK_DGRAM);
    pause_before_any_verdict(&watcher, deadline);
    for (int i = 0; i < 200; i++)
        send_all(sender, "other");
    send_all(sender, "waiting");
    sleep_ms(600);
    kill(watcher.pid, SIGCONT);
    expect_line(&watcher, "down", "silent");
    assert_string_equal(catch_up(&watcher), "lapse: keys down: 1 of 3");
    close(sender);
    stop(&watcher);
}

/* It fits in the smallest buffer that a kernel gives, and takes longer than a round of a flood. */
static void a_burst_that_the_socket_holds_is_read_whole(void **)
{
    constexpr unsigned KEYS = 12000;
    constexpr unsigned DATAGRAMS = 3;
    static char lines[5 * KEYS + 1];
    process watcher = process_start(WATCH("--timeout", "59s", "--udp", "0"), nullptr);
    int sender = connect_to(await_port(&watcher, "listening on "), SOCK_DGRAM);
    catch_up(&watcher);
    pause_watcher(&watcher);
    for (unsigned key = 0; key < DATAGRAMS * KEYS;) {
        for (char *at = lines; at < lines + sizeof lines - 1; at += 5)
            sprintf(at, "%04x\n", key++ & 0xffff);
        send_all(sender, lines);
    }
    kill(watcher.pid, SIGCONT);
    assert_string_equal(catch_up(&watcher), "lapse: keys down: 0 of 36000");
    close(sender);
    stop(&watcher);
}

static void no_flood_of_datagrams_hides_a_dead_key(void **)
{
    static const size_t sizes[] = {1400, 60000};
    write_text("timeouts", "300ms dead\n");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        process watcher = process_start(
            WATCH("--timeout", "1h", "--timeouts", "timeouts", "--udp", "0"), nullptr);
        int sender = connect_to(await_port(&watcher, "listening on "), SOCK_DGRAM);
        send_all(sender, "dead");
        pid_t flood = start_flood(sender, sizes[i], false);
        expect_line(&watcher, "down", "dead");
        end_flood(flood);
        close(sender);
        stop(&watcher);
    }
}

/* Were verdicts to fall behind, keys would never be forgotten, and the limit would refuse some. */
static void verdicts_keep_pace_with_a_pipe_full_of_new_keys(void **)
{
    process watcher = process_start(
        WATCH("--timeout", "10ms", "--forget", "1ms", "--max-keys", "1000000"), nullptr);
    pid_t flood = start_flood(watcher.input, 60000, true);
    skip_lines(&watcher, 2000000);
    end_flood(flood);
    process_result result = process_finish(&watcher, nullptr, 0);
    assert_null(strstr(result.errors, "refused"));
    assert_null(strstr(result.errors, "doubtful"));
    process_result_free(&result);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return run_without_meminfo(argv + 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dropped_datagrams_make_time_doubtful),
        cmocka_unit_test(so_does_a_full_socket_where_the_kernel_counts_no_drops),
        cmocka_unit_test(waiting_datagrams_are_read_first_where_the_kernel_does_not_count_them),
        cmocka_unit_test(a_burst_that_the_socket_holds_is_read_whole),
        cmocka_unit_test(no_flood_of_datagrams_hides_a_dead_key),
        cmocka_unit_test(verdicts_keep_pace_with_a_pipe_full_of_new_keys),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
