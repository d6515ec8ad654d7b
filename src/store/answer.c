/* SPDX-License-Identifier: MIT */
/* What a watcher makes of a shard's answer. Nothing in it is trusted to have the right shape. */
#include "retirements.h"
#include "watcher.h"

#include <stdio.h>
#include <stdlib.h>

enum : uint8_t {
    ANSWER_CLOCK,
    ANSWER_WALL,
    ANSWER_RANK,
    ANSWER_JOINED,
    ANSWER_WRITTEN,
    ANSWER_LOST,
    ANSWER_APPLIED,
    ANSWER_WAKE,
    ANSWER_LAG,
    ANSWER_BACKLOG,
    ANSWER_DEAF,
    ANSWER_ROSTER,
    ANSWER_GONE_AT,
    ANSWER_EXPECTED,
    ANSWER_ALIVE,
    ANSWER_DOWN,
    ANSWER_READ_TIME,
    ANSWER_READ_SERIAL,
    ANSWER_SERIAL,
    ANSWER_CAUSE,
    ANSWER_CURSOR,
    ANSWER_PAGE,
    ANSWER_UNSORTED,
    ANSWER_KEYS
};

/* Of an entry's fields and values. Layout 1 had no `beat`. */
constexpr size_t ENTRY_EVENT = 1;
constexpr size_t ENTRY_KEY = 3;
constexpr size_t ENTRY_TIME = 5;
constexpr size_t ENTRY_LAST = 7;
constexpr size_t ENTRY_BEAT = 9;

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

static bool is_answer(const redisReply *reply)
{
    if (!has_shape(reply, "iiiiiiiiiiiiiiiiiiissaaa") || reply->elements == 0)
        return false;
    const redisReply *page = reply->element[ANSWER_PAGE];
    bool fits = has_shape(reply->element[ANSWER_UNSORTED], "ks") &&
                has_shape(reply->element[ANSWER_KEYS], "ksii");
    for (size_t i = 0; fits && i < page->elements; i++) {
        const redisReply *entry = page->element[i];
        fits = has_shape(entry, "sa") && entry->elements > 0 &&
               has_shape(entry->element[1], "sk") && entry->element[1]->elements > ENTRY_LAST;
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
    if (!lapse_inbox_reserve(box, field[ENTRY_KEY]->len))
        return false;
    char *rest;
    stream_place place = {number_in(entry->element[0]->str, &rest), 0};
    place.serial = number_in(rest + (*rest == '-'), nullptr);
    store->missed += (uint64_t)later(place.serial - box->read.serial - 1, 0);
    box->read = place;

    const char *word = field[ENTRY_EVENT]->str;
    lapse_store_event event = {.kind = strcmp(word, "up") == 0     ? LAPSE_STORE_UP
                                       : strcmp(word, "down") == 0 ? LAPSE_STORE_DOWN
                                                                   : LAPSE_STORE_GONE,
                               .key = field[ENTRY_KEY]->str,
                               .size = field[ENTRY_KEY]->len,
                               .when = in_nanoseconds(number_in(field[ENTRY_TIME]->str, nullptr)),
                               .last_beat =
                                   in_nanoseconds(number_in(field[ENTRY_LAST]->str, nullptr))};
    micros beat = number_in(
        field[entry->element[1]->elements > ENTRY_BEAT ? ENTRY_BEAT : ENTRY_LAST]->str, nullptr);
    micros offset = store->shards[index].offset;
    if (event.kind == LAPSE_STORE_GONE
            ? lapse_retirements_note(&store->keys, &event, strcmp(word, "gone") == 0, beat, offset,
                                     store->now)
            : lapse_keys_note(&store->keys, &event, beat, offset, store->now))
        lapse_inbox_add(box, &event, place);
    return true;
}

static void take_page(lapse_store *store, unsigned index, redisReply *const *answer)
{
    shard *part = &store->shards[index];
    inbox *box = &store->inboxes[index];
    const redisReply *page = answer[ANSWER_PAGE];
    box->read =
        (stream_place){answer[ANSWER_READ_TIME]->integer, answer[ANSWER_READ_SERIAL]->integer};
    if (part->answers == 0)
        box->handed = box->printed = part->printed = box->read;
    size_t taken = 0;
    while (taken < page->elements && take_entry(store, index, page->element[taken]))
        taken++;
    part->has_more = taken < page->elements || taken == PAGE_EVENTS ||
                     (!part->had_room && box->read.serial != answer[ANSWER_SERIAL]->integer);
    if (!part->has_more)
        box->read.serial = answer[ANSWER_SERIAL]->integer;
    box->through = part->is_last ? NO_TIME : part->has_more ? box->read.time : part->clock;
    box->wanted = false;
}

static void answer_query(shard *part, redisReply *const *answer)
{
    const redisReply *keys = answer[ANSWER_KEYS];
    for (size_t i = 0; i < keys->elements; i += 4) {
        redisReply *const *value = keys->element + i;
        char status = value[1]->str[0];
        part->asked->tell(part->asked,
                          &(lapse_key_info){.status = status == 'd'   ? LAPSE_KEY_DOWN
                                                      : status == 'a' ? LAPSE_KEY_ALIVE
                                                                      : LAPSE_KEY_EXPECTED,
                                            .key = value[0]->str,
                                            .size = value[0]->len,
                                            .last_beat = in_nanoseconds(value[2]->integer),
                                            .deadline = in_nanoseconds(value[3]->integer)});
    }
    lapse_queries_finish(part, false, strtoull(answer[ANSWER_CURSOR]->str, nullptr, 10));
}

/*
 * The shard read its clock between our sending and now. The offset moves only as far as that forces
 * it to, so one slow answer does not disturb it. It starts high, which makes beats seem late.
 */
static void follow_clock(lapse_store *store, shard *part, micros clock)
{
    micros most = clock - part->sent, least = clock - store->now;
    part->offset = part->answers ? later(earlier(part->offset, most), least) : most;
    part->clock = clock;
    store->unproven = later(store->unproven, clock);
}

static void take_figures(shard *part, redisReply *const *answer)
{
    part->wall = answer[ANSWER_WALL]->integer;
    part->wake = answer[ANSWER_WAKE]->integer;
    part->busy = part->wake == 0;
    part->roster = answer[ANSWER_ROSTER]->integer;
    part->gone_at = answer[ANSWER_GONE_AT]->integer;
    part->lag = answer[ANSWER_LAG]->integer;
    part->expected = (size_t)later(answer[ANSWER_EXPECTED]->integer, 0);
    part->alive = (size_t)later(answer[ANSWER_ALIVE]->integer, 0);
    part->down = (size_t)later(answer[ANSWER_DOWN]->integer, 0);
    part->deaf += part->answers ? later(answer[ANSWER_DEAF]->integer - part->deaf_total, 0) : 0;
    part->deaf_total = answer[ANSWER_DEAF]->integer;
    part->backlogged = answer[ANSWER_BACKLOG]->integer != 0;
    snprintf(part->cause, sizeof part->cause, "%s", answer[ANSWER_CAUSE]->str);
    make_printable(part->cause);
}

static void take_whole_answer(lapse_store *store, unsigned index, redisReply *const *answer)
{
    shard *part = &store->shards[index];
    outbox *box = store->keys.outboxes[index];
    long long rank = answer[ANSWER_RANK]->integer;
    /* An answer to settings that this watcher has since given up says nothing for its new ones. */
    if (part->edition == store->settings.edition && (!store->rank || rank > store->rank))
        store->rank = rank;
    part->wants_settings = rank != store->rank;
    follow_clock(store, part, answer[ANSWER_CLOCK]->integer);
    take_figures(part, answer);
    if (part->has_changes && answer[ANSWER_APPLIED]->integer) {
        lapse_bytes_take(&box->orders, part->orders_sent);
        lapse_outbox_settle(box, store->now, part->joined == answer[ANSWER_JOINED]->integer);
    }
    if (answer[ANSWER_LOST]->integer)
        lapse_retirements_repeat(&store->keys, index);
    take_page(store, index, answer);

    store->lost_data |= answer[ANSWER_LOST]->integer != 0;
    part->must_resend |= part->answers && part->joined != answer[ANSWER_JOINED]->integer;
    part->joined = answer[ANSWER_JOINED]->integer;
    part->written = answer[ANSWER_WRITTEN]->integer;
    part->left = part->is_last && !part->must_resend;
    part->unanswered = false;
    part->first_answer = part->answers ? part->first_answer : store->now;
    part->answers += part->answers < 2;

    const redisReply *unsorted = answer[ANSWER_UNSORTED];
    for (size_t i = box->orders.size || store->leaving ? unsorted->elements : 0;
         i < unsorted->elements; i += 2)
        lapse_outbox_order(box, (order){CHANGE_CLASS, 0, unsorted->element[i]->len},
                           unsorted->element[i]->str);
    if (part->asked)
        answer_query(part, answer);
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
        store->shards[index].wants_settings = true;
        return reply->elements == 0 ||
               adopt_settings(store, reply->element[0]->integer, reply->element[1]);
    }
    if (!is_answer(reply))
        return false;
    take_whole_answer(store, index, reply->element);
    return true;
}
