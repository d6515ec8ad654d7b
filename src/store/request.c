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
    if (part->phase == SHARD_LEFT)
        return NO_TIME;
    /* Until it has read the stream to its end, a watcher's beats may have to wait. */
    bool may_send = has_room || !(events->has_more || part->phase == SHARD_CATCHING_UP);
    if (part->phase <= SHARD_TIMING || part->queries || store->leaving ||
        (may_send && (part->phase != SHARD_STEADY || events->has_more || part->latest.wake == 0 ||
                      box->behind || box->orders.size > 0 || box->count > 0)))
        return 0;

    micros due = part->sent + store->interval - store->tick + 1;
    due = earlier(due, part->latest.wake - part->offset);
    lapse_tick timer = box->behind ? LAPSE_NEVER : lapse_next(box->timers);
    if (timer != LAPSE_NEVER)
        due = earlier(due, (micros)timer);
    if (events->printed.serial != part->printed.serial || store->doubt != part->doubt)
        due = 0;
    due = tick_for(store, part, due);
    return has_room && events->wanted ? earlier(due, part->sent + store->tick) : due;
}

typedef struct {
    REQUEST_NUMBERS(C_NUMBER)
} request_numbers;

typedef struct {
    const char *data;
    size_t size;
} span;

#define C_SPAN(name) span name;
typedef struct {
    REQUEST_TEXTS(C_SPAN)
} request_texts;

typedef struct {
    size_t count;
    const char *arguments[MAX_ARGUMENTS];
    size_t sizes[MAX_ARGUMENTS];
    byte_queue changes[CHANGE_KINDS];
    long long change_count;
    bool incomplete; /* for lack of memory */
} command;

static span span_of(const char *string)
{
    return (span){string, strlen(string)};
}

static void add_argument(command *out, span argument)
{
    out->arguments[out->count] = argument.data;
    out->sizes[out->count++] = argument.size;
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
static change_kind describe(known_keys *keys, known_key *key, const shard *part, long long *number)
{
    bool resending = part->phase == SHARD_RESENDING;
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
    micros early = is_new || resending ? timeout / 4 / 64 * (key->id % 64) : 0;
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
        change_kind kind = describe(keys, key, part, &number);
        interned_key name = lapse_interner_key(keys->ids, key->id);
        add_change(out, kind, number, name.data, name.size);
        if (part->phase == SHARD_RESENDING && key->history == SEEN_UP && key->losses != box->losses)
            add_change(out, CHANGE_CAME_UP, key->told, name.data, name.size);
    }
}

/* Moves the shard's phase on, and adds the changes. Returns whether the watcher has said all. */
static bool add_changes(command *out, lapse_store *store, unsigned index)
{
    shard *part = &store->shards[index];
    outbox *box = store->keys.outboxes[index];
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
    add_batch(out, &store->keys, index, part);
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
    const outbox *box = store->keys.outboxes[index];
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
        .has_room = inbox_has_room(events),
        .read_time = events->read.time,
        .read_serial = events->read.serial,
        .printed_time = events->printed.time,
        .printed_serial = events->printed.serial,
    };
}

static request_texts texts_for(const lapse_store *store, const shard *part, char *cursor)
{
    const lapse_store_query *query = part->queries;
    bool agrees = store->rank && part->latest.rank == store->rank;
    bool judges = !store->leaving && part->phase > SHARD_TIMING;
    snprintf(cursor, NUMBER_SIZE, "%" PRIu64, query ? query->cursor : 0);
    return (request_texts){
        .id = span_of(store->id),
        .label = span_of(store->label),
        .name = span_of(store->watcher_name),
        .intent = span_of(part->phase == SHARD_LEAVING ? "leave"
                          : judges                     ? "stay"
                                                       : "wait"),
        .settings = {bytes_front(&store->settings.text), agrees ? 0 : store->settings.text.size},
        .question = span_of(!query       ? ""
                            : query->key ? "key"
                                         : "down"),
        .subject = query && query->key ? (span){query->key, query->size} : span_of(cursor),
    };
}

static uint64_t as_big_endian_double(long long number)
{
    uint64_t bits;
    memcpy(&bits, &(double){(double)number}, sizeof bits);
    return htobe64(bits);
}

#define KEY_SUFFIX(name, suffix) suffix,
#define PACK_NUMBER(name) as_big_endian_double(numbers.name),
#define ADD_TEXT(name) add_argument(out, texts.name);

void lapse_request_send(lapse_store *store, unsigned index, server_link *link)
{
    static const char *const parts[] = {SHARD_KEYS(KEY_SUFFIX)};
    constexpr size_t PARTS = sizeof parts / sizeof *parts;
    char names[PARTS][sizeof "lapse::{65535}:unsorted" + MAX_NAME], cursor[NUMBER_SIZE];
    shard *part = &store->shards[index];
    command *out = &(command){};
    bool said_all = add_changes(out, store, index);
    request_texts texts = texts_for(store, part, cursor);
    request_numbers numbers = numbers_for(store, index);
    numbers.change_count = out->change_count;
    numbers.has_room &= !said_all;
    const uint64_t packed[] = {REQUEST_NUMBERS(PACK_NUMBER)};

    add_argument(out, span_of("EVALSHA"));
    add_argument(out, span_of(link->script));
    add_argument(out, (span){&(char){'0' + PARTS}, 1});
    for (size_t i = 0; i < PARTS; i++) {
        snprintf(names[i], sizeof names[i], "lapse:%s:{%u}:%s", store->name, tags[index], parts[i]);
        add_argument(out, span_of(names[i]));
    }
    add_argument(out, (span){(const char *)packed, sizeof packed});
    REQUEST_TEXTS(ADD_TEXT)
    for (byte_queue *list = out->changes; list < out->changes + CHANGE_KINDS; list++)
        add_argument(out, (span){bytes_front(list), list->size});
    if (out->incomplete)
        lapse_link_fail(link, lapse_strerror(LAPSE_ENOMEM));
    else
        lapse_link_send_list(link, store->now, out->count, out->arguments, out->sizes);
    for (byte_queue *list = out->changes; list < out->changes + CHANGE_KINDS; list++)
        lapse_bytes_take(list, list->size);

    part->sent = store->now;
    part->doubt = store->doubt;
    part->asked = part->queries;
    part->printed = store->inboxes[index].printed;
    part->edition = store->settings.edition;
    part->latest.wake = 0; /* if no answer comes, it asks again at once */
}
