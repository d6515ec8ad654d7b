/* SPDX-License-Identifier: MIT */
/*
 * Asks the URL's sentinels which server is the primary. It asks all the time, since a primary that
 * has been replaced may go on taking writes.
 */
#ifndef LAPSE_STORE_SENTINEL_H
#define LAPSE_STORE_SENTINEL_H

#include "link.h"

/* Set `link.settings`, and zero the rest. */
typedef struct {
    server_link link;
    size_t opened;   /* how many connections, so that the sentinels take turns */
    size_t refusals; /* in a row */
    micros ask_at;
    char problem[PROBLEM_SIZE];
} sentinel_client;

typedef struct {
    address server;      /* the primary; or the sentinel that has the problem; or all zeros */
    const char *problem; /* or NULL */
    bool refused;
    micros next; /* when to call again, if the socket stays quiet */
} sentinel_news;

/* While the primary is `in_trouble`, each question goes to another, which may know more. */
sentinel_news lapse_sentinel_work(sentinel_client *self, bool in_trouble, micros now);

#endif
