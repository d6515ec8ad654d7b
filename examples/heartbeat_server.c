/* SPDX-License-Identifier: MIT */
/*
 * A TCP server that drops connections whose heartbeats stop. Any byte is a heartbeat.
 *
 *     heartbeat_server [PORT [TIMEOUT_MS [ADDRESS]]]      defaults: 7070, 5000, 127.0.0.1
 *
 * Port 0 picks a free one. Each connection embeds a timer, each read postpones it, and the driver's
 * one descriptor sits in the same epoll set as the sockets.
 */
#include <sys/epoll.h>
#include <unistd.h>

#include <lapse/driver.h>

#include "tcp_server.h"

constexpr uint64_t MILLISECOND = 1'000'000;

constexpr int BATCH = 256;

struct connection {
    lapse_timer silence;
    int fd;
    struct sockaddr_in peer;
};

static lapse_driver *driver;
static lapse_timer accept_again;
static uint64_t timeout_ns;
static int epoll, listener;

static int watch(int operation, int fd, uint32_t events, void *owner)
{
    return epoll_ctl(epoll, operation, fd, &(struct epoll_event){events, {.ptr = owner}});
}

static void hang_up(struct connection *connection)
{
    lapse_driver_stop(driver, &connection->silence);
    close(connection->fd);
    free(connection);
}

/* Takes what the peer has sent. Returns false if that is nothing. */
static bool receive(struct connection *connection)
{
    char bytes[4096];
    ssize_t length = read(connection->fd, bytes, sizeof bytes);
    if (length < 0 && errno == EAGAIN)
        return false;
    if (length <= 0 || lapse_driver_postpone(driver, &connection->silence, timeout_ns) != 0)
        hang_up(connection);
    return true;
}

static void on_silence(lapse_queue *, lapse_timer *timer)
{
    struct connection *connection = lapse_container_of(timer, struct connection, silence);
    /* If this process was held up, a heartbeat may be waiting. That is not the peer's fault. */
    if (receive(connection))
        return;
    print_dropped(connection->peer);
    hang_up(connection);
}

static void on_accept_again(lapse_queue *, lapse_timer *)
{
    watch(EPOLL_CTL_MOD, listener, EPOLLIN, &listener);
}

static void admit(void)
{
    struct connection *connection = malloc(sizeof *connection);
    socklen_t length = sizeof connection->peer;
    int fd = connection ? accept4(listener, (struct sockaddr *)&connection->peer, &length,
                                  SOCK_NONBLOCK | SOCK_CLOEXEC)
                        : -1;
    if (fd < 0) {
        /* Out of descriptors or memory, the listener stays readable. Rest it, or the loop spins. */
        if (!may_accept_next(errno)) {
            warn("cannot accept");
            if (lapse_driver_start(driver, &accept_again, 100 * MILLISECOND) == 0)
                watch(EPOLL_CTL_MOD, listener, 0, &listener);
        }
        free(connection);
        return;
    }
    connection->fd = fd;
    lapse_timer_init(&connection->silence, on_silence);
    if (watch(EPOLL_CTL_ADD, fd, EPOLLIN, connection) != 0 ||
        lapse_driver_start(driver, &connection->silence, timeout_ns) != 0)
        hang_up(connection);
}

int main(int argc, char **argv)
{
    uint64_t timeout_ms;
    listener = listen_as_told(argc, argv, &timeout_ms);
    timeout_ns = timeout_ms * MILLISECOND;

    lapse_timer_init(&accept_again, on_accept_again);
    const lapse_driver_options options = {sizeof options, .resolution_ns = MILLISECOND};
    if (!(driver = lapse_driver_new(&options)) || (epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        watch(EPOLL_CTL_ADD, listener, EPOLLIN, &listener) ||
        watch(EPOLL_CTL_ADD, lapse_driver_fd(driver), EPOLLIN, driver))
        err(1, "cannot set up the loop");

    for (;;) {
        struct epoll_event events[BATCH];
        int count = epoll_wait(epoll, events, BATCH, -1);
        if (count < 0 && errno != EINTR)
            err(1, "cannot wait for events");
        bool timers_due = false;
        for (int i = 0; i < count; i++) {
            if (events[i].data.ptr == driver)
                timers_due = true;
            else if (events[i].data.ptr == &listener)
                admit();
            else
                receive(events[i].data.ptr);
        }
        /* Timers go last: they free connections, which `events` may point to. */
        if (timers_due && lapse_driver_run(driver) != 0)
            err(1, "cannot set the timer");
    }
}
