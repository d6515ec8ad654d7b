/* SPDX-License-Identifier: MIT */
/* What a watcher makes of a shard's answer. Nothing in it is trusted to have the right shape. */
#include "watcher.h"

#include <stdio.h>
#include <stdlib.h>

#define PART_MEMBER(name, kind) const redisReply *name;
#define PART_KIND(name, kind) kind
#define NUMBER_KIND(name) "i"
#define TAKE_PART(name, kind) taken->name = *next++;
#define TAKE_NUMBER(name) taken->numbers.name = (*next++)->integer;
#define ENTRY_PLACE(name) ENTRY_NAME_##name, ENTRY_##name,

typedef struct {
    answer_numbers numbers;
    ANSWER_PARTS(PART_MEMBER)
} answer;

enum : uint8_t { ENTRY_FIELDS(ENTRY_PLACE) }; /* layout 1 had no `beat` */

constexpr long long LARGEST_NUMBER = 1LL << 53;

static bool is_of_kind(const redisReply *value, char kind)
{
    return kind == 'a'   ? value->type == REDIS_REPLY_ARRAY
           : kind == 's' ? value->type == REDIS_REPLY_STRING
           : kind == 'k' ? value->type == REDIS_REPLY_STRING && value->len <= LAPSE_MAX_KEY_SIZE
                         : value->type == REDIS_REPLY_INTEGER &&
                               llabs(value->integer / 2) < LARGEST_NUMBER / 2;
}

/* Whether it is a list of arrays, strings, keys and integers, that repeats `shape` or is empty. */
static bool has_shape(const redisReply *list, const char *shape)
{
    size_t length = strlen(shape);
    bool fits = list->type == REDIS_REPLY_ARRAY && list->elements % length == 0;
    for (size_t i = 0; fits && i < list->elements; i++)
        fits = is_of_kind(list->element[i], shape[i % length]);
    return fits;
}

static bool read_answer(const redisReply *reply, answer *taken)
{
    if (!has_shape(reply, ANSWER_NUMBERS(NUMBER_KIND) ANSWER_PARTS(PART_KIND)) || !reply->elements)
        return false;
    redisReply *const *next = reply->element;
    ANSWER_NUMBERS(TAKE_NUMBER)
    ANSWER_PARTS(TAKE_PART)
    bool fits = has_shape(taken->unsorted, "ks") && has_shape(taken->reports, "a");
    for (size_t i = 0; fits && i < taken->reports->elements; i++)
        fits = taken->reports->element[i]->elements > 0 &&
               has_shape(taken->reports->element[i], REPORT_PARTS(PART_KIND));
    for (size_t i = 0; fits && i < taken->page->elements; i++) {
        const redisReply *entry = taken->page->element[i];
        fits = has_shape(entry, "sa") && entry->elements > 0 &&
               has_shape(entry->element[1], "sk") && entry->element[1]->elements > ENTRY_last;
    }
    return fits;
}

static micros number_in(const char *text, char **end)
{
    return later(0, earlier(strtoll(text, end, 10), LARGEST_NUMBER));
}

static uint64_t in_nanoseconds(micros time)
{
    return time > 0 ? (uint64_t)time * 1000 : LAPSE_NEVER;
}

/* False: no memory, so the entry has to be read again. */
static bool take_entry(lapse_store *store, unsigned index, const redisReply *entry)
{
    inbox *box = &store->inboxes[index];
    redisReply *const *field = entry->element[1]->element;
    if (!lapse_inbox_reserve(box, field[ENTRY_key]->len))
        return false;
    char *rest;
    stream_place place = {number_in(entry->element[0]->str, &rest), 0};
    place.serial = number_in(rest + (*rest == '-'), nullptr);
    store->missed += (uint64_t)later(place.serial - box->read.serial - 1, 0);
    box->read = place;

    const char *word = field[ENTRY_event]->str;
    lapse_store_event event = {.kind = strcmp(word, "up") == 0     ? LAPSE_STORE_UP
                                       : strcmp(word, "down") == 0 ? LAPSE_STORE_DOWN
                                                                   : LAPSE_STORE_GONE,
                               .key = field[ENTRY_key]->str,
                               .size = field[ENTRY_key]->len,
                               .when = in_nanoseconds(number_in(field[ENTRY_time]->str, nullptr)),
                               .last_beat =
                                   in_nanoseconds(number_in(field[ENTRY_last]->str, nullptr))};
    micros beat = number_in(
        field[entry->element[1]->elements > ENTRY_beat ? ENTRY_beat : ENTRY_last]->str, nullptr);
    micros offset = store->shards[index].offset;
    if (event.kind == LAPSE_STORE_GONE
            ? lapse_retirements_note(&store->keys, &event, strcmp(word, "gone") == 0, beat, offset,
                                     store->now)
            : lapse_keys_note(&store->keys, &event, beat, offset, store->now))
        lapse_inbox_add(box, &event, place);
    return true;
}

static void take_page(lapse_store *store, unsigned index, const redisReply *page)
{
    shard *part = &store->shards[index];
    inbox *box = &store->inboxes[index];
    box->read = (stream_place){part->latest.read_time, part->latest.read_serial};
    if (part->phase == SHARD_JOINING)
        box->handed = box->printed = part->printed = box->read;
    size_t taken = 0;
    while (taken < page->elements && take_entry(store, index, page->element[taken]))
        taken++;
    box->has_more = taken < page->elements || part->latest.has_more;
    if (!box->has_more)
        box->read.serial = part->latest.serial;
    box->through = part->phase == SHARD_LEAVING ? NO_TIME
                   : box->has_more              ? box->read.time
                                                : part->latest.clock;
    box->wanted = false;
}

static void take_report(lapse_store_query *query, redisReply *const *next)
{
    struct {
        REPORT_PARTS(PART_MEMBER)
    } report, *taken = &report;
    REPORT_PARTS(TAKE_PART)
    char status = taken->status->str[0];
    query->tell(query, &(lapse_key_info){.status = status == 'd'   ? LAPSE_KEY_DOWN
                                                   : status == 'a' ? LAPSE_KEY_ALIVE
                                                                   : LAPSE_KEY_EXPECTED,
                                         .key = taken->key->str,
                                         .size = taken->key->len,
                                         .last_beat = in_nanoseconds(taken->last->integer),
                                         .deadline = in_nanoseconds(taken->deadline->integer)});
}

/*
 * The shard read its clock between our sending and now. The offset moves only as far as that forces
 * it to, so one slow answer does not disturb it. It starts high, which makes beats seem late.
 */
static void follow_clock(lapse_store *store, shard *part, const answer_numbers *news)
{
    micros most = news->clock - part->sent, least = news->clock - store->now;
    if (part->phase == SHARD_JOINING) {
        part->offset = most;
        part->first_answer = store->now;
    } else {
        part->offset = later(earlier(part->offset, most), least);
        part->deaf += later(news->deaf - part->latest.deaf, 0);
    }
    store->unproven = later(store->unproven, news->clock);
}

/* The shard is `intact` if it has all that this watcher told it. */
static shard_phase next_phase(const shard *part, const outbox *box, bool intact)
{
    if (part->phase == SHARD_JOINING)
        return SHARD_TIMING;
    if (!intact)
        return SHARD_CATCHING_UP;
    if (part->phase == SHARD_RESENDING && box->count == 0 && !key_by_id(box->keys, box->cursor))
        return SHARD_STEADY;
    return part->phase == SHARD_TIMING    ? SHARD_STEADY
           : part->phase == SHARD_LEAVING ? SHARD_LEFT
                                          : part->phase;
}

static void take_answer(lapse_store *store, unsigned index, const answer *taken)
{
    shard *part = &store->shards[index];
    outbox *box = &store->keys.outboxes[index];
    const answer_numbers *news = &taken->numbers;
    bool intact = news->joined == part->latest.joined && !news->lost;
    /* An answer to settings that this watcher has since given up says nothing for its new ones. */
    if (part->edition == store->settings.edition && (!store->rank || news->rank > store->rank))
        store->rank = news->rank;
    follow_clock(store, part, news);
    part->latest = *news;
    snprintf(part->cause, sizeof part->cause, "%s", taken->cause->str);
    make_printable(part->cause);
    if (part->phase >= SHARD_RESENDING && news->applied) {
        lapse_bytes_take(&box->orders, part->orders_sent);
        lapse_outbox_settle(box, store->now, part->phase == SHARD_RESENDING, intact);
    }
    if (news->lost) {
        lapse_retirements_repeat(&store->keys, index);
        store->lost_data = true;
        box->losses++;
    }
    take_page(store, index, taken->page);
    box->behind |= part->phase == SHARD_RESENDING; /* with all that came due meanwhile */
    part->phase = next_phase(part, box, intact);

    const redisReply *unsorted = taken->unsorted;
    for (size_t i = box->orders.size || store->leaving ? unsorted->elements : 0;
         i < unsorted->elements; i += 2)
        lapse_outbox_order(box, (order){CHANGE_CLASS, 0, unsorted->element[i]->len},
                           unsorted->element[i]->str);
    for (size_t i = 0; part->asked && i < taken->reports->elements; i++)
        take_report(part->asked, taken->reports->element[i]->element);
    if (part->asked)
        lapse_queries_finish(part, false, strtoull(taken->cursor->str, nullptr, 10));
}

/* Somebody has changed the timeouts since this watcher started. */
static bool adopt_settings(lapse_store *store, long long rank, const redisReply *text)
{
    if (rank <= store->rank)
        return true;
    if (lapse_settings_read(&store->settings, text->str, text->len))
        return false;
    store->rank = rank;
    store->changed_settings = true;
    lapse_store_fit_pace(store);
    return true;
}

bool lapse_answer_take(lapse_store *store, unsigned index, const redisReply *reply)
{
    if (has_shape(reply, "is")) { /* empty, or the shard's settings */
        store->shards[index].latest.rank = 0;
        return reply->elements == 0 ||
               adopt_settings(store, reply->element[0]->integer, reply->element[1]);
    }
    answer taken;
    if (!read_answer(reply, &taken))
        return false;
    take_answer(store, index, &taken);
    return true;
}
