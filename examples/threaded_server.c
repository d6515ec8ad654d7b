/* SPDX-License-Identifier: MIT */
/*
 * A TCP server in which several workers share the connections, and one thread drops those that send
 * nothing for too long.
 *
 *     threaded_server [PORT [TIMEOUT_MS [ADDRESS]]]      defaults: 7070, 5000, 127.0.0.1
 *
 * The deadlines are in an atomic timetable whose ids are the descriptors. A closed descriptor's
 * number is used again at once, so nobody may close one that another thread still has in hand. A
 * connection has two users, the workers and its deadline. The reaper only shuts it down, which
 * the workers notice, and the last user closes it.
 */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <lapse/atomic_timetable.h>

#include "tcp_server.h"

constexpr int WORKERS = 4;
constexpr size_t BATCH = 64;
constexpr uint64_t REST_MS = 100;
constexpr size_t MOST_DESCRIPTORS = 1 << 24; /* only those that are used take memory */

static lapse_atomic_timetable *deadlines;
static atomic_uchar users[MOST_DESCRIPTORS];
static uint64_t timeout_ms;
static int epoll, listener, bell;

static void await(int fd, uint64_t delay_ms)
{
    if (lapse_atomic_timetable_set(deadlines, (size_t)fd, deadline_ms(delay_ms)) == LAPSE_WAKE)
        eventfd_write(bell, 1);
}

/* The next event goes to one worker, who then has to ask for another. */
static bool watch(int operation, int fd)
{
    struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.fd = fd}};
    return epoll_ctl(epoll, operation, fd, &event) == 0;
}

static void let_go(int fd)
{
    if (--users[fd] == 0)
        close(fd);
}

/* ---- The workers ---- */

static void finish(int fd)
{
    if (lapse_atomic_timetable_stop(deadlines, (size_t)fd)) /* or the reaper has it, and lets go */
        let_go(fd);
    let_go(fd);
}

static void admit(void)
{
    int fd = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0 && !may_accept_next(errno)) {
        /* Out of descriptors, the listener stays readable. Rest it, or the workers spin. */
        warn("cannot accept");
        await(listener, REST_MS);
        return;
    }
    watch(EPOLL_CTL_MOD, listener);
    if (fd < 0)
        return;
    if ((size_t)fd >= MOST_DESCRIPTORS) {
        close(fd);
        return;
    }
    users[fd] = 2;
    await(fd, timeout_ms);
    if (!watch(EPOLL_CTL_ADD, fd))
        finish(fd);
}

/* Returns whether the connection goes on. */
static bool receive(int fd)
{
    /* If the reaper has taken it, the bytes stay where the reaper will look for them. */
    if (!lapse_atomic_timetable_extend(deadlines, (size_t)fd, deadline_ms(timeout_ms)))
        return true;
    char bytes[4096];
    ssize_t length = read(fd, bytes, sizeof bytes);
    if (length > 0) /* this thread may have been held up since the first reading of the clock */
        lapse_atomic_timetable_extend(deadlines, (size_t)fd, deadline_ms(timeout_ms));
    return length > 0 || (length < 0 && errno == EAGAIN);
}

[[noreturn]] static void *work(void *)
{
    for (struct epoll_event event;;) {
        if (epoll_wait(epoll, &event, 1, -1) != 1)
            continue;
        int fd = event.data.fd;
        if (fd == listener)
            admit();
        else if (event.events != EPOLLIN || !receive(fd) || !watch(EPOLL_CTL_MOD, fd))
            finish(fd);
    }
}

/* ---- The reaper ---- */

static void on_deadline(int fd)
{
    if (fd == listener) {
        watch(EPOLL_CTL_MOD, listener);
        return;
    }
    struct pollfd state = {fd, POLLIN | POLLRDHUP, 0};
    poll(&state, 1, 0);
    if (state.revents == POLLIN) { /* the peer spoke, and it is the workers that are late */
        await(fd, timeout_ms);
        return;
    }
    if (!state.revents)
        print_dropped_peer(fd);
    shutdown(fd, SHUT_RDWR);
    let_go(fd);
}

int main(int argc, char **argv)
{
    listener = listen_as_told(argc, argv, &timeout_ms);
    if (!(deadlines = lapse_atomic_timetable_new(MOST_DESCRIPTORS)) ||
        (epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 || !watch(EPOLL_CTL_ADD, listener) ||
        (bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) < 0)
        err(1, "cannot set up the loop");
    for (int i = 0; i < WORKERS; i++)
        if ((errno = pthread_create(&(pthread_t){}, nullptr, work, nullptr)))
            err(1, "cannot start a worker");

    for (;;) {
        int sleep_ms = ms_until(lapse_atomic_timetable_next(deadlines));
        if (poll(&(struct pollfd){bell, POLLIN, 0}, 1, sleep_ms) > 0)
            eventfd_read(bell, &(eventfd_t){});
        lapse_due due[BATCH];
        size_t taken = lapse_atomic_timetable_take(deadlines, now_ms(), due, BATCH);
        for (size_t i = 0; i < taken; i++)
            on_deadline((int)due[i].id);
    }
}
