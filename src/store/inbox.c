/* SPDX-License-Identifier: MIT */
#include "inbox.h"

#include <string.h>

/* In the queue, its key follows it. */
typedef struct {
    stream_place place;
    lapse_store_event event;
} inbox_item;

static inbox_item first_item(const inbox *box)
{
    inbox_item item;
    const char *start = bytes_front(&box->events) + box->taken;
    memcpy(&item, start, sizeof item);
    item.event.key = start + sizeof item;
    return item;
}

bool lapse_inbox_reserve(inbox *box, size_t key_size)
{
    bool room = lapse_bytes_add(&box->events, sizeof(inbox_item) + key_size) != nullptr;
    box->events.size -= room ? sizeof(inbox_item) + key_size : 0;
    return room;
}

void lapse_inbox_add(inbox *box, const lapse_store_event *event, stream_place place)
{
    char *room = lapse_bytes_add(&box->events, sizeof(inbox_item) + event->size);
    memcpy(mempcpy(room, &(inbox_item){place, *event}, sizeof(inbox_item)), event->key,
           event->size);
}

lapse_store_event lapse_inbox_take(inbox *box)
{
    inbox_item item = first_item(box);
    box->taken += sizeof item + item.event.size;
    box->handed = item.place;
    return item.event;
}

void lapse_inbox_tidy(inbox *box)
{
    if (inbox_is_spent(box))
        box->handed = box->read;
    box->printed = box->handed;
    lapse_bytes_take(&box->events, box->taken);
    box->taken = 0;
}

inbox *lapse_inbox_earliest(inbox *boxes, size_t count, bool *certain)
{
    inbox *earliest = nullptr;
    for (inbox *box = boxes; box < boxes + count; box++)
        if (!inbox_is_spent(box) &&
            (!earliest || first_item(box).place.time < first_item(earliest).place.time))
            earliest = box;
    *certain = true;
    for (inbox *box = boxes; earliest && box < boxes + count; box++) {
        if (inbox_is_spent(box) && box->through < first_item(earliest).place.time) {
            box->wanted = true;
            *certain = false;
        }
    }
    return earliest;
}
