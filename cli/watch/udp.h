/* SPDX-License-Identifier: MIT */
/* Beats from datagrams, each of which holds one or more lines. */
#ifndef CLI_WATCH_UDP_H
#define CLI_WATCH_UDP_H

#include "input.h"
#include "listener.h"

constexpr unsigned UDP_BATCH = 32; /* datagrams to a system call */

typedef struct {
    listener place;
    uint32_t drops[MAX_SOCKETS]; /* the kernel's counts, when last seen */
    complaint dropping;
    unsigned batch; /* how many to ask for next */

    int buffer; /* bytes, in each socket */

    lapse_tick flooded_until;
    lapse_tick give_up; /* the effort at which this round stops parsing, in a flood */
    char datagrams[UDP_BATCH][MAX_LINE_SIZE]; /* no datagram is longer */
} udp_input;

/*
 * Starts from all zeros, and says where it listens. If `stamped`, beats are timed when they reached
 * the socket. Returns 0, or reports a failure.
 */
int udp_open(udp_input *input, const listen_address *address, bool stamped);

/* Reads what is waiting, and never blocks. Reports datagrams that the kernel dropped. */
input_status udp_read(udp_input *input, intake *beats);

#endif
