/* SPDX-License-Identifier: MIT */
/*
 * Settles whether 01/02/2024 has the day or the month first, from the other dates of its file.
 * Until then such a date is stored day first, and how far it would move is kept here.
 */
#ifndef REPLAY_DAY_ORDER_H
#define REPLAY_DAY_ORDER_H

#include "history.h"
#include "input/times.h"
#include "report.h"

/* A time that a message may have to show. */
typedef struct {
    size_t line; /* 0: there is none */
    quotation value;
} witness;

typedef struct {
    const char *file;
    unsigned orders; /* those that fit every date so far */
    int16_t *shifts; /* for each beat from `first_open` on, until the order is settled */
    size_t first_open, capacity;
    witness narrowed, day_or_month, short_year;
} day_order;

static inline day_order day_order_new(const char *file)
{
    return (day_order){.file = file, .orders = ANY_ORDER};
}

/* Could the reading change anything here? If not, day_order_weigh can be skipped. */
static inline bool day_order_concern(const day_order *open, const time_reading *reading)
{
    return open->shifts || reading->orders != ANY_ORDER;
}

/* Weighs the next beat's time, and corrects it or those in `past`. Returns a status. */
int day_order_weigh(day_order *open, history *past, time_reading *reading, text value, size_t line);

/* At the end of the file: reports what is still open. Returns a status. */
int day_order_close(const day_order *open);

void day_order_free(day_order *open);

#endif
