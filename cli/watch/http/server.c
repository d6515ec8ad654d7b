/* SPDX-License-Identifier: MIT */
/*
 * Accepting is done here, since the library would let idle connections keep beats out. When all
 * places are taken, the connection that has been idle longest is closed, and so is each that gets
 * an answer; until nobody waits, time is doubtful.
 */
#include "server.h"

#include <errno.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "../clock.h"
#include "calendar.h"
#include "report.h"

/* A connection's memory, which holds the URL and the headers. */
constexpr size_t MAX_HEAD_SIZE = 32 << 10;
constexpr size_t MAX_BODY_SIZE = 64 << 10; /* it is read and ignored */
/* With this much waiting, the client may be holding more back. */
constexpr uint64_t FULL_SOCKET = 32 << 10;
constexpr unsigned IDLE_SECONDS = 300;
constexpr unsigned STALLED_SECONDS = 20;
/* The most that the library needs from one request to the next. */
constexpr size_t RUNS_TO_A_TURN = 4;
constexpr size_t OTHER_DESCRIPTORS = 64;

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

static void track_client(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_ConnectionNotificationCode event)
{
    http_server *self = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        http_client *client = *slot;
        free(client->exchange.lookup);
        *client = (http_client){.socket = -1};
        self->client_count--;
        return;
    }
    while (self->clients[self->last_taken].socket >= 0)
        self->last_taken = (self->last_taken + 1) % HTTP_MAX_CONNECTIONS;
    self->clients[self->last_taken] = (http_client){
        .exchange = {.service = &self->service, .connection = connection},
        .socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .active = clock_now()};
    *slot = &self->clients[self->last_taken];
    self->client_count++;
}

/* A key may hold a NUL, so it is decoded later, where its size can be kept. */
static size_t leave_escaped(void *, struct MHD_Connection *, char *string)
{
    return strlen(string);
}

static http_reply check_head(const http_server *self, struct MHD_Connection *connection)
{
    http_reply refusal = access_check(&self->access, connection);
    const char *length = request_header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (!refusal.status && length && strtoull(length, nullptr, 10) > MAX_BODY_SIZE)
        return reply_text(MHD_HTTP_CONTENT_TOO_LARGE, "the body is over the limit of 64 KiB\n");
    return refusal;
}

/* The library buffers what it reads, so only the kernel can say how much a client has sent. */
static void note_turn(http_server *self, http_client *client, size_t bytes)
{
    struct tcp_info tcp = {};
    self->turns++;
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
static enum MHD_Result serve(void *context, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *, const char *, size_t *body_size,
                             void **request)
{
    http_server *self = context;
    http_client *client = *request;
    http_reply reply;
    if (!client) {
        *request = client =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        client->body_size = 0;
        note_turn(self, client,
                  MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)
                      ->header_size);
        if (!(reply = check_head(self, connection)).status)
            return MHD_YES;
    } else if (*body_size) {
        note_turn(self, client, *body_size);
        client->body_size += *body_size;
        *body_size = 0;
        return client->body_size <= MAX_BODY_SIZE ? MHD_YES : MHD_NO;
    } else {
        reply = request_answer(&self->service, &client->exchange, method, path);
        if (client->exchange.suspended)
            return MHD_YES;
        client->active = self->service.beats->now;
        if (strcmp(path, "/down") == 0) /* few may run at once, so one that stalls must not last */
            MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, STALLED_SECONDS);
    }
    if (!reply.response)
        return MHD_NO;
    if (self->crowded)
        MHD_add_response_header(reply.response, MHD_HTTP_HEADER_CONNECTION, "close");
    enum MHD_Result queued = MHD_queue_response(connection, reply.status, reply.response);
    MHD_destroy_response(reply.response);
    return queued;
}

/* Returns how many the limit on descriptors leaves room for, once it is raised. */
static size_t allow_connections(void)
{
    const rlim_t wanted = HTTP_MAX_CONNECTIONS + OTHER_DESCRIPTORS;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted)
        return HTTP_MAX_CONNECTIONS;
    limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur > OTHER_DESCRIPTORS ? limit.rlim_cur - OTHER_DESCRIPTORS : 1;
}

int http_open(http_server *self, const listen_address *address, intake *beats)
{
    const char *token = getenv("LAPSE_HTTP_TOKEN");
    self->access.token = token && *token ? token : nullptr;
    int status =
        listener_open(&self->place, address, SOCK_STREAM,
                      self->access.token ? nullptr : "--http needs LAPSE_HTTP_TOKEN there");
    if (status != STATUS_DONE)
        return status;
    self->access.loopback = self->place.loopback;
    self->service.beats = beats;
    for (size_t i = 0; i < HTTP_MAX_CONNECTIONS; i++)
        self->clients[i].socket = -1;
    self->most_clients = allow_connections();
    self->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET | ONE_THREAD, 0,
        nullptr, nullptr, serve, self, MHD_OPTION_CONNECTION_LIMIT, (unsigned)HTTP_MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_HEAD_SIZE, MHD_OPTION_CONNECTION_TIMEOUT,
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

/* Returns whether it left any waiting. */
static bool accept_all(http_server *self, int listening)
{
    while (self->client_count < self->most_clients) {
        struct sockaddr_storage peer;
        socklen_t size = sizeof peer;
        int socket = accept4(listening, (void *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0)
            return errno != EAGAIN && errno != ECONNABORTED;
        if (MHD_add_connection(self->daemon, socket, (void *)&peer, size) != MHD_YES)
            return true;
    }
    return poll(&(struct pollfd){listening, POLLIN, 0}, 1, 0) > 0;
}

/* Frees an eighth of the places at most, of those that have been idle longest. */
static void evict_idle(http_server *self, lapse_tick now)
{
    for (size_t left = HTTP_MAX_CONNECTIONS / 8; left > 0; left--) {
        http_client *idlest = nullptr;
        for (http_client *at = self->clients; at < self->clients + HTTP_MAX_CONNECTIONS; at++)
            if (at->socket >= 0 && (!idlest || at->active < idlest->active))
                idlest = at;
        if (!idlest || idlest->active + LEAST_IDLE_TO_EVICT > now)
            return;
        shutdown(idlest->socket, SHUT_RDWR); /* the library sees that, and closes it */
        idlest->active = now;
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
    self->crowded = false;
    for (size_t i = 0; i < self->place.count; i++)
        self->crowded |= accept_all(self, self->place.sockets[i]);

    if (!serve_waiting(self))
        beats->doubt = "HTTP requests wait behind others";
    if (self->crowded) {
        beats->doubt = "HTTP clients wait for a connection";
        evict_idle(self, clock_now());
    }
}

void http_close(http_server *self)
{
    for (size_t i = 0; i < HTTP_MAX_CONNECTIONS; i++)
        exchange_resume(&self->clients[i].exchange);
    if (self->daemon)
        MHD_stop_daemon(self->daemon);
    listener_close(&self->place);
}
