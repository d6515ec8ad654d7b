/* SPDX-License-Identifier: MIT */
/*
 * test_store_chaos [SECONDS [SEED]]
 *
 * Three real watchers, a primary and a replica, under faults that are drawn at random and overlap.
 * Keys live, die and return. A key keeps to one watcher or picks one for each beat; like a load
 * balancer, it loses a beat to a sick watcher before it turns to another. chaos_rule.c judges.
 *
 * Faults come in storms with calm between them, since rule 1 decides only in clear time. One
 * watcher takes datagrams, which are timed on arrival. The others read pipes, and time a beat as
 * they read it.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "chaos_rule.h"
#include "support/random.h"
#include "support/redis_server.h"
#include "watch/client.h"

typedef enum : uint8_t {
    WELL,
    KILL,
    RESTART,
    STOP,
    BLOCK, /* of a watcher; the rest are the store's */
    CUT,
    PAUSE,
    SNAPSHOT,
    OLD_RESTART,
    FLUSH,
    FAILOVER,
    CLOCK_STEP,
    FAULT_KINDS
} fault_kind;

static const char *const fault_names[] = {"well",        "kill",  "restart",  "stop",
                                          "block",       "cut",   "pause",    "snapshot",
                                          "old restart", "flush", "failover", "clock step"};

typedef struct {
    fault_kind kind;
    int64_t until; /* its end; or while all is well, the next fault */
} fault;

typedef struct {
    process process; /* its pid is 0 while it is dead */
    int socket;      /* or -1, if it reads a pipe */
    fault trouble;
    size_t held;
    char unread[65536];
} watcher;

constexpr int64_t CALM = 5000;
constexpr int64_t STORM = 10000;

static int64_t seconds = 30, start, now;
static uint64_t seed = 1;
static watcher watchers[WATCHERS];
static redis_server servers[2];
static size_t primary, drawn[FAULT_KINDS];
static fault store_trouble;

static struct {
    int64_t next_beat, period, turns_at;
    bool alive, lost_one;
    size_t home;
} keys[KEYS];

static int64_t between(int64_t least, int64_t most)
{
    return least + (int64_t)random_below(&seed, (uint64_t)(most - least));
}

static void call(size_t server, const char *command, int port)
{
    freeReplyObject(redis_server_call(&servers[server], command, port));
}

static void start_server(size_t server)
{
    char port[8];
    snprintf(port, sizeof port, "%d", servers[primary].port.number);
    redis_server_restart(&servers[server],
                         ARGUMENTS("--repl-diskless-sync-delay", "0",
                                   server == primary ? nullptr : "--replicaof", "127.0.0.1", port));
}

static void start_watcher(size_t index)
{
    char url[64], name[] = {(char)('a' + index), '\0'};
    watcher *self = &watchers[index];
    snprintf(url, sizeof url, "%s,127.0.0.1:%d", servers[0].url, servers[1].port.number);
    self->process =
        process_start(WATCH("--timeout", "1s", "--timeouts", "timeouts", "--store", url,
                            "--watcher", name, index ? nullptr : "--udp", "127.0.0.1:0"),
                      nullptr);
    self->socket = index ? -1 : connect_to(await_port(&self->process, "listening on "), SOCK_DGRAM);
    self->held = 0;
    fcntl(self->process.output, F_SETFL, O_NONBLOCK);
    fcntl(self->process.errors, F_SETFL, O_NONBLOCK);
    rule_restart(index);
}

static void read_lines(size_t index)
{
    watcher *self = &watchers[index];
    char messages[4096];
    ssize_t size = read(self->process.errors, messages, sizeof messages);
    if (size > 0 && getenv("LAPSE_TEST_VERBOSE"))
        printf("%" PRId64 " %zu says %.*s", now, index, (int)size, messages);
    while ((size = read(self->process.output, self->unread + self->held,
                        sizeof self->unread - self->held)) > 0) {
        char *start = self->unread, *end = start + self->held + size;
        for (char *stop; (stop = memchr(start, '\n', (size_t)(end - start))); start = stop + 1) {
            *stop = '\0';
            if (!*start)
                continue;
            if (getenv("LAPSE_TEST_VERBOSE"))
                printf("%" PRId64 " %zu prints %s\n", now, index, start);
            line printed = parse_line(start);
            rule_line(strtoul(printed.key + 1, nullptr, 10), index, printed.event[0] == 'd',
                      printed.last_beat / 1000, wall_microseconds() / 1000);
        }
        memmove(self->unread, start, self->held = (size_t)(end - start));
    }
    if (size == 0 && self->trouble.kind != KILL && self->trouble.kind != RESTART)
        fail_msg("watcher %zu has ended by itself", index);
}

static void end_watcher(size_t index)
{
    watcher *self = &watchers[index];
    kill(self->process.pid, SIGKILL);
    siginfo_t ended;
    waitid(P_PID, (id_t)self->process.pid, &ended, WEXITED | WNOWAIT);
    read_lines(index);
    process_result result = process_finish(&self->process, nullptr, 0);
    process_result_free(&result);
    if (self->socket >= 0)
        close(self->socket);
}

/* Empty lines fill its pipe, which is then not read. */
static void block_output(const process *child)
{
    char path[64], filler[4096];
    snprintf(path, sizeof path, "/proc/%d/fd/1", (int)child->pid);
    memset(filler, '\n', sizeof filler);
    int pipe = open(path, O_WRONLY | O_NONBLOCK);
    while (write(pipe, filler, sizeof filler) > 0)
        continue;
    close(pipe);
}

/* When the next fault comes: within `most`, unless it is calm then. */
static int64_t next_fault(int64_t most)
{
    int64_t time = now + between(200, most), into = (time - start) % (CALM + STORM);
    return into < CALM ? time - into + CALM + between(0, most / 2) : time;
}

static fault draw(fault_kind first, fault_kind last, const char *who)
{
    fault next = {(fault_kind)between(first, last + 1), now + between(100, 3500)};
    printf("%" PRId64 " %s: %s for %" PRId64 " ms\n", now, who, fault_names[next.kind],
           next.until - now);
    drawn[next.kind]++;
    return next;
}

static void upset_watcher(size_t index)
{
    watcher *self = &watchers[index];
    fault_kind was = self->trouble.kind;
    if (was == WELL) {
        /* A beat that waited out the fault in a pipe would be timed after it. */
        for (int unread; ioctl(self->process.input, FIONREAD, &unread) == 0 && unread > 0;)
            sleep_ms(1);
        self->trouble = draw(KILL, BLOCK, (char[]){(char)('0' + index), '\0'});
        static const int signals[] = {
            [KILL] = SIGKILL, [RESTART] = SIGTERM, [STOP] = SIGSTOP, [BLOCK] = 0};
        kill(self->process.pid, signals[self->trouble.kind]);
        if (self->trouble.kind == BLOCK)
            block_output(&self->process);
        return;
    }
    if (was == KILL || was == RESTART) {
        end_watcher(index);
        start_watcher(index);
    }
    kill(self->process.pid, SIGCONT);
    self->trouble = (fault){WELL, next_fault(12000)};
}

static void upset_store(void)
{
    store_trouble = draw(CUT, CLOCK_STEP, "store");
    fault_kind kind = store_trouble.kind;
    if (kind == CUT || kind == SNAPSHOT || kind == FLUSH) {
        call(primary,
             kind == CUT     ? "CLIENT KILL TYPE normal"
             : kind == FLUSH ? "FLUSHALL"
                             : "SAVE",
             0);
        store_trouble.until = now + 1;
    } else if (kind == PAUSE) {
        kill(servers[primary].process.pid, SIGSTOP);
    } else if (kind == CLOCK_STEP) {
        redis_server_shift_clocks(CLOCK_STEP_MS / (random_below(&seed, 2) ? 1000 : -1000));
    } else {
        redis_server_kill(&servers[primary]);
    }
}

static void mend_store(void)
{
    size_t was = primary;
    if (store_trouble.kind == FAILOVER)
        call(primary = 1 - primary, "REPLICAOF NO ONE", 0);
    if (servers[was].process.pid)
        kill(servers[was].process.pid, SIGCONT);
    else
        start_server(was);
    redis_server_shift_clocks(0);
    store_trouble = (fault){WELL, next_fault(10000)};
}

static void run_key(size_t index)
{
    int64_t timeout = timeout_of(index);
    if (now >= keys[index].turns_at) {
        keys[index].alive = !keys[index].alive;
        keys[index].turns_at =
            now + (keys[index].alive ? between(2000, 40000) : between(1000, 12000));
        int64_t fraction =
            timeout / (index % 4 ? between(2, 5) : 2) - between(0, 2) * between(0, 10);
        keys[index].period = index % 2 ? between(timeout / 8, timeout * 9 / 10) : fraction;
    }
    if (!keys[index].alive || now < keys[index].next_beat)
        return;
    size_t *home = &keys[index].home;
    if (index % 3 == 0)
        *home = (size_t)between(0, WATCHERS);
    for (size_t i = 0; i < WATCHERS && keys[index].lost_one && watchers[*home].trouble.kind; i++)
        *home = (*home + 1) % WATCHERS;
    keys[index].lost_one = watchers[*home].trouble.kind != WELL;
    bool on_time = now < keys[index].next_beat + keys[index].period / 2;
    keys[index].next_beat = (on_time ? keys[index].next_beat : now) + keys[index].period;
    char key[16];
    size_t size = (size_t)sprintf(key, "%c%zu\n", timeout > 1000 ? 's' : 'k', index);
    const watcher *to = &watchers[*home];
    /* A pipe loses nothing, and would time the beat after the fault. So there the key skips one. */
    if (to->socket < 0 && (to->trouble.kind == STOP || to->trouble.kind == BLOCK))
        return;
    if (to->socket < 0 && to->trouble.kind == WELL)
        send_text(&to->process, key);
    /* The port of a watcher that has ended is no longer ours to send to. */
    if (to->socket >= 0 && to->trouble.kind != KILL && to->trouble.kind != RESTART)
        send(to->socket, key, size, 0);
    rule_beat(index, *home, wall_microseconds() / 1000);
}

static void run_step(void)
{
    now = wall_microseconds() / 1000;
    if (now >= store_trouble.until)
        (store_trouble.kind == WELL ? upset_store : mend_store)();
    fault_kind kind = store_trouble.kind;
    conditions state = {.store_sick = kind != WELL && kind != SNAPSHOT,
                        .loses_data = kind == OLD_RESTART || kind == FLUSH || kind == FAILOVER,
                        .clock_is_set = kind == CLOCK_STEP};
    for (size_t i = 0; i < WATCHERS; i++) {
        if (now >= watchers[i].trouble.until)
            upset_watcher(i);
        state.sick[i] = watchers[i].trouble.kind != WELL;
        state.has_left[i] = watchers[i].trouble.kind == RESTART;
        if (watchers[i].trouble.kind != BLOCK)
            read_lines(i);
    }
    rule_step(&state, now = wall_microseconds() / 1000);
    for (size_t i = 0; i < KEYS; i++)
        run_key(i);
}

static void no_faults_accuse_a_living_key_or_hide_a_dead_one(void **)
{
    write_text("timeouts", "1500ms s*\n");
    redis_server_shift_clocks(0);
    for (size_t i = 0; i < 2; i++) {
        servers[i] = redis_server_start(ARGUMENTS("--repl-diskless-sync-delay", "0"));
        call(i, i ? "REPLICAOF 127.0.0.1 %d" : "PING", servers[0].port.number);
    }
    now = start = wall_microseconds() / 1000;
    store_trouble.until = next_fault(5000);
    for (size_t i = 0; i < WATCHERS; i++) {
        start_watcher(i);
        watchers[i].trouble.until = next_fault(5000);
    }
    for (size_t i = 0; i < KEYS; i++) {
        keys[i].home = i / 3 % WATCHERS;
        keys[i].next_beat = start + between(0, 500);
    }
    for (now = start; now < start + 1000 * seconds; sleep_ms(5))
        run_step();

    rule_totals totals = rule_total();
    printf(
        "%zu beats, %zu downs, %zu deaths judged; the slowest took %.2f timeouts of judged time\n",
        totals.beats, totals.downs, totals.deaths_judged, (double)totals.slowest / 1000);
    for (size_t kind = KILL; kind < FAULT_KINDS; kind++)
        printf("%s: %zu%s", fault_names[kind], drawn[kind], kind + 1 < FAULT_KINDS ? ", " : "\n");
    assert_true(totals.deaths_judged > 0);
    for (size_t i = 0; i < WATCHERS; i++) {
        watchers[i].trouble.kind = KILL;
        end_watcher(i);
    }
    redis_server_stop(&servers[0]);
    redis_server_stop(&servers[1]);
}

int main(int argc, char **argv)
{
    seconds = argc > 1 ? strtoll(argv[1], nullptr, 10) : seconds;
    seed = argc > 2 ? strtoull(argv[2], nullptr, 10) : seed;
    setlinebuf(stdout);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_faults_accuse_a_living_key_or_hide_a_dead_one)};
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
