/* SPDX-License-Identifier: MIT */
/*
 * Accepting is done here, since the library would let idle connections keep beats out. When all
 * places are taken, the connection that has been idle longest is closed, and so is each that gets
 * an answer. That may lose a beat, as may a full queue of connections, and makes time doubtful.
 * Clients that merely wait only hold their beats back.
 */
#include "server.h"

#include <errno.h>
#include <limits.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "../clock.h"
#include "calendar.h"
#include "report.h"

/* The library keeps the head, a copy of its cookies, and 64 bytes or so for each of their fields.
 */
constexpr size_t CONNECTION_MEMORY = 2 * MAX_HEAD_SIZE + (8 << 10);
constexpr size_t MAX_BODY_SIZE = 64 << 10; /* it is read and ignored */
/* With this much waiting, the client may be holding more back. */
constexpr uint64_t FULL_SOCKET = 32 << 10;
constexpr unsigned IDLE_SECONDS = 300;
constexpr unsigned STALLED_SECONDS = 20;
/* The most that the library needs from one request to the next. */
constexpr size_t RUNS_TO_A_TURN = 4;
/* For files and sockets of the watcher's own, and for those to the nodes of a store. */
constexpr size_t OTHER_DESCRIPTORS = 64;
constexpr size_t STORE_DESCRIPTORS = 192;

/*
 * MHD_USE_NO_THREAD_SAFETY. Without it, libmicrohttpd 1.0 only queues a connection that is added,
 * and its requests would be read after the verdicts. Earlier versions lack the name and ignore the
 * bit, and a program that was built with one of them may run with 1.0.
 */
constexpr unsigned ONE_THREAD = 1U << 19;
#if MHD_VERSION >= 0x00097707
static_assert(ONE_THREAD == MHD_USE_NO_THREAD_SAFETY);
#endif

constexpr int64_t LEAST_IDLE_TO_EVICT = 250 * MILLISECOND;
constexpr int64_t CROWD_CHECK = 10 * MILLISECOND;
/* What a round gives to listings and new requests. */
constexpr int64_t SERVING_TIME = 2 * MILLISECOND;
constexpr int64_t OWED_TIME = 20 * MILLISECOND; /* for those that were waiting behind others */

static const char NO_MEMORY[] = "there is no memory for an HTTP connection";
static const char MAKING_ROOM[] = "HTTP connections are closed to make room; the limit on "
                                  "descriptors (ulimit -Hn) is reached";

static void track_client(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_ConnectionNotificationCode event)
{
    http_server *self = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (*slot)
            clients_remove(&self->clients, *slot);
        return;
    }
    http_client *client = *slot = clients_add(&self->clients, clock_now());
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (!client) {
        self->service.beats->doubt = NO_MEMORY;
        shutdown(socket, SHUT_RDWR);
        return;
    }
    client->exchange = (http_exchange){.service = &self->service, .connection = connection};
    client->socket = socket;
}

/* A key may hold a NUL, so it is decoded later, where its size can be kept. */
static size_t leave_escaped(void *, struct MHD_Connection *, char *string)
{
    return strlen(string);
}

static size_t head_size(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)
        ->header_size;
}

/* The refusal; or, if the request may go on, all zeros. */
static http_reply check_head(const http_server *self, struct MHD_Connection *connection,
                             http_target target, const char *method)
{
    http_reply refusal = access_check(&self->access, connection, target.authority,
                                      request_is_beat(method, target.path));
    if (refusal.status)
        return refusal;
    if (head_size(connection) > MAX_HEAD_SIZE)
        return reply_text(MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE,
                          "the request's line and headers are over the limit of 32 KiB\n");
    const char *length = request_header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (length && strtoull(length, nullptr, 10) > MAX_BODY_SIZE)
        return reply_text(MHD_HTTP_CONTENT_TOO_LARGE, "the body is over the limit of 64 KiB\n");
    return refusal;
}

/* The library buffers what it reads, so only the kernel can say how much a client has sent. */
static void note_turn(http_server *self, http_client *client, size_t bytes)
{
    struct tcp_info tcp = {};
    self->turns++;
    self->service.beats->found = true;
    if (client->round != self->round) {
        getsockopt(client->socket, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){sizeof tcp});
        client->round = self->round;
        bool full = tcp.tcpi_bytes_received >= client->served + FULL_SOCKET;
        client->owed = full ? UINT64_MAX : tcp.tcpi_bytes_received;
        self->owed_clients += client->served < client->owed;
    }
    self->owed_clients -= client->served < client->owed && client->served + bytes >= client->owed;
    client->served += bytes;
}

/* The library calls this for a request's head, for each part of its body, and then once more. */
static enum MHD_Result serve(void *context, struct MHD_Connection *connection, const char *url,
                             const char *method, const char *, const char *, size_t *body_size,
                             void **request)
{
    http_server *self = context;
    http_client *client = *request;
    http_target target = request_target(url);
    http_reply reply;
    if (!client) {
        *request = client =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        if (!client)
            return MHD_NO;
        client->body_size = 0;
        note_turn(self, client, head_size(connection));
        reply = check_head(self, connection, target, method);
        if (!reply.status)
            return MHD_YES;
    } else if (*body_size) {
        note_turn(self, client, *body_size);
        client->body_size += *body_size;
        *body_size = 0;
        return client->body_size <= MAX_BODY_SIZE ? MHD_YES : MHD_NO;
    } else {
        reply = request_answer(&self->service, &client->exchange, method, target.path);
        if (client->exchange.suspended)
            return MHD_YES;
        clients_mark_active(&self->clients, client, self->service.beats->now);
        /* Few listings may run at once, so one that stalls must not last. */
        if (strcmp(target.path, "/down") == 0)
            MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, STALLED_SECONDS);
    }
    if (!reply.response)
        return MHD_NO;
    if (self->crowded) {
        MHD_add_response_header(reply.response, MHD_HTTP_HEADER_CONNECTION, "close");
        self->service.beats->doubt = MAKING_ROOM;
    }
    enum MHD_Result queued = MHD_queue_response(connection, reply.status, reply.response);
    MHD_destroy_response(reply.response);
    return queued;
}

/* Returns how many the limit on descriptors leaves room for, once it is raised. */
static size_t allow_connections(size_t reserved)
{
    struct rlimit limit = {};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    size_t descriptors = limit.rlim_cur < INT_MAX ? (size_t)limit.rlim_cur : INT_MAX;
    return descriptors - (reserved < descriptors / 2 ? reserved : descriptors / 2);
}

int http_open(http_server *self, const watch_options *options, intake *beats)
{
    int status = access_open(&self->access);
    const char *refusal = access_has_secret(&self->access)
                              ? nullptr
                              : "--http needs LAPSE_HTTP_TOKEN or LAPSE_HTTP_BEAT_TOKEN there";
    if (status == STATUS_DONE)
        status = listener_open(&self->place, &options->http, SOCK_STREAM, refusal);
    if (status != STATUS_DONE)
        return status;
    self->access.loopback = self->place.loopback;
    self->service.beats = beats;
    self->service.canary = options->canary;
    self->most_clients =
        allow_connections(OTHER_DESCRIPTORS + (options->store ? STORE_DESCRIPTORS : 0));
    self->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET | ONE_THREAD, 0,
        nullptr, nullptr, serve, self, MHD_OPTION_CONNECTION_LIMIT, (unsigned)self->most_clients,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, MHD_OPTION_CONNECTION_TIMEOUT,
        IDLE_SECONDS, MHD_OPTION_NOTIFY_CONNECTION, track_client, self,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, nullptr, MHD_OPTION_END);
    return self->daemon ? STATUS_DONE : report_failure("cannot serve HTTP: %s", strerror(errno));
}

/* In milliseconds; the library counts data that it has read and not yet served as 0. */
static bool library_timeout(http_server *self, MHD_UNSIGNED_LONG_LONG *timeout)
{
    return MHD_get_timeout(self->daemon, timeout) == MHD_YES;
}

lapse_tick http_next(http_server *self, struct pollfd **waits)
{
    int events = MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    *(*waits)++ = (struct pollfd){events, POLLIN, 0};
    if (!self->crowded)
        *waits = listener_waits(&self->place, *waits);
    if (self->service.resumed)
        return 0;
    MHD_UNSIGNED_LONG_LONG timeout;
    lapse_tick now = clock_now();
    return sooner(library_timeout(self, &timeout) ? now + timeout * MILLISECOND : LAPSE_NEVER,
                  self->crowded ? now + CROWD_CHECK : LAPSE_NEVER);
}

/* How many connections wait to be accepted. While their queue is full, the kernel drops others. */
static size_t queued_at(http_server *self, int listening)
{
    if (poll(&(struct pollfd){listening, POLLIN, 0}, 1, 0) <= 0)
        return 0;
    struct tcp_info tcp = {};
    getsockopt(listening, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){sizeof tcp});
    /* For a socket that listens, Linux gives the length of the queue and its limit in these. */
    size_t length = tcp.tcpi_unacked, limit = tcp.tcpi_sacked;
    if (length > limit)
        self->service.beats->doubt = "the queue of HTTP connections is full";
    return length ? length : SOMAXCONN; /* some kernels do not say */
}

/* Accepts those that wait now, so that a flood cannot keep it here. Returns how many it left. */
static size_t accept_waiting(http_server *self, int listening)
{
    size_t left = queued_at(self, listening);
    for (; left > 0 && self->clients.count < self->most_clients; left--) {
        struct sockaddr_storage peer;
        socklen_t size = sizeof peer;
        int socket = accept4(listening, (void *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0 && errno != ECONNABORTED)
            return errno == EAGAIN ? 0 : left;
        if (socket >= 0 &&
            MHD_add_connection(self->daemon, socket, (void *)&peer, size) != MHD_YES) {
            self->service.beats->doubt = NO_MEMORY;
            break;
        }
    }
    return left;
}

/* Closes up to `count` connections, of those that have been idle longest. */
static void evict_idle(http_server *self, size_t count, lapse_tick now)
{
    for (; count > 0; count--) {
        http_client *idlest = self->clients.idlest;
        if (!idlest || idlest->active + LEAST_IDLE_TO_EVICT > now)
            return;
        shutdown(idlest->socket, SHUT_RDWR); /* the library sees that, and closes it */
        clients_mark_active(&self->clients, idlest, now);
        self->service.beats->doubt = MAKING_ROOM;
    }
}

/* Returns whether it served all that clients had sent when the round began. */
static bool serve_waiting(http_server *self)
{
    self->service.resumed = false;
    self->round++;
    self->owed_clients = 0;
    lapse_tick start = clock_now();
    for (size_t quiet_runs = 0;;) {
        uint64_t turns = self->turns;
        MHD_UNSIGNED_LONG_LONG timeout;
        MHD_run(self->daemon);
        if (!library_timeout(self, &timeout) || timeout > 0)
            return true;
        quiet_runs = self->turns == turns ? quiet_runs + 1 : 0;
        bool owes = self->owed_clients > 0 && quiet_runs < RUNS_TO_A_TURN;
        if (clock_now() >= start + (owes ? OWED_TIME : SERVING_TIME))
            return !owes;
    }
}

void http_work(http_server *self)
{
    intake *beats = self->service.beats;
    size_t unaccepted = 0;
    for (size_t i = 0; i < self->place.count; i++)
        unaccepted += accept_waiting(self, self->place.sockets[i]);
    self->crowded = unaccepted > 0;
    size_t before = self->clients.count;
    if (!serve_waiting(self))
        beats->held = "HTTP requests wait behind others";
    if (self->crowded) {
        beats->held = "HTTP clients wait for a connection";
        size_t freed = before - self->clients.count;
        evict_idle(self, unaccepted > freed ? unaccepted - freed : 0, clock_now());
    }
}

void http_close(http_server *self)
{
    http_client *client = self->clients.idlest;
    for (size_t left = self->clients.count; left > 0; left--, client = client->later)
        exchange_resume(&client->exchange);
    if (self->daemon)
        MHD_stop_daemon(self->daemon);
    listener_close(&self->place);
}
