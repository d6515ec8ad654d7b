/* SPDX-License-Identifier: MIT */
/*
 * The buffer is large, to hold a burst or the beats that come during a pause, and all of it is read
 * before a verdict. In a flood it is always full, and that would take too long. So while the kernel
 * drops datagrams anyway, a round drops those that it cannot parse in time.
 */
#include "udp.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>

#include "calendar.h"
#include "clock.h"
#include "report.h"

constexpr int RECEIVE_BUFFER = 16 << 20; /* the kernel cuts it to net.core.rmem_max */
/* A datagram is charged against the buffer for its bytes, and for the kernel's own records. */
constexpr int64_t LEAST_OVERHEAD = 256;
constexpr int64_t MOST_OVERHEAD = 1280;

/* The first round after an overflow has the time for a buffer that a pause has filled. */
constexpr int64_t FIRST_EFFORT = 40 * MILLISECOND;
constexpr int64_t FLOOD_EFFORT = 10 * MILLISECOND;
constexpr int64_t FLOOD_MEMORY = 100 * MILLISECOND;

int udp_open(udp_input *input, const listen_address *address, bool stamped)
{
    int status = listener_open(&input->place, address, SOCK_DGRAM, nullptr);
    for (size_t i = 0; i < input->place.count; i++) {
        int socket = input->place.sockets[i];
        setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &(int){RECEIVE_BUFFER}, sizeof(int));
        setsockopt(socket, SOL_SOCKET, SO_TIMESTAMPNS, &(int){stamped}, sizeof(int));
        getsockopt(socket, SOL_SOCKET, SO_RCVBUF, &input->buffer, &(socklen_t){sizeof(int)});
    }
    input->batch = 1;
    return status;
}

/* Work done and work taken on. Time for which the watcher did not run is neither. */
static lapse_tick effort(const intake *beats)
{
    return clock_cpu_time() + beats->judge->owed;
}

typedef struct {
    int64_t datagrams, bytes;
    uint32_t discarded;
} haul;

static lapse_tick time_in_socket(const struct msghdr *message, lapse_tick now)
{
    const struct cmsghdr *stamp = CMSG_FIRSTHDR(message);
    struct timespec arrival;
    if (!stamp)
        return 0;
    memcpy(&arrival, CMSG_DATA(stamp), sizeof arrival);
    return now - sooner(now, clock_from_wall(arrival.tv_sec * SECOND + arrival.tv_nsec));
}

/* Returns 1 if more may be waiting, 0 if none is, or -1 with errno. */
static int receive_batch(udp_input *input, int socket, intake *beats, bool discard, haul *total)
{
    struct iovec places[UDP_BATCH];
    struct mmsghdr messages[UDP_BATCH];
    alignas(struct cmsghdr) char stamps[UDP_BATCH][CMSG_SPACE(sizeof(struct timespec))];

    unsigned asked = discard ? UDP_BATCH : input->batch, bytes = 0;
    for (size_t i = 0; i < asked; i++) {
        places[i] = (struct iovec){input->datagrams[i], discard ? 0 : sizeof input->datagrams[i]};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &places[i],
                                                   .msg_iovlen = 1,
                                                   .msg_control = stamps[i],
                                                   .msg_controllen = sizeof stamps[i]}};
    }
    int count = recvmmsg(socket, messages, asked, MSG_TRUNC, nullptr);
    if (count < 0)
        return errno == EAGAIN ? 0 : -1;
    beats->now = clock_now();
    for (int i = 0; i < count; i++) {
        beats->waited = time_in_socket(&messages[i].msg_hdr, beats->now);
        if (!discard)
            intake_lines(beats, input->datagrams[i], messages[i].msg_len, true);
        bytes += messages[i].msg_len;
    }
    intake_flush(beats);
    total->datagrams += count;
    total->bytes += bytes;
    total->discarded += discard ? (uint32_t)count : 0;

    /* Large datagrams come fewer at a time, so that a round can stop close to its bound. */
    unsigned fitting = 1 + MAX_LINE_SIZE * (unsigned)count / (bytes + 1);
    input->batch = fitting < UDP_BATCH ? fitting : UDP_BATCH;
    return (unsigned)count == asked;
}

/* Some kernels, such as gVisor's, do not give these SK_MEMINFO_* figures. */
static bool socket_figure(int socket, int which, uint32_t *figure)
{
    uint32_t figures[SK_MEMINFO_VARS];
    if (getsockopt(socket, SOL_SOCKET, SO_MEMINFO, figures, &(socklen_t){sizeof figures}) != 0)
        return false;
    *figure = figures[which];
    return true;
}

static void suspect_flood(udp_input *input, intake *beats, const char *cause)
{
    beats->doubt = cause;
    input->flooded_until = beats->now + FLOOD_MEMORY;
}

static void check_for_loss(udp_input *input, size_t number, intake *beats, haul read)
{
    uint32_t count = input->drops[number];
    if (!socket_figure(input->place.sockets[number], SK_MEMINFO_DROPS, &count) &&
        2 * read.bytes + read.datagrams * MOST_OVERHEAD >= input->buffer)
        suspect_flood(input, beats, "the socket's buffer may have overflowed");
    uint32_t drops = count - input->drops[number];
    input->drops[number] = count;
    if (!drops && !read.discarded)
        return;
    beats->drops += (uint64_t)drops + read.discarded;
    suspect_flood(input, beats, "datagrams are being lost");
    if (!complaint_due(&input->dropping, beats->now))
        return;
    if (drops)
        report("the kernel dropped %" PRIu32 " datagrams; a larger net.core.rmem_max holds more",
               drops);
    if (read.discarded)
        report("dropped %" PRIu32 " datagrams, which came faster than they could be judged",
               read.discarded);
}

static bool read_socket(udp_input *input, size_t number, intake *beats)
{
    int socket = input->place.sockets[number];
    haul read = {};
    int more = receive_batch(input, socket, beats, false, &read);
    if (read.datagrams == 0)
        return more == 0;

    /* No more than can be waiting now, so that a flood cannot put off the verdicts. */
    uint32_t waiting = (uint32_t)input->buffer + MAX_LINE_SIZE;
    if (more > 0)
        socket_figure(socket, SK_MEMINFO_RMEM_ALLOC, &waiting);
    int64_t charged = read.bytes + read.datagrams * LEAST_OVERHEAD, bound = charged + waiting;
    while (more > 0 && charged < bound) {
        bool overtime = effort(beats) > input->give_up;
        if (overtime && beats->now >= input->flooded_until)
            check_for_loss(input, number, beats, read);
        more = receive_batch(input, socket, beats, overtime && beats->now < input->flooded_until,
                             &read);
        charged = read.bytes + read.datagrams * LEAST_OVERHEAD;
    }

    if (more >= 0)
        check_for_loss(input, number, beats, read);
    return more >= 0;
}

input_status udp_read(udp_input *input, intake *beats)
{
    input->give_up =
        effort(beats) + (beats->now < input->flooded_until ? FLOOD_EFFORT : FIRST_EFFORT);
    for (size_t i = 0; i < input->place.count; i++) {
        if (!read_socket(input, i, beats)) {
            report("cannot receive datagrams: %s", strerror(errno));
            return INPUT_FAILED;
        }
    }
    return INPUT_ALL_READ;
}
