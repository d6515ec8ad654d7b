/* SPDX-License-Identifier: MIT */
#include "inbox.h"

#include <string.h>

/* In the queue, its key follows it. */
typedef struct {
    stream_place place;
    lapse_store_event event;
} inbox_item;

static const char *first_item(const inbox *box)
{
    return box->events.memory + box->events.start + box->taken;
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
    inbox_item item;
    const char *start = first_item(box);
    memcpy(&item, start, sizeof item);
    item.event.key = start + sizeof item;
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

static micros first_time(const inbox *box)
{
    stream_place place;
    memcpy(&place, first_item(box), sizeof place);
    return place.time;
}

inbox *lapse_inbox_earliest(inbox *boxes, size_t count, bool *certain)
{
    inbox *earliest = nullptr;
    for (inbox *box = boxes; box < boxes + count; box++)
        if (!inbox_is_spent(box) && (!earliest || first_time(box) < first_time(earliest)))
            earliest = box;
    *certain = true;
    for (inbox *box = boxes; earliest && box < boxes + count; box++) {
        if (inbox_is_spent(box) && box->through < first_time(earliest)) {
            box->wanted = true;
            *certain = false;
        }
    }
    return earliest;
}
