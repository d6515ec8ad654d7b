/* SPDX-License-Identifier: MIT */
/*
 * The example server under real loopback connections. Each client beats once a span, against a
 * timeout of three. After five spans, one in ten falls silent. Lateness runs from a silent client's
 * last beat plus the timeout until that client sees its connection closed.
 */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "bench.h"
#include "real_time/loopback.h"

constexpr size_t SILENT_ONE_IN = 10;
constexpr size_t BEATS_BEFORE_SILENCE = 5;
constexpr uint64_t TIMEOUT_SPANS = 3;

typedef struct {
    int fd;
    bool silent;
    uint64_t beat_ns; /* just before its latest heartbeat */
} client;

static void allow_descriptors(size_t count)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    require(limit.rlim_max > count + 32 && setrlimit(RLIMIT_NOFILE, &limit) == 0,
            "too few descriptors: raise ulimit -Hn");
}

/* Connects on its first turn, and beats on each later one. */
static void take_turn(client *self, size_t beat, int port, int epoll)
{
    self->beat_ns = now_ns();
    if (beat > 0) {
        require(send(self->fd, "", 1, MSG_NOSIGNAL) == 1, "a live client was dropped");
        return;
    }
    self->fd = loopback_connect(port);
    struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.ptr = self}};
    require(epoll_ctl(epoll, EPOLL_CTL_ADD, self->fd, &event) == 0, "cannot connect");
}

/* Fills `lateness`, with one value for each silent client. */
static void run_clients(client *clients, size_t count, int port, uint64_t span_ns, double *lateness)
{
    const int epoll = epoll_create1(EPOLL_CLOEXEC);
    const uint64_t began = now_ns();
    for (size_t turn = 0, dropped = 0; dropped < count / SILENT_ONE_IN;) {
        for (uint64_t due = (now_ns() - began) * count / span_ns; turn < due; turn++) {
            client *self = &clients[turn % count];
            self->silent = turn / count >= BEATS_BEFORE_SILENCE && turn % SILENT_ONE_IN == 0;
            if (!self->silent)
                take_turn(self, turn / count, port, epoll);
        }
        struct epoll_event event;
        if (epoll_wait(epoll, &event, 1, 1) == 1) {
            const client *self = event.data.ptr;
            require(self->silent, "a live client was dropped");
            lateness[dropped++] = lateness_us(self->beat_ns + TIMEOUT_SPANS * span_ns);
        }
    }
    close(epoll);
}

void bench_server(const scale *size)
{
    const uint64_t span_ns = size->span_ns > SECOND / 5 ? size->span_ns : SECOND / 5;
    const size_t count = size->clients, silent = count / SILENT_ONE_IN;
    allow_descriptors(count);
    char timeout_ms[24];
    snprintf(timeout_ms, sizeof timeout_ms, "%d", (int)(TIMEOUT_SPANS * span_ns / MILLISECOND));
    process server = process_start(ARGUMENTS(METERED_SERVER, "0", timeout_ms), nullptr);
    int port = loopback_read_port(&server, "listening on", 60000);
    require(port > 0, "the server did not start");

    client *clients = measure_alloc(count, sizeof *clients);
    double *lateness = measure_alloc(silent, sizeof *lateness);
    run_clients(clients, count, port, span_ns, lateness);
    kill(server.pid, SIGTERM);
    process_result result = process_finish(&server, nullptr, 0);
    uint64_t lapse_ns;
    require(result.status == 0 && result.output_size >= sizeof lapse_ns, "the server failed");
    memcpy(&lapse_ns, result.output + result.output_size - sizeof lapse_ns, sizeof lapse_ns);

    printf("server: %zu connections, timeout %s ms\n%-25s %9s %9s %9s %9s\n%-25s", count,
           timeout_ms, "", "dropped", "median", "99%", "most", "lateness, microseconds");
    print_percentiles(lateness, silent);
    printf("in lapse: %.1f of the server's %.0f ms of CPU, %.1f%%\n", (double)lapse_ns / 1e6,
           result.cpu_seconds * 1e3, (double)lapse_ns / 1e7 / result.cpu_seconds);
    for (size_t i = 0; i < count; i++)
        close(clients[i].fd);
    process_result_free(&result);
    free(clients);
    free(lateness);
}
