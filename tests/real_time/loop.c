/* SPDX-License-Identifier: MIT */
#include "loop.h"

#include <liburing.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <lapse/adapters/libevent.h>
#include <lapse/adapters/libuv.h>

#include "support/test.h"

static lapse_driver *driver;
static int input_fd;
static bool had_input;

static bool took_input(void)
{
    bool had = had_input;
    had_input = false;
    return had;
}

/* ---- poll ---- */

static lapse_driver *open_poll(const lapse_driver_options *options, int input)
{
    input_fd = input;
    driver = lapse_driver_new(options);
    assert_non_null(driver);
    return driver;
}

static void handle(int fd)
{
    if (fd == input_fd)
        had_input = true;
    else
        assert_int_equal(lapse_driver_run(driver), 0);
}

static bool turn_poll(void)
{
    struct pollfd fds[] = {{lapse_driver_fd(driver), POLLIN, 0}, {input_fd, POLLIN, 0}};
    assert_true(poll(fds, COUNT_OF(fds), -1) > 0);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i].revents)
            handle(fds[i].fd);
    return took_input();
}

static bool turn_timeout(void)
{
    if (poll(&(struct pollfd){input_fd, POLLIN, 0}, 1, lapse_driver_timeout(driver)) > 0)
        had_input = true;
    assert_int_equal(lapse_driver_run(driver), 0);
    return took_input();
}

static void free_driver(void)
{
    lapse_driver_free(driver);
}

static void close_poll(void)
{
}

/* ---- epoll ---- */

static int epoll;

static lapse_driver *open_epoll_with(const lapse_driver_options *options, int input, uint32_t mode)
{
    epoll = epoll_create1(0);
    const int fds[] = {lapse_driver_fd(open_poll(options, input)), input};
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        struct epoll_event event = {EPOLLIN | mode, {.fd = fds[i]}};
        assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, fds[i], &event), 0);
    }
    return driver;
}

static lapse_driver *open_epoll(const lapse_driver_options *options, int input)
{
    return open_epoll_with(options, input, 0);
}

static lapse_driver *open_epoll_edge(const lapse_driver_options *options, int input)
{
    return open_epoll_with(options, input, EPOLLET);
}

static bool turn_epoll(void)
{
    struct epoll_event events[2];
    for (int i = 0, count = epoll_wait(epoll, events, 2, -1); i < count; i++)
        handle(events[i].data.fd);
    return took_input();
}

static void close_epoll(void)
{
    close(epoll);
}

/* ---- io_uring ---- */

static struct io_uring ring;

static void watch_on_ring(int fd)
{
    struct io_uring_sqe *request = io_uring_get_sqe(&ring);
    io_uring_prep_poll_multishot(request, fd, POLLIN);
    io_uring_sqe_set_data64(request, (unsigned)fd);
    assert_int_equal(io_uring_submit(&ring), 1);
}

static lapse_driver *open_ring(const lapse_driver_options *options, int input)
{
    if (io_uring_queue_init(8, &ring, 0) != 0)
        return nullptr;
    if (!(ring.features & IORING_FEAT_RSRC_TAGS)) { /* came with multishot polls, in Linux 5.13 */
        io_uring_queue_exit(&ring);
        return nullptr;
    }
    watch_on_ring(lapse_driver_fd(open_poll(options, input)));
    watch_on_ring(input);
    return driver;
}

static bool turn_ring(void)
{
    struct io_uring_cqe *entry;
    if (io_uring_wait_cqe(&ring, &entry) != 0)
        return false;
    const struct io_uring_cqe done = *entry;
    io_uring_cqe_seen(&ring, entry);
    assert_true(done.res > 0);
    if (!(done.flags & IORING_CQE_F_MORE))
        watch_on_ring((int)done.user_data);
    handle((int)done.user_data);
    return took_input();
}

static void close_ring(void)
{
    io_uring_queue_exit(&ring);
}

/* ---- libuv ---- */

static uv_loop_t uv;
static uv_poll_t uv_input;
static lapse_uv *uv_adapter;

static void on_uv_input(uv_poll_t *, int, int)
{
    had_input = true;
}

static lapse_driver *open_uv(const lapse_driver_options *options, int input)
{
    assert_int_equal(uv_loop_init(&uv), 0);
    assert_int_equal(uv_poll_init(&uv, &uv_input, input), 0);
    uv_poll_start(&uv_input, UV_READABLE, on_uv_input);
    uv_unref((uv_handle_t *)&uv_input);
    uv_adapter = test_malloc(sizeof *uv_adapter);
    assert_int_equal(lapse_uv_init(uv_adapter, &uv, options), 0);
    return uv_adapter->driver;
}

static bool turn_uv(void)
{
    uv_ref((uv_handle_t *)&uv_input);
    uv_run(&uv, UV_RUN_ONCE);
    uv_unref((uv_handle_t *)&uv_input);
    return took_input();
}

static void on_uv_closed(lapse_uv *adapter)
{
    test_free(adapter);
}

static void free_uv_driver(void)
{
    lapse_uv_close(uv_adapter, on_uv_closed);
}

static void close_uv(void)
{
    uv_close((uv_handle_t *)&uv_input, nullptr);
    uv_run(&uv, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&uv), 0);
}

static bool uv_is_alive(void)
{
    return uv_loop_alive(&uv);
}

static void keep_uv_alive(bool keep)
{
    lapse_uv_keep_alive(uv_adapter, keep);
}

/* ---- libevent ---- */

static struct event_base *base;
static struct event *event_input;
static lapse_event *event_adapter;

static void on_event_input(evutil_socket_t, short, void *)
{
    had_input = true;
}

static lapse_driver *open_event(const lapse_driver_options *options, int input)
{
    base = event_base_new();
    event_input = event_new(base, input, EV_READ | EV_PERSIST, on_event_input, nullptr);
    assert_int_equal(event_add(event_input, nullptr), 0);
    event_adapter = test_malloc(sizeof *event_adapter);
    assert_int_equal(lapse_event_init(event_adapter, base, options), 0);
    return event_adapter->driver;
}

static bool turn_event(void)
{
    assert_int_equal(event_base_loop(base, EVLOOP_ONCE), 0);
    return took_input();
}

static void free_event_driver(void)
{
    lapse_event_close(event_adapter);
    test_free(event_adapter);
}

static void close_event(void)
{
    event_free(event_input);
    event_base_free(base);
}

static bool event_is_alive(void)
{
    event_del(event_input);
    bool alive = event_base_loop(base, EVLOOP_NONBLOCK) == 0; /* 1: it has no events */
    event_add(event_input, nullptr);
    return alive;
}

static void keep_event_alive(bool keep)
{
    lapse_event_keep_alive(event_adapter, keep);
}

const loop loops[] = {
    {"poll with a timeout", open_poll, turn_timeout, free_driver, close_poll, nullptr, nullptr},
    {"libuv", open_uv, turn_uv, free_uv_driver, close_uv, uv_is_alive, keep_uv_alive},
    {"libevent", open_event, turn_event, free_event_driver, close_event, event_is_alive,
     keep_event_alive},
    {"poll", open_poll, turn_poll, free_driver, close_poll, nullptr, nullptr},
    {"epoll", open_epoll, turn_epoll, free_driver, close_epoll, nullptr, nullptr},
    {"epoll, edge-triggered", open_epoll_edge, turn_epoll, free_driver, close_epoll, nullptr,
     nullptr},
    {"io_uring", open_ring, turn_ring, free_driver, close_ring, nullptr, nullptr},
};
