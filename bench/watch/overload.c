/* SPDX-License-Identifier: MIT */
/*
 * A child process makes the load. Meanwhile a probe, a key that starts with P, beats once every few
 * milliseconds, and its `down` is awaited. Lateness runs from its last beat, as printed, plus the
 * silence that the rule allows: two timeouts in a flood, where all time is doubtful, and else one.
 */
#include "overload.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/process.h"

constexpr int TIMEOUT_MS = 500;
constexpr unsigned PROBE_EVERY_MS = 10;
constexpr size_t MAX_PROBES = 8192;
constexpr size_t CONNECTIONS = 32;

static const char lapse_program[] = BIN_DIR "/lapse";

typedef struct trial trial;
struct trial {
    const char *name;
    void (*load)(trial *self);
    size_t write_size; /* of a flood */
    size_t down_keys;  /* to begin with */
    bool by_udp, churn;

    uint16_t http_port;
    int beats;
    process watcher;
    volatile uint64_t *done; /* beats sent or lines read by the load, in shared memory */
};

static int connect_to(uint16_t port, int type)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int client = socket(AF_INET, type, 0);
    if (connect(client, (void *)&address, sizeof address) != 0)
        measure_fail("cannot reach the watcher");
    return client;
}

static void send_text(int descriptor, const char *text)
{
    if (!process_write(&(process){.input = descriptor}, text, strlen(text)))
        measure_fail("the watcher takes no more");
}

/* Writes `count` lines of 8 bytes. */
static void put_keys(char *out, uint64_t first, size_t count)
{
    for (uint64_t key = first; key < first + count; key++, out += 8) {
        for (int i = 0; i < 7; i++)
            out[i] = (char)('a' + (key >> 4 * i & 15));
        out[7] = '\n';
    }
}

static void flood(trial *self)
{
    static char lines[65536];
    size_t count = self->write_size / 8;
    for (uint64_t key = 0;; key = (key + count) % (self->churn ? 1 << 28 : 100000)) {
        put_keys(lines, key, count);
        *self->done += write(self->beats, lines, 8 * count) > 0 ? count : 0;
    }
}

static void post_beats(trial *self)
{
    struct pollfd clients[CONNECTIONS];
    for (size_t i = 0; i < CONNECTIONS; i++)
        clients[i] = (struct pollfd){connect_to(self->http_port, SOCK_STREAM), POLLIN, 0};
    for (uint64_t sent = 0;; poll(clients, CONNECTIONS, -1)) {
        for (size_t i = 0; i < CONNECTIONS; i++) {
            char text[256];
            if (sent >= CONNECTIONS && !clients[i].revents)
                continue;
            if (sent >= CONNECTIONS && (read(clients[i].fd, text, sizeof text) < 12 ||
                                        memcmp(text, "HTTP/1.1 204", 12) != 0))
                measure_fail("a beat was refused");
            sprintf(text, "POST /keys/k%d HTTP/1.1\r\nHost: localhost\r\n\r\n",
                    (int)(sent % 10000));
            send_text(clients[i].fd, text);
            *self->done = ++sent;
        }
    }
}

/* One client reads the list again and again, beside eight that never read theirs. */
static void list_keys(trial *self)
{
    static char text[65536];
    for (int stuck = 8;; stuck--) {
        int client = connect_to(self->http_port, SOCK_STREAM);
        send_text(client, "GET /down HTTP/1.0\r\n\r\n");
        if (stuck > 0)
            continue;
        for (ssize_t size; (size = read(client, text, sizeof text)) > 0;)
            for (char *at = text; (at = memchr(at, '\n', (size_t)(text + size - at))); at++)
                ++*self->done;
        close(client);
    }
}

static uint16_t next_port(const process *watcher)
{
    char line[256];
    if (!process_read_line(watcher->errors, line, sizeof line, 60000) || !strrchr(line, ':'))
        measure_fail("the watcher does not start");
    return (uint16_t)strtoul(strrchr(line, ':') + 1, nullptr, 10);
}

/* Returns how many lines it read, and adds the age of each probe's last beat among them. */
static size_t read_verdicts(const trial *self, double *ages, size_t *probes)
{
    static char text[1 << 20];
    static size_t held;
    char ignored[4096];
    struct pollfd waits[] = {{self->watcher.output, POLLIN, 0}, {self->watcher.errors, POLLIN, 0}};
    held = ages ? held : 0;
    if (!ages || poll(waits, 2, 1) <= 0)
        return 0;
    if (waits[1].revents && read(waits[1].fd, ignored, sizeof ignored) <= 0)
        measure_fail("the watcher has gone");
    ssize_t size = waits[0].revents ? read(waits[0].fd, text + held, sizeof text - held) : 0;
    double now = (double)measure_clock(CLOCK_REALTIME) / 1e6;
    size_t lines = 0;
    char *line = text, *end = text + held + size;
    for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1, lines++) {
        const char *key = memchr(line, 'P', (size_t)(stop - line));
        struct tm parts = {};
        const char *rest = key ? strptime(strchr(key, '\t'), "\t%FT%T", &parts) : nullptr;
        if (rest && *probes < MAX_PROBES)
            ages[(*probes)++] = now - 1e3 * ((double)timegm(&parts) + strtod(rest, nullptr));
    }
    memmove(text, line, held = (size_t)(end - line));
    return lines;
}

static void start_trial(trial *self)
{
    self->watcher = process_start(ARGUMENTS(lapse_program, "watch", "--timeout", "500ms", "--http",
                                            "0", self->down_keys ? "--forget=1h" : "--forget=500ms",
                                            self->by_udp ? "--udp=0" : nullptr),
                                  nullptr);
    self->beats =
        self->by_udp ? connect_to(next_port(&self->watcher), SOCK_DGRAM) : self->watcher.input;
    self->http_port = next_port(&self->watcher);
    fcntl(self->watcher.output, F_SETPIPE_SZ, 1 << 20);
    read_verdicts(self, nullptr, nullptr);

    constexpr size_t BATCH = 256;
    size_t sent = 0, none = MAX_PROBES;
    for (size_t down = 0; down < self->down_keys; down += read_verdicts(self, &(double){}, &none)) {
        char lines[8 * BATCH + 1] = "";
        for (int i = 0; i < 8 && sent < self->down_keys; i++, sent += BATCH) {
            if (poll(&(struct pollfd){self->beats, POLLOUT, 0}, 1, 0) <= 0)
                break;
            put_keys(lines, sent, BATCH);
            send_text(self->beats, lines);
        }
    }
}

static void run_trial(trial self, double seconds)
{
    static double ages[MAX_PROBES];
    start_trial(&self);
    self.done = mmap(nullptr, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t load = fork();
    if (load == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
        self.load(&self);

    /* Probes come by HTTP, which no flood of datagrams can drop, and no full pipe hold back. */
    int prober = connect_to(self.http_port, SOCK_STREAM);
    size_t sent = 0, heard = 0;
    double start = (double)measure_clock(CLOCK_MONOTONIC) / 1e9, elapsed = 0;
    while (elapsed < seconds || heard < sent) {
        char text[4096];
        if (elapsed < seconds && elapsed > 0.1 + (double)sent * PROBE_EVERY_MS / 1e3) {
            recv(prober, text, sizeof text, MSG_DONTWAIT);
            sprintf(text, "POST /keys/P%zu HTTP/1.1\r\nHost: localhost\r\n\r\n", sent++);
            send_text(prober, text);
        }
        read_verdicts(&self, ages, &heard);
        elapsed = (double)measure_clock(CLOCK_MONOTONIC) / 1e9 - start;
        if (elapsed > seconds + 30)
            measure_fail("%s: %zu of %zu probes were reported", self.name, heard, sent);
    }
    double rate = (double)*self.done / elapsed / 1e6;
    kill(load, SIGKILL);
    waitpid(load, nullptr, 0);
    close(prober);
    if (self.by_udp)
        close(self.beats);
    kill(self.watcher.pid, SIGTERM);
    process_result result = process_finish(&self.watcher, nullptr, 0);

    double allowed = self.load == flood ? 2 * TIMEOUT_MS : TIMEOUT_MS;
    double median = measure_percentile(ages, heard, 0.5) - allowed;
    if (ages[0] < TIMEOUT_MS - 0.01)
        measure_fail("%s: a probe was reported early", self.name);
    printf("%-36s %10.3f %8zu %10.2f %10.2f %10.2f %8zu\n", self.name, rate, heard, median,
           measure_percentile(ages, heard, 0.99) - allowed, ages[heard - 1] - allowed,
           result.peak_memory >> 20);
    process_result_free(&result);
    munmap((void *)self.done, 8);
}

static void run_trials(const trial *trials, size_t count, double seconds)
{
    printf("\n%-36s %10s %8s %10s %10s %10s %8s\n", "", "M a second", "probes", "median, ms",
           "99%, ms", "max, ms", "MiB");
    for (size_t i = 0; i < count; i++)
        run_trial(trials[i], seconds);
}

void measure_floods(effort level)
{
    static const trial trials[] = {
        {"pipe, 100,000 keys", flood, 65536, .churn = false},
        {"pipe, new keys", flood, 65536, .churn = true},
        {"UDP of 1,400 bytes, 100,000 keys", flood, 1400, .by_udp = true},
        {"UDP of 1,400 bytes, new keys", flood, 1400, .by_udp = true, .churn = true},
        {"UDP of 60,000 bytes, 100,000 keys", flood, 60000, .by_udp = true},
        {"UDP of 60,000 bytes, new keys", flood, 60000, .by_udp = true, .churn = true},
    };
    static const double seconds[] = {[EFFORT_CHECK] = 0.2, [EFFORT_QUICK] = 4, [EFFORT_FULL] = 60};
    run_trials(trials, sizeof trials / sizeof *trials, seconds[level]);
}

void measure_http(effort level)
{
    const trial trials[] = {
        {"beats by HTTP", post_beats, .down_keys = 0},
        {"lines of /down", list_keys, .down_keys = level == EFFORT_FULL ? 10240000 : 102400},
    };
    run_trials(trials, sizeof trials / sizeof *trials, level == EFFORT_CHECK ? 0.2 : 10);
}
