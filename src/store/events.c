/* SPDX-License-Identifier: MIT */
/* What a poll tells its caller: notices first, then transitions, in the order of all watchers. */
#include "watcher.h"

#include <inttypes.h>
#include <stdio.h>

/* How long to wait for a shard that may hold an earlier transition. */
constexpr micros MERGE_PATIENCE = MILLISECONDS(250);
/* Shards tell of one trouble at different times. */
constexpr micros NOTICE_GAP = MILLISECONDS(1000);

typedef struct {
    lapse_store_event *events;
    size_t count, capacity;
} event_list;

static bool add_notice(event_list *list, lapse_store_event_kind kind, const char *message)
{
    if (list->count == list->capacity)
        return false;
    list->events[list->count++] =
        (lapse_store_event){.kind = kind, .last_beat = LAPSE_NEVER, .message = message};
    return true;
}

/* The one that was told last, as long as any shard still has it. */
static const char *cause_of_waiting(const lapse_store *store)
{
    const char *cause = "";
    for (const shard *part = store->shards; part < store->shards + SHARDS; part++)
        if (part->cause[0] && (!cause[0] || strcmp(part->cause, store->told_cause) == 0))
            cause = part->cause;
    return cause;
}

void lapse_store_count_time(lapse_store *store, micros elapsed)
{
    micros worst = store->told >= HEALTH_AWAY ? LAPSE_TIME_DEAF : LAPSE_TIME_CLEAR;
    for (const shard *part = store->shards; part < store->shards + SHARDS; part++)
        worst = later(worst, part->latest.hearing);
    store->counters.deaf += worst == LAPSE_TIME_DEAF ? 1000 * (uint64_t)elapsed : 0;
    store->counters.doubtful += worst == LAPSE_TIME_DOUBTFUL ? 1000 * (uint64_t)elapsed : 0;
}

lapse_monitor_counters lapse_store_count(const lapse_store *store, uint64_t *lag)
{
    lapse_monitor_counters counters = store->counters;
    micros longest = 0, deaf = (micros)(counters.deaf / 1000);
    for (const shard *part = store->shards; part < store->shards + SHARDS; part++) {
        counters.expected += (size_t)later(part->latest.expected, 0);
        counters.alive += (size_t)later(part->latest.alive, 0);
        counters.down += (size_t)later(part->latest.down, 0);
        longest = later(longest, part->latest.lag);
        deaf = later(deaf, part->deaf); /* it also knows of time that this watcher slept through */
    }
    counters.deaf = 1000 * (uint64_t)deaf;
    if (lag)
        *lag = 1000 * (uint64_t)longest;
    return counters;
}

static shard_phase least_phase(const lapse_store *store)
{
    shard_phase least = SHARD_LEFT;
    for (const shard *part = store->shards; part < store->shards + SHARDS; part++)
        least = part->phase < least ? part->phase : least;
    return least;
}

static void tell_health(lapse_store *store, event_list *list)
{
    static const lapse_store_event_kind kinds[] = {[HEALTH_GOOD] = LAPSE_STORE_JOINED,
                                                   [HEALTH_AWAY] = LAPSE_STORE_AWAY,
                                                   [HEALTH_REFUSED] = LAPSE_STORE_REFUSED};
    const char *problem;
    health now = lapse_router_health(&store->router, &problem);
    now = now == HEALTH_GOOD && least_phase(store) == SHARD_JOINING ? HEALTH_UNKNOWN : now;
    if (now != store->told && now != HEALTH_UNKNOWN &&
        add_notice(list, kinds[now], now == HEALTH_GOOD ? "joined the store" : problem))
        store->told = now;
}

/* A new cause is told within a second, and the end of the wait once that has lasted one. */
static void tell_waiting(lapse_store *store, event_list *list)
{
    const char *cause = cause_of_waiting(store);
    if (cause[0])
        store->clear_at = store->now + NOTICE_GAP;
    if (strcmp(cause, store->told_cause) == 0 || store->told != HEALTH_GOOD || store->leaving ||
        store->now < (cause[0] ? store->cause_quiet_until : store->clear_at))
        return;
    snprintf(store->messages[0], sizeof store->messages[0],
             cause[0] ? "verdicts wait: %s" : "verdicts no longer wait", cause);
    if (add_notice(list, LAPSE_STORE_BEHIND, store->messages[0])) {
        snprintf(store->told_cause, sizeof store->told_cause, "%s", cause);
        store->cause_quiet_until = cause[0] ? store->now + NOTICE_GAP : 0;
    }
}

static void tell_troubles(lapse_store *store, event_list *list)
{
    if (store->lost_data && store->now >= store->reset_quiet_until &&
        add_notice(list, LAPSE_STORE_RESET,
                   "the store has lost data, which the watchers now put back"))
        store->reset_quiet_until = store->now + NOTICE_GAP;
    store->lost_data &= store->now >= store->reset_quiet_until;
    if (store->changed_settings)
        store->changed_settings =
            !add_notice(list, LAPSE_STORE_BEHIND,
                        "the monitor's timeouts were changed, and this watcher follows");
    if (store->missed) {
        snprintf(store->messages[1], sizeof store->messages[1],
                 "transitions missed: %" PRIu64
                 "; they left the store before this watcher read them",
                 store->missed);
        store->missed =
            add_notice(list, LAPSE_STORE_MISSED, store->messages[1]) ? 0 : store->missed;
    }
}

static void tell_transitions(lapse_store *store, event_list *list)
{
    bool certain;
    for (inbox *box; list->count < list->capacity &&
                     (box = lapse_inbox_earliest(store->inboxes, SHARDS, &certain));) {
        store->waiting_since = certain ? NO_TIME : earlier(store->waiting_since, store->now);
        if (!certain && store->now < store->waiting_since + MERGE_PATIENCE) {
            store->next = earlier(store->next, store->waiting_since + MERGE_PATIENCE);
            return;
        }
        lapse_store_event event = list->events[list->count++] = lapse_inbox_take(box);
        store->counters.downs += event.kind == LAPSE_STORE_DOWN;
        store->counters.ups += event.kind == LAPSE_STORE_UP;
    }
}

size_t lapse_store_collect(lapse_store *store, lapse_store_event *events, size_t capacity)
{
    event_list list = {events, 0, capacity};
    tell_health(store, &list);
    tell_troubles(store, &list);
    tell_waiting(store, &list);
    tell_transitions(store, &list);
    while (list.count < capacity && !inbox_is_spent(&store->listed))
        events[list.count++] = lapse_inbox_take(&store->listed);
    if (list.count < capacity && lapse_queries_list_on(store))
        add_notice(&list, LAPSE_STORE_LISTED, "that is every key that is down");
    if (!store->told_left && least_phase(store) == SHARD_LEFT)
        store->told_left = add_notice(&list, LAPSE_STORE_LEFT, "left the store");
    if (list.count == capacity)
        store->next = store->now;
    return list.count;
}
