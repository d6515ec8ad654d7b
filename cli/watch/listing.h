/* SPDX-License-Identifier: MIT */
/* The answer to SIGUSR1: a "silent" line for each key that is down, a part to a round. */
#ifndef CLI_WATCH_LISTING_H
#define CLI_WATCH_LISTING_H

#include "verdicts.h"

/* Set `judge` and `output`, and zero the rest. Set `wanted` to ask for a listing. */
typedef struct {
    verdicts *judge;
    printer *output;
    bool wanted, running;
    inquiry asked;
    int64_t time;
    lapse_tick retry_at;
    size_t count;
} listing;

/* When listing_work has something to do: 0 is now. */
lapse_tick listing_next(const listing *self);

/* Returns whether a listing has just ended. */
bool listing_work(listing *self);

#endif
