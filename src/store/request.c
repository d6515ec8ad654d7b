/* SPDX-License-Identifier: MIT */
/* When a watcher calls a shard, and what it says. */
#include "watcher.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

/* Hash tags whose slots lie in the middle of each sixteenth, so that a cluster shares them evenly.
 */
static const unsigned short tags[] = {18,  455, 333, 223, 553, 443, 95,  663,
                                      265, 375, 908, 155, 985, 895, 405, 515};

constexpr size_t MAX_ORDERS = 256;
constexpr size_t MAX_ARGUMENTS = 32;
constexpr size_t NUMBER_SIZE = 24;
constexpr size_t FIGURES = 19;
constexpr unsigned SCORE_BITS = 44; /* as SPAN in script/keys.lua */

/* The first tick that is no earlier than `time`, and after the latest request. */
static micros tick_for(const lapse_store *store, const shard *part, micros time)
{
    micros clock = later(time, part->sent + 1) + part->offset + store->tick - 1;
    return clock - clock % store->tick - part->offset;
}

micros lapse_request_due(lapse_store *store, unsigned index)
{
    const shard *part = &store->shards[index];
    const inbox *events = &store->inboxes[index];
    outbox *box = store->keys.outboxes[index];
    bool has_room = inbox_has_room(events);
    if (part->left)
        return NO_TIME;
    /* Until it has read the stream to its end, a watcher's beats may have to wait. */
    bool may_send = has_room || !(part->has_more || part->must_resend);
    if (part->unanswered || part->answers < 2 || part->queries || store->leaving ||
        (may_send && (part->has_more || part->busy || part->must_resend || box->behind ||
                      box->resending || box->orders.size > 0 || box->count > 0)))
        return 0;

    micros due = part->sent + store->interval - store->tick + 1;
    due = earlier(due, part->wake - part->offset);
    lapse_tick timer = box->behind ? LAPSE_NEVER : lapse_next(box->timers);
    if (timer != LAPSE_NEVER)
        due = earlier(due, (micros)timer);
    if (events->printed.serial != part->printed.serial || store->doubt != part->doubt)
        due = 0;
    due = tick_for(store, part, due);
    return has_room && events->wanted ? earlier(due, part->sent + store->tick) : due;
}

typedef struct {
    size_t count;
    const char *arguments[MAX_ARGUMENTS];
    size_t sizes[MAX_ARGUMENTS];
    byte_queue changes[CHANGE_KINDS]; /* numbers and keys in turn, as MessagePack strings */
    size_t change_count;
    bool incomplete; /* for lack of memory */
} command;

static void add_bytes(command *out, const void *bytes, size_t size)
{
    out->arguments[out->count] = bytes;
    out->sizes[out->count++] = size;
}

static void add_string(command *out, const char *string)
{
    add_bytes(out, string, strlen(string));
}

static char *pack_string(char *to, const void *bytes, size_t size)
{
    const unsigned char head[] = {0xda, (unsigned char)(size >> 8), (unsigned char)size};
    return mempcpy(mempcpy(to, head, sizeof head), bytes, size);
}

/* The number goes as text, which the server takes much faster from a script. */
static void add_change(command *out, change_kind kind, long long number, const void *key,
                       size_t size)
{
    char text[NUMBER_SIZE];
    size_t digits = (size_t)snprintf(text, sizeof text, "%lld", number);
    char *room = lapse_bytes_add(&out->changes[kind], 3 + digits + 3 + size);
    if (room)
        pack_string(pack_string(room, text, digits), key, size);
    out->change_count++;
    out->incomplete |= !room;
}

static long long in_milliseconds(micros time)
{
    return (later(time, 1) + 999) / 1000;
}

/* Returns how many bytes of them it took. */
static size_t add_orders(command *out, const lapse_store *store, const shard *part,
                         const byte_queue *orders)
{
    size_t at = 0;
    for (size_t left = MAX_ORDERS; left > 0 && at < orders->size; left--) {
        order next;
        const char *start = orders->memory + orders->start + at, *key = start + sizeof next;
        memcpy(&next, start, sizeof next);
        add_change(out, next.kind,
                   next.kind == CHANGE_CLASS ? class_of_key(&store->settings, key, next.size)
                                             : next.time + part->offset,
                   key, next.size);
        at += sizeof next + next.size;
    }
    return at;
}

/* What to say of a key, as it is now. Sets `number`. */
static change_kind describe(known_keys *keys, known_key *key, bool resending, const shard *part,
                            long long *number)
{
    *number = key->told;
    if (key->history == SEEN_EXPECTED)
        return CHANGE_EXPECT;
    micros timeout = lapse_keys_timeout(keys, key);
    *number = (long long)key->class << SCORE_BITS;
    if (key->history == SEEN_DOWN && (resending || key->last == NO_BEAT_YET)) {
        *number += key->told ? in_milliseconds(key->told) : 0;
        return CHANGE_DOWN;
    }
    *number +=
        in_milliseconds(later(key->last + part->offset, key->history == SEEN_UP ? key->told : 0));
    bool is_new = key->sent == NO_BEAT_YET || key->history == SEEN_DOWN;
    /* Keys that arrive together get their first renewals spread, or those would come in waves. */
    micros early = is_new || resending ? renewal_age(timeout) / 64 * (key->id % 64) : 0;
    key->sent = key->last == NO_BEAT_YET ? NO_BEAT_YET : key->last - early;
    /* While a new watcher waited for the store, an `up` may have been lost with all who knew it. */
    return resending || key->last < part->first_answer ? CHANGE_UP
           : is_new                                    ? CHANGE_NEW
                                                       : CHANGE_RENEWAL;
}

static void add_batch(command *out, known_keys *keys, unsigned index, const shard *part)
{
    const outbox *box = keys->outboxes[index];
    for (size_t i = 0; i < box->count; i++) {
        known_key *key = key_by_id(keys, box->batch[i]);
        if (!is_in_shard(key, index)) /* it was retired meanwhile */
            continue;
        long long number;
        change_kind kind = describe(keys, key, box->resending, part, &number);
        interned_key name = lapse_interner_key(keys->ids, key->id);
        add_change(out, kind, number, name.data, name.size);
    }
}

/* Decides what goes with the request. Returns whether that is all that the shard lacks. */
static bool prepare(lapse_store *store, unsigned index)
{
    shard *part = &store->shards[index];
    const inbox *events = &store->inboxes[index];
    outbox *box = store->keys.outboxes[index];
    if (part->must_resend && !part->has_more) {
        lapse_outbox_resend(box);
        part->must_resend = false;
    }
    part->has_changes = part->answers >= 2 && !part->must_resend;
    if (part->has_changes)
        lapse_outbox_fill(box, index, store->now, store->leaving);
    bool complete = part->has_changes && !box->behind && !box->resending;
    bool says_nothing = complete && box->count == 0 && box->orders.size == 0;

    /* The last request reads no events, and follows the poll that confirms those before it. */
    part->is_last = store->leaving && says_nothing && events->events.size == 0;
    part->had_room = inbox_has_room(events) && !(store->leaving && says_nothing);
    part->waited = store->now - part->sent;
    part->sent = store->now;
    part->unanswered = true;
    part->printed = events->printed;
    part->asked = part->queries;
    return complete;
}

/* The numbers that script/state.lua unpacks, as big-endian doubles. */
static void add_figures(command *out, const lapse_store *store, unsigned index, bool complete,
                        uint64_t *packed)
{
    const shard *part = &store->shards[index];
    const inbox *events = &store->inboxes[index];
    const outbox *box = store->keys.outboxes[index];
    micros offset = part->offset, passed_on = earlier(box->through, store->now);
    bool reports = part->has_changes && !box->resending;
    const long long figures[FIGURES] = {
        store->now, /* the watcher's age */
        part->waited,
        part->clock, /* at the previous answer; or 0 */
        store->least_offset ? store->now + store->least_offset
                            : 0, /* the earliest that it can be now */
        store->rank,
        store->imposes && !store->rank,
        part->joined,
        part->written, /* its latest request that wrote */
        reports ? earlier(passed_on, store->vouched) + offset
                : 0, /* the store has all it heard before */
        complete || part->answers < 2 ? 0 : passed_on + offset, /* it has a backlog since */
        part->roster,
        part->gone_at,
        store->doubt ? store->doubt + offset : 0,
        (long long)out->change_count,
        part->had_room,
        events->read.time,
        events->read.serial,
        part->printed.time,
        part->printed.serial,
    };
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        memcpy(&packed[i], &(double){(double)figures[i]}, sizeof *packed);
        packed[i] = htobe64(packed[i]);
    }
    add_bytes(out, packed, sizeof figures);
}

void lapse_request_send(lapse_store *store, unsigned index, server_link *link)
{
    static const char *const parts[] = {"state", "keys", "due", "down", "events", "unsorted"};
    constexpr size_t PARTS = sizeof parts / sizeof *parts;
    shard *part = &store->shards[index];
    command *out = &(command){};
    bool complete = prepare(store, index);
    part->doubt = store->doubt;
    part->edition = store->settings.edition;

    char names[PARTS][sizeof "lapse::{65535}:unsorted" + MAX_NAME], cursor[NUMBER_SIZE];
    add_string(out, "EVALSHA");
    add_string(out, link->script);
    add_bytes(out, &(char){'0' + PARTS}, 1);
    for (size_t i = 0; i < PARTS; i++) {
        snprintf(names[i], sizeof names[i], "lapse:%s:{%u}:%s", store->name, tags[index], parts[i]);
        add_string(out, names[i]);
    }
    add_string(out, store->id);
    add_string(out, store->label);
    add_string(out, store->watcher_name);
    add_string(out, part->is_last                         ? "leave"
                    : store->leaving || part->answers < 2 ? "wait"
                                                          : "stay");
    add_bytes(out, bytes_front(&store->settings.text),
              part->wants_settings ? store->settings.text.size : 0);

    const lapse_store_query *query = part->asked;
    add_string(out, !query ? "" : query->key ? "key" : "down");
    if (query && query->key)
        add_bytes(out, query->key, query->size);
    else
        add_bytes(out, cursor,
                  (size_t)snprintf(cursor, sizeof cursor, "%" PRIu64, query ? query->cursor : 0));

    if (part->has_changes) {
        part->orders_sent = add_orders(out, store, part, &store->keys.outboxes[index]->orders);
        add_batch(out, &store->keys, index, part);
    }
    uint64_t figures[FIGURES];
    add_figures(out, store, index, complete, figures);
    for (byte_queue *list = out->changes; list < out->changes + CHANGE_KINDS; list++)
        add_bytes(out, bytes_front(list), list->size);
    if (out->incomplete)
        lapse_link_fail(link, lapse_strerror(LAPSE_ENOMEM));
    else
        lapse_link_send_list(link, store->now, out->count, out->arguments, out->sizes);
    for (byte_queue *list = out->changes; list < out->changes + CHANGE_KINDS; list++)
        lapse_bytes_take(list, list->size);
}
