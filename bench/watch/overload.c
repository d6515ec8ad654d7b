/* SPDX-License-Identifier: MIT */
/*
 * A child process makes the load. Meanwhile a probe, a key that starts with P, beats once every few
 * milliseconds, and its `down` is awaited. Lateness runs from its last beat, as printed, plus the
 * silence that the rule allows: two timeouts in a flood, and else one. If a burst was under way by
 * then, lateness runs from the end of that burst.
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
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/process.h"
#include "support/redis_server.h"

constexpr int TIMEOUT_MS = 500;
constexpr size_t MAX_BURSTS = 1024;
constexpr unsigned PROBE_EVERY_MS = 10;
constexpr size_t MAX_PROBES = 8192;
constexpr size_t MAX_CONNECTIONS = 2000;

static const char lapse_program[] = BIN_DIR "/lapse";

/* In memory that the load shares. Times are the wall clock's, in milliseconds. */
typedef struct {
    uint64_t done; /* beats sent, or lines read */
    size_t bursts;
    double began[MAX_BURSTS], ended[MAX_BURSTS];
} load_record;

typedef struct {
    double last_beat, heard;
} probe;

typedef struct trial trial;
struct trial {
    const char *name;
    void (*load)(trial *self);
    size_t write_size;         /* of a flood */
    size_t down_keys;          /* to begin with */
    size_t senders;            /* connections, or keys in a burst */
    const redis_server *store; /* or NULL */
    unsigned period;           /* of bursts, in milliseconds */
    int timeout;               /* in milliseconds; 0 is TIMEOUT_MS */
    bool by_udp, churn;

    uint16_t http_port;
    int beats;
    process watcher;
    volatile load_record *record;
};

static double wall_milliseconds(void)
{
    return (double)measure_clock(CLOCK_REALTIME) / 1e6;
}

static int connect_to(uint16_t port, int type)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int client = socket(AF_INET, type, 0);
    if (client < 0 || connect(client, (void *)&address, sizeof address) != 0)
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
        self->record->done += write(self->beats, lines, 8 * count) > 0 ? count : 0;
    }
}

/* Notes a burst that began at `began` and has just ended, and sleeps until the next is due. */
static void end_burst(trial *self, double began)
{
    volatile load_record *record = self->record;
    double now = wall_milliseconds();
    if (record->bursts < MAX_BURSTS) {
        record->began[record->bursts] = began;
        record->ended[record->bursts++] = now;
    }
    record->done += self->senders;
    if (now < began + self->period)
        usleep((useconds_t)(1e3 * (began + self->period - now)));
}

static void write_bursts(trial *self)
{
    constexpr size_t LINE_SIZE = 17;
    char *lines = measure_alloc(self->senders + 1, LINE_SIZE);
    for (size_t key = 0; key < self->senders; key++)
        sprintf(lines + key * LINE_SIZE, "k%015zu\n", key);
    usleep(1000U * (unsigned)self->timeout); /* probes then fall due in the first, of new keys */
    for (;;) {
        double began = wall_milliseconds();
        process_write(&self->watcher, lines, self->senders * LINE_SIZE);
        end_burst(self, began);
    }
}

/* Every client beats at once. The burst ends with the last answer. */
static void post_bursts(trial *self)
{
    int clients[MAX_CONNECTIONS] = {};
    for (size_t i = 0; i < self->senders; i++)
        clients[i] = connect_to(self->http_port, SOCK_STREAM);
    for (char text[256];;) {
        double began = wall_milliseconds();
        for (size_t i = 0; i < self->senders; i++) {
            sprintf(text, "POST /keys/k%zu HTTP/1.1\r\nHost: localhost\r\n\r\n", i);
            send_text(clients[i], text);
        }
        for (size_t i = 0; i < self->senders; i++)
            if (read(clients[i], text, sizeof text) < 12 || memcmp(text, "HTTP/1.1 204", 12) != 0)
                measure_fail("a beat was refused");
        end_burst(self, began);
    }
}

static void post_beats(trial *self)
{
    static struct pollfd clients[MAX_CONNECTIONS];
    size_t count = self->senders;
    for (size_t i = 0; i < count; i++)
        clients[i] = (struct pollfd){connect_to(self->http_port, SOCK_STREAM), POLLIN, 0};
    for (uint64_t sent = 0;; poll(clients, count, -1)) {
        for (size_t i = 0; i < count; i++) {
            char text[256];
            if (sent >= count && !clients[i].revents)
                continue;
            if (sent >= count && (read(clients[i].fd, text, sizeof text) < 12 ||
                                  memcmp(text, "HTTP/1.1 204", 12) != 0))
                measure_fail("a beat was refused");
            sprintf(text, "POST /keys/k%d HTTP/1.1\r\nHost: localhost\r\n\r\n",
                    (int)(sent % 10000));
            send_text(clients[i].fd, text);
            self->record->done = ++sent;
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
                self->record->done++;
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

/* Returns how many lines it read, and adds each probe among them to `found`. */
static size_t read_verdicts(const trial *self, probe *found, size_t *probes)
{
    static char text[1 << 20];
    static size_t held;
    char ignored[4096];
    struct pollfd waits[] = {{self->watcher.output, POLLIN, 0}, {self->watcher.errors, POLLIN, 0}};
    held = found ? held : 0;
    if (!found || poll(waits, 2, 1) <= 0)
        return 0;
    if (waits[1].revents && read(waits[1].fd, ignored, sizeof ignored) <= 0)
        measure_fail("the watcher has gone");
    ssize_t size = waits[0].revents ? read(waits[0].fd, text + held, sizeof text - held) : 0;
    double now = wall_milliseconds();
    size_t lines = 0;
    char *line = text, *end = text + held + size;
    for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1, lines++) {
        const char *key = memchr(line, 'P', (size_t)(stop - line));
        struct tm parts = {};
        const char *rest = key ? strptime(strchr(key, '\t'), "\t%FT%T", &parts) : nullptr;
        if (rest && *probes < MAX_PROBES)
            found[(*probes)++] =
                (probe){1e3 * ((double)timegm(&parts) + strtod(rest, nullptr)), now};
    }
    memmove(text, line, held = (size_t)(end - line));
    return lines;
}

static void start_trial(trial *self)
{
    char timeout[16];
    snprintf(timeout, sizeof timeout, "%dms", self->timeout);
    self->watcher = process_start(ARGUMENTS(lapse_program, "watch", "--timeout", timeout, "--http",
                                            "0", self->down_keys ? "--forget=1h" : "--forget=500ms",
                                            self->by_udp  ? "--udp=0"
                                            : self->store ? "--store"
                                                          : nullptr,
                                            self->store ? self->store->url : nullptr),
                                  nullptr);
    self->beats =
        self->by_udp ? connect_to(next_port(&self->watcher), SOCK_DGRAM) : self->watcher.input;
    self->http_port = next_port(&self->watcher);
    fcntl(self->watcher.output, F_SETPIPE_SZ, 1 << 20);
    read_verdicts(self, nullptr, nullptr);

    constexpr size_t BATCH = 256;
    size_t sent = 0, none = MAX_PROBES;
    for (size_t down = 0; down < self->down_keys; down += read_verdicts(self, &(probe){}, &none)) {
        char lines[8 * BATCH + 1] = "";
        for (int i = 0; i < 8 && sent < self->down_keys; i++, sent += BATCH) {
            if (poll(&(struct pollfd){self->beats, POLLOUT, 0}, 1, 0) <= 0)
                break;
            put_keys(lines, sent, BATCH);
            send_text(self->beats, lines);
        }
    }
}

static double lateness_of(const trial *self, probe found)
{
    double due = found.last_beat + self->timeout;
    if (found.heard < due - 0.01)
        measure_fail("%s: a probe was reported early", self->name);
    for (size_t i = 0; i < self->record->bursts; i++)
        if (self->record->began[i] <= due && due < self->record->ended[i])
            return found.heard - self->record->ended[i];
    return found.heard - due - (self->load == flood ? self->timeout : 0);
}

static void run_trial(trial self, double seconds)
{
    static probe probes[MAX_PROBES];
    static double late[MAX_PROBES];
    self.timeout = self.timeout ? self.timeout : TIMEOUT_MS;
    start_trial(&self);
    self.record = mmap(nullptr, sizeof *self.record, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t load = fork();
    if (load == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
        self.load(&self);

    /* Probes come by HTTP, which no flood of datagrams can drop, and no full pipe hold back. */
    int prober = connect_to(self.http_port, SOCK_STREAM);
    size_t sent = 0, heard = 0;
    double start = (double)measure_clock(CLOCK_MONOTONIC) / 1e9, elapsed = 0;
    while (elapsed < seconds || heard < sent) {
        char text[4096];
        /* One request at a time: more would wait behind each other, and put the verdicts off. */
        if (elapsed < seconds && elapsed > 0.1 + (double)sent * PROBE_EVERY_MS / 1e3 &&
            (sent == 0 || recv(prober, text, sizeof text, MSG_DONTWAIT) > 0)) {
            sprintf(text, "POST /keys/P%zu HTTP/1.1\r\nHost: localhost\r\n\r\n", sent++);
            send_text(prober, text);
        }
        read_verdicts(&self, probes, &heard);
        elapsed = (double)measure_clock(CLOCK_MONOTONIC) / 1e9 - start;
        if (elapsed > seconds + 30)
            measure_fail("%s: %zu of %zu probes were reported", self.name, heard, sent);
    }
    double rate = (double)self.record->done / elapsed / 1e6;
    kill(load, SIGKILL);
    waitpid(load, nullptr, 0);
    close(prober);
    if (self.by_udp)
        close(self.beats);
    kill(self.watcher.pid, SIGTERM);
    process_result result = process_finish(&self.watcher, nullptr, 0);

    for (size_t i = 0; i < heard; i++)
        late[i] = lateness_of(&self, probes[i]);
    double median = measure_percentile(late, heard, 0.5);
    printf("%-36s %10.3f %8zu %10.2f %10.2f %10.2f %8zu\n", self.name, rate, heard, median,
           measure_percentile(late, heard, 0.99), late[heard - 1], result.peak_memory >> 20);
    process_result_free(&result);
    munmap((void *)self.record, sizeof *self.record);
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

void measure_bursts(effort level)
{
    size_t most = level == EFFORT_CHECK ? 100000 : 1000000;
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    size_t clients = level == EFFORT_CHECK ? 200 : MAX_CONNECTIONS;
    const trial trials[] = {
        {"15,000 keys every 250 ms", write_bursts, .senders = 15000, .period = 250,
         .timeout = 1000},
        {"100,000 keys every 250 ms", write_bursts, .senders = 100000, .period = 250,
         .timeout = 1000},
        {"a million keys every second", write_bursts, .senders = most, .period = 1000,
         .timeout = 2000},
        {"2,000 HTTP clients every 250 ms", post_bursts, .senders = clients, .period = 250,
         .timeout = 1000},
        {"2,000 HTTP clients with no pause", post_beats, .senders = clients, .timeout = 1000},
    };
    static const double seconds[] = {[EFFORT_CHECK] = 0.2, [EFFORT_QUICK] = 4, [EFFORT_FULL] = 30};
    run_trials(trials, sizeof trials / sizeof *trials, seconds[level]);
}

static double cpu_seconds(const redis_server *server)
{
    clockid_t clock;
    if (clock_getcpuclockid(server->process.pid, &clock) != 0)
        measure_fail("cannot read the server's CPU time");
    return (double)measure_clock(clock) / 1e9;
}

void measure_store_bursts(effort level)
{
    static const double seconds[] = {[EFFORT_CHECK] = 0.2, [EFFORT_QUICK] = 8, [EFFORT_FULL] = 30};
    redis_server server = redis_server_start(nullptr);
    run_trials(&(trial){"15,000 keys every 250 ms, --store", write_bursts, .senders = 15000,
                        .period = 250, .timeout = 1000, .store = &server},
               1, seconds[level]);
    printf("the server used %.2f s of CPU\n", cpu_seconds(&server));
    redis_server_stop(&server);
}

void measure_http(effort level)
{
    const trial trials[] = {
        {"beats by HTTP", post_beats, .senders = 32},
        {"lines of /down", list_keys, .down_keys = level == EFFORT_FULL ? 10240000 : 102400},
    };
    run_trials(trials, sizeof trials / sizeof *trials, level == EFFORT_CHECK ? 0.2 : 10);
}
