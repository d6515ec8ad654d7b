/* SPDX-License-Identifier: MIT */
/*
 * A TCP server that drops connections which send nothing for too long.
 *
 *     idle_server [PORT [TIMEOUT_MS [ADDRESS]]]      defaults: 7070, 5000, 127.0.0.1
 *
 * Port 0 picks a free one. The deadlines are in a timetable whose ids are the descriptors, so a
 * connection needs no object at all. The earliest deadline is the timeout of epoll_wait.
 */
#include <sys/epoll.h>
#include <unistd.h>

#include <lapse/timetable.h>

#include "tcp_server.h"

constexpr size_t BATCH = 256;
constexpr uint64_t REST_MS = 100;

static lapse_timetable *deadlines;
static size_t descriptors; /* the timetable's size */
static uint64_t timeout_ms;
static int epoll, listener;

static void await(int fd, uint64_t delay_ms)
{
    lapse_timetable_set(deadlines, (size_t)fd, deadline_ms(delay_ms));
}

static int watch(int operation, int fd, uint32_t events)
{
    return epoll_ctl(epoll, operation, fd, &(struct epoll_event){events, {.fd = fd}});
}

static bool adopt(int fd)
{
    if ((size_t)fd >= descriptors) {
        if (lapse_timetable_resize(deadlines, (size_t)fd + 1) != 0)
            return false;
        descriptors = (size_t)fd + 1;
    }
    return watch(EPOLL_CTL_ADD, fd, EPOLLIN) == 0;
}

static void admit(void)
{
    int fd = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0 && adopt(fd)) {
        await(fd, timeout_ms);
    } else if (fd >= 0) {
        close(fd);
    } else if (!may_accept_next(errno)) {
        /* Out of descriptors, the listener stays readable. Rest it, or the loop spins. */
        warn("cannot accept");
        watch(EPOLL_CTL_MOD, listener, 0);
        await(listener, REST_MS);
    }
}

/* Takes what the peer has sent. Returns false if that is nothing. */
static bool receive(int fd)
{
    char bytes[4096];
    ssize_t length = read(fd, bytes, sizeof bytes);
    if (length < 0 && errno == EAGAIN)
        return false;
    if (length > 0) {
        await(fd, timeout_ms);
    } else {
        lapse_timetable_stop(deadlines, (size_t)fd); /* the number will be used again */
        close(fd);
    }
    return true;
}

static void on_deadline(int fd)
{
    if (fd == listener) {
        watch(EPOLL_CTL_MOD, listener, EPOLLIN);
    } else if (!receive(fd)) { /* if this process was held up, data may be waiting */
        print_dropped_peer(fd);
        close(fd);
    }
}

int main(int argc, char **argv)
{
    listener = listen_as_told(argc, argv, &timeout_ms);
    if (!(deadlines = lapse_timetable_new(0)) || (epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        !adopt(listener))
        err(1, "cannot set up the loop");

    for (;;) {
        struct epoll_event events[BATCH];
        int count = epoll_wait(epoll, events, BATCH, ms_until(lapse_timetable_next(deadlines)));
        if (count < 0 && errno != EINTR)
            err(1, "cannot wait for events");
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd == listener)
                admit();
            else
                receive(events[i].data.fd);
        }

        /* One batch a turn, so that a mass expiry does not hold up the living. */
        lapse_due due[BATCH];
        size_t taken = lapse_timetable_take(deadlines, now_ms(), due, BATCH);
        for (size_t i = 0; i < taken; i++)
            on_deadline((int)due[i].id);
    }
}
