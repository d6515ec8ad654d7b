/* SPDX-License-Identifier: MIT */
/* When a watcher calls a shard, and what it says. */
#include "watcher.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

/* Hash tags whose slots lie in the middle of each sixteenth, so a cluster shares them evenly. */
static const unsigned short tags[] = {18,  455, 333, 223, 553, 443, 95,  663,
                                      265, 375, 908, 155, 985, 895, 405, 515};

constexpr size_t MAX_ORDERS = 256;
constexpr size_t NUMBER_SIZE = 24;
constexpr unsigned SCORE_BITS = 44; /* as SPAN in script/keys.lua */

/* The first tick that is no earlier than `time`, and after the latest request. */
static micros tick_for(const lapse_store *store, const shard *part, micros time)
{
    micros clock = later(time, part->sent + 1) + part->offset + store->tick - 1;
    return clock - clock % store->tick - part->offset;
}

static micros regular_due(const lapse_store *store, unsigned index)
{
    const shard *part = &store->shards[index];
    const inbox *events = &store->inboxes[index];
    const outbox *box = &store->keys.outboxes[index];
    bool has_room = inbox_has_room(events);
    if (part->phase == SHARD_LEFT)
        return NO_TIME;
    /* Until it has read the stream to its end, a watcher's beats may have to wait. */
    bool may_send = has_room || !(events->has_more || part->phase == SHARD_CATCHING_UP);
    if (part->phase <= SHARD_TIMING || part->queries || store->leaving ||
        (may_send && (part->phase != SHARD_STEADY || events->has_more || part->latest.wake == 0 ||
                      box->behind || box->orders.size > 0 || box->count > 0)))
        return 0;
    /* A verdict that has waited for the input does not wait for a tick as well. */
    if (later(part->sent, part->latest.wake - part->offset) < store->resumed)
        return 0;

    micros due = part->sent + store->router.interval - store->tick + 1;
    due = earlier(due, part->latest.wake - part->offset);
    lapse_tick timer = box->behind ? LAPSE_NEVER : lapse_next(box->timers);
    if (timer != LAPSE_NEVER)
        due = earlier(due, (micros)timer);
    if (events->printed.serial != part->printed.serial || store->doubt != part->doubt)
        due = 0;
    due = tick_for(store, part, due);
    return has_room && events->wanted ? earlier(due, part->sent + store->tick) : due;
}

/*
 * An event waits until every shard has been read past its time. So a shard that is wanted gets one
 * extra request after each regular one. A verdict in that request would only start another wait.
 */
micros lapse_request_due(lapse_store *store, unsigned index)
{
    const shard *part = &store->shards[index];
    const inbox *events = &store->inboxes[index];
    bool is_awaited = events->wanted && inbox_has_room(events) && part->phase == SHARD_STEADY;
    return is_awaited && !part->extra ? 0 : regular_due(store, index);
}

typedef struct {
    REQUEST_NUMBERS(C_NUMBER)
} request_numbers;

typedef struct {
    byte_queue lists[LIST_KINDS];
    long long change_count;
    bool incomplete; /* for lack of memory */
} request_lists;

static char *pack_string(char *to, const void *bytes, size_t size)
{
    const unsigned char head[] = {0xda, (unsigned char)(size >> 8), (unsigned char)size};
    return mempcpy(mempcpy(to, head, sizeof head), bytes, size);
}

/* The number goes as text, which the server takes much faster from a script. */
static void add_item(request_lists *out, list_kind kind, long long number, interned_key key)
{
    char text[NUMBER_SIZE];
    size_t digits = (size_t)snprintf(text, sizeof text, "%lld", number);
    char *room = lapse_bytes_add(&out->lists[kind], 3 + digits + 3 + key.size);
    if (room)
        pack_string(pack_string(room, text, digits), key.data, key.size);
    out->change_count += kind != QUESTION;
    out->incomplete |= !room;
}

static long long in_milliseconds(micros time)
{
    return (later(time, 1) + 999) / 1000;
}

/* Returns how many bytes of them it took. */
static size_t add_orders(request_lists *out, const lapse_store *store, const shard *part,
                         const byte_queue *orders)
{
    size_t at = 0;
    for (size_t left = MAX_ORDERS; left > 0 && at < orders->size; left--) {
        order next;
        const char *start = bytes_front(orders) + at, *key = start + sizeof next;
        memcpy(&next, start, sizeof next);
        add_item(out, next.kind,
                 next.kind == CHANGE_CLASS ? class_of_key(&store->settings, key, next.size)
                                           : next.time + part->offset,
                 (interned_key){key, next.size});
        at += sizeof next + next.size;
    }
    return at;
}

/* Says how the key is now. */
static void add_key(request_lists *out, const known_keys *keys, known_key *key, const shard *part)
{
    interned_key name = lapse_interner_key(keys->ids, key->id);
    micros timeout = lapse_keys_timeout(keys, key);
    long long class = (long long)key->class << SCORE_BITS;
    bool resending = part->phase == SHARD_RESENDING, came_up = key->history == SEEN_UP;
    if (key->history == SEEN_EXPECTED) {
        add_item(out, CHANGE_EXPECT, key->told, name);
    } else if (key->history == SEEN_DOWN && (resending || key->last == NO_BEAT_YET)) {
        add_item(out, CHANGE_DOWN, class + (key->told ? in_milliseconds(key->told) : 0), name);
    } else {
        bool is_new = key->sent == NO_BEAT_YET || key->history == SEEN_DOWN;
        /* An `up` may have been lost, with all who knew, while this watcher waited to join. */
        bool is_sure = resending || key->last < part->first_answer;
        list_kind kind = is_sure ? CHANGE_UP : is_new ? CHANGE_NEW : CHANGE_RENEWAL;
        micros beat = later(key->last + part->offset, came_up ? key->told : 0);
        add_item(out, kind, class + in_milliseconds(beat), name);
        /* Keys that arrive together get their first renewals spread, or those come in waves. */
        micros early = is_new || resending ? timeout / 4 / 64 * (key->id % 64) : 0;
        key->sent = key->last == NO_BEAT_YET ? NO_BEAT_YET : key->last - early;
    }
    if (resending && came_up && key->losses != keys->outboxes[key->shard].losses)
        add_item(out, CHANGE_CAME_UP, key->told, name);
    if (key->kept && keys->settings->forget_after)
        add_item(out, CHANGE_KEEP, 0, name);
}

/* Moves the shard's phase on, and adds the changes. Returns whether the watcher has said all. */
static bool add_changes(request_lists *out, lapse_store *store, unsigned index)
{
    shard *part = &store->shards[index];
    outbox *box = &store->keys.outboxes[index];
    if (part->phase == SHARD_CATCHING_UP && !store->inboxes[index].has_more) {
        part->phase = SHARD_RESENDING;
        box->count = box->cursor = 0;
    }
    if (part->phase < SHARD_RESENDING)
        return false;
    if (part->phase == SHARD_RESENDING)
        lapse_outbox_walk(box, index);
    else
        lapse_outbox_fill(box,
                          (outbox_pass){store->leaving ? NO_TIME / 4 : store->now, store->vouched});
    part->orders_sent = add_orders(out, store, part, &box->orders);
    for (size_t i = 0; i < box->count; i++) {
        known_key *key = key_by_id(&store->keys, box->batch[i]);
        if (is_in_shard(key, index)) /* or else it was retired meanwhile */
            add_key(out, &store->keys, key, part);
    }
    if (part->phase == SHARD_RESENDING)
        return false;
    /* The last request reads no events, and follows the poll that confirms those before it. */
    bool said_all = store->leaving && !box->behind && box->count == 0 && box->orders.size == 0;
    part->phase = said_all && store->inboxes[index].events.size == 0 ? SHARD_LEAVING : SHARD_STEADY;
    return said_all;
}

static request_numbers numbers_for(const lapse_store *store, unsigned index)
{
    const shard *part = &store->shards[index];
    const inbox *events = &store->inboxes[index];
    const outbox *box = &store->keys.outboxes[index];
    /* Beats go with an offset that errs late, and reports with one that errs early. */
    micros offset = store->least_offset;
    bool reports = part->phase >= SHARD_STEADY;
    bool has_backlog = reports ? box->behind : part->phase > SHARD_TIMING;
    return (request_numbers){
        .age = store->now,
        .waited = store->now - part->sent,
        .earliest = offset ? store->now + offset : 0,
        .through = reports ? box->done.vouched + offset : 0,
        .backlog = has_backlog ? earlier(box->done.end, store->now) + offset : 0,
        .doubt = store->doubt ? store->doubt + part->offset : 0,
        .rank = store->rank,
        .imposes = store->imposes && !store->rank,
        .previous = part->latest.clock,
        .joined = part->latest.joined,
        .written = part->latest.written,
        .roster = part->latest.roster,
        .gone_at = part->latest.gone_at,
        .may_judge = !store->leaving && part->phase > SHARD_TIMING && !part->extra,
        .leaves = part->phase == SHARD_LEAVING,
        .has_room = inbox_has_room(events),
        .read_time = events->read.time,
        .read_serial = events->read.serial,
        .printed_time = events->printed.time,
        .printed_serial = events->printed.serial,
    };
}

static uint64_t as_big_endian_double(long long number)
{
    uint64_t bits;
    memcpy(&bits, &(double){(double)number}, sizeof bits);
    return htobe64(bits);
}

#define KEY_FORMAT(name, suffix) " lapse:%s:{%u}:" suffix
#define KEY_ARGUMENTS(...) store->name, tags[index],
#define PACK_NUMBER(name) as_big_endian_double(numbers.name),
#define TEXT_FORMAT(name) " %s"
#define LIST_FORMAT(kind) " %b"
#define LIST_ARGUMENTS(kind) bytes_front(&out.lists[kind]), out.lists[kind].size,

void lapse_request_send(lapse_store *store, unsigned index, server_link *link)
{
    shard *part = &store->shards[index];
    request_lists out = {};
    part->extra = regular_due(store, index) > store->now;
    bool said_all = add_changes(&out, store, index);
    request_numbers numbers = numbers_for(store, index);
    numbers.change_count = out.change_count;
    numbers.has_room &= !said_all;
    const uint64_t packed[] = {REQUEST_NUMBERS(PACK_NUMBER)};

    bool agrees = store->rank && part->latest.rank == store->rank;
    const char *id = store->id, *label = store->label, *name = store->watcher_name;
    const char *settings = agrees ? "" : bytes_front(&store->settings.text);
    char cursor[NUMBER_SIZE] = "";
    const lapse_store_query *query = part->asked = part->queries;
    if (query && !query->key)
        snprintf(cursor, sizeof cursor, "%" PRIu64, query->cursor);
    else if (query && query->size <= LAPSE_MAX_KEY_SIZE)
        add_item(&out, QUESTION, 0, (interned_key){query->key, query->size});

    if (out.incomplete)
        lapse_link_fail(link, lapse_strerror(LAPSE_ENOMEM));
    else
        lapse_link_send(link, store->now,
                        "EVALSHA %s 6" SHARD_KEYS(KEY_FORMAT) " %b" REQUEST_TEXTS(TEXT_FORMAT)
                            REQUEST_LISTS(LIST_FORMAT),
                        link->script, SHARD_KEYS(KEY_ARGUMENTS) packed, sizeof packed,
                        REQUEST_TEXTS(C_NAME) REQUEST_LISTS(LIST_ARGUMENTS) nullptr);
    for (byte_queue *list = out.lists; list < out.lists + LIST_KINDS; list++)
        lapse_bytes_take(list, list->size);

    part->sent = store->now;
    part->doubt = store->doubt;
    part->printed = store->inboxes[index].printed;
    part->edition = store->settings.edition;
    part->latest.wake = 0; /* if no answer comes, it asks again at once */
}
