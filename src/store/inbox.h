/* SPDX-License-Identifier: MIT */
/* The events of a shard that wait to be polled, and one order for those of all shards. */
#ifndef LAPSE_STORE_INBOX_H
#define LAPSE_STORE_INBOX_H

#include "bytes.h"
#include "micros.h"

#include <lapse/store.h>

/* The id of an entry in a shard's stream. */
typedef struct {
    micros time;
    long long serial;
} stream_place;

/* All zeros is empty. */
typedef struct {
    byte_queue events;
    size_t taken;         /* bytes of those that the latest poll handed out */
    stream_place read;    /* the latest entry that has arrived */
    stream_place handed;  /* to the caller */
    stream_place printed; /* handed out before the latest poll, and so dealt with */
    micros through;       /* no earlier entry is still to come */
    bool has_more;        /* the stream goes on after `read` */
    bool wanted;          /* others wait for `through` to move */
} inbox;

static inline bool inbox_is_spent(const inbox *box)
{
    return box->taken == box->events.size;
}

/* For a further page. A page may wait for other shards, and its own must read on meanwhile. */
static inline bool inbox_has_room(const inbox *box)
{
    return box->events.size - box->taken < (size_t)256 << 10;
}

/* Makes sure that adding an event with a key of this size cannot fail. False: no memory. */
bool lapse_inbox_reserve(inbox *box, size_t key_size);

void lapse_inbox_add(inbox *box, const lapse_store_event *event, stream_place place);

/* Takes the first event of an inbox that is not spent. Its key lasts until lapse_inbox_tidy. */
lapse_store_event lapse_inbox_take(inbox *box);

/* At the start of a poll. */
void lapse_inbox_tidy(inbox *box);

/*
 * The inbox whose first event was decided first, or NULL. It is `certain` if no other stream can
 * hold an earlier one; the inboxes of those that might are marked as wanted.
 */
inbox *lapse_inbox_earliest(inbox *boxes, size_t count, bool *certain);

#endif
