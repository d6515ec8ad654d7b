/* SPDX-License-Identifier: MIT */
/* Questions wait in line at their shard, and one goes with each request. */
#include "watcher.h"

void lapse_store_ask(lapse_store *store, lapse_store_query *query)
{
    if (query->key) {
        query->shard = shard_of(query->key, query->size);
        /* A beat that this watcher has goes ahead of the question. */
        known_key *key = lapse_keys_find(&store->keys, query->key, query->size);
        if (key && key->unsent)
            lapse_keys_send(&store->keys, key, store->now);
    }
    shard *part = &store->shards[query->shard % SHARDS];
    query->next = nullptr;
    *(part->queries ? &part->last_query->next : &part->queries) = query;
    part->last_query = query;
    store->next = store->now;
}

void lapse_store_cancel(lapse_store *store, lapse_store_query *query)
{
    shard *part = &store->shards[query->shard % SHARDS];
    if (part->asked == query)
        part->asked = nullptr;
    for (lapse_store_query **link = &part->queries; *link;) {
        if (*link == query) {
            *link = query->next;
        } else {
            part->last_query = *link;
            link = &(*link)->next;
        }
    }
}

void lapse_queries_finish(shard *part, bool failed, uint64_t cursor)
{
    lapse_store_query *query = part->queries;
    part->queries = query->next;
    part->asked = nullptr;
    query->failed = failed;
    if (!failed && !query->key) {
        query->cursor = cursor;
        query->shard += cursor == 0;
    }
    query->more = !query->key && query->shard < SHARDS;
    query->tell(query, nullptr);
}

static void add_to_list(lapse_store_query *query, const lapse_key_info *key)
{
    lapse_store *store = lapse_container_of(query, lapse_store, list);
    if (!key) {
        store->listing = LIST_ANSWERED;
    } else if (lapse_inbox_reserve(&store->listed, key->size)) {
        uint64_t now = 1000 * (uint64_t)store->shards[query->shard].latest.wall;
        lapse_inbox_add(&store->listed,
                        &(lapse_store_event){LAPSE_STORE_STILL_DOWN, key->key, key->size, now,
                                             key->last_beat, nullptr},
                        (stream_place){});
    } else {
        store->missed++;
    }
}

void lapse_store_list(lapse_store *store)
{
    if (store->listing != LIST_NONE || store->leaving)
        return;
    store->list = (lapse_store_query){.tell = add_to_list, .more = true};
    store->listing = LIST_ANSWERED;
    store->next = store->now;
}

bool lapse_queries_list_on(lapse_store *store)
{
    if (store->listing != LIST_ANSWERED || !inbox_is_spent(&store->listed))
        return false;
    if (!store->list.more) {
        store->listing = LIST_NONE;
        return true;
    }
    if (store->router.routes[store->list.shard].health == HEALTH_GOOD && !store->leaving) {
        store->listing = LIST_ASKED;
        lapse_store_ask(store, &store->list);
    }
    return false;
}
