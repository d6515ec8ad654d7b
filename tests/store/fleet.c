/* SPDX-License-Identifier: MIT */
#include "fleet.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

constexpr size_t MAX_MEMBERS = 200;
constexpr size_t MAX_SIGHTINGS = 100000;
constexpr size_t ROOM = 100;

constexpr size_t LOG_SIZE = MAX_SIGHTINGS * sizeof(sighting);
constexpr uint64_t TEST_LIMIT = 120000 * MS;

redis_server server;

static member members[MAX_MEMBERS];
static size_t member_count;
static uint64_t started;

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000 * MS + (uint64_t)time.tv_nsec;
}

uint64_t steady_time(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t time_of(const member *watcher)
{
    return steady_time() + watcher->skew;
}

uint64_t wall_time(void)
{
    return read_clock(CLOCK_REALTIME);
}

int fleet_setup(void **state)
{
    server = redis_server_start(*state);
    started = read_clock(CLOCK_MONOTONIC);
    return 0;
}

int fleet_teardown(void **)
{
    while (member_count > 0) {
        kill_member(&members[--member_count]);
        munmap(members[member_count].seen, LOG_SIZE);
    }
    redis_server_stop(&server);
    return 0;
}

member *enlist(lapse_store_options options)
{
    assert_true(member_count < MAX_MEMBERS);
    options.size = sizeof options;
    options.url = options.url ? options.url : server.url;
    options.timeout = options.timeout ? options.timeout : TIMEOUT;
    member *watcher = &members[member_count];
    *watcher = (member){.skew = member_count++ * (UINT64_C(1) << 56)}; /* two years apart */
    /* Not from malloc, which some tests count and fail. */
    watcher->seen =
        mmap(nullptr, LOG_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(watcher->seen != MAP_FAILED);
    watcher->store = lapse_store_new(&options, time_of(watcher), nullptr);
    assert_non_null(watcher->store);
    return watcher;
}

member *join_with(lapse_store_options options)
{
    member *watcher = enlist(options);
    await_notice(watcher, LAPSE_STORE_JOINED);
    return watcher;
}

member *join(void)
{
    return join_with((lapse_store_options){});
}

void kill_member(member *watcher)
{
    lapse_store_free(watcher->store);
    watcher->store = nullptr;
    watcher->paused = true;
}

void beat(member *watcher, const char *key)
{
    assert_int_equal(lapse_store_beat(watcher->store, key, strlen(key), time_of(watcher)), 0);
}

void retire(member *watcher, const char *key)
{
    assert_int_equal(lapse_store_retire(watcher->store, key, strlen(key), time_of(watcher)), 0);
}

void restart_from_snapshot(void)
{
    redis_server_kill(&server);
    redis_server_restart(&server, nullptr);
}

static size_t beat_numbers_at(member *watcher, unsigned first, unsigned last, uint64_t now)
{
    char keys[ROOM][12];
    lapse_beat beats[ROOM];
    size_t failed = 0;
    while (first < last) {
        size_t count = 0;
        for (; count < ROOM && first < last; count++) {
            size_t size = (size_t)snprintf(keys[count], sizeof keys[count], "%u", first++);
            beats[count] = (lapse_beat){keys[count], size, .time = now};
        }
        failed += lapse_store_beat_many(watcher->store, beats, count);
    }
    return failed;
}

size_t beat_numbers(member *watcher, unsigned first, unsigned last)
{
    return beat_numbers_at(watcher, first, last, time_of(watcher));
}

static void record(member *watcher, const lapse_store_event *event)
{
    if (event->message) {
        watcher->notices[event->kind]++;
        if (event->kind == LAPSE_STORE_JOINED || event->kind == LAPSE_STORE_AWAY)
            watcher->away = event->kind == LAPSE_STORE_AWAY;
        snprintf(watcher->messages[event->kind], sizeof watcher->messages[0], "%s", event->message);
        return;
    }
    assert_true(watcher->count < MAX_SIGHTINGS);
    sighting *seen = &watcher->seen[watcher->count++];
    *seen = (sighting){event->kind, "", event->size, event->when, event->last_beat, wall_time()};
    memcpy(seen->key, event->key,
           event->size < sizeof seen->key ? event->size : sizeof seen->key - 1);
}

void run_round(void)
{
    struct pollfd waits[MAX_MEMBERS];
    int sleep = 5;
    if (read_clock(CLOCK_MONOTONIC) > started + TEST_LIMIT)
        fail_msg("what the test waits for did not happen");
    for (size_t i = 0; i < member_count; i++) {
        member *watcher = &members[i];
        waits[i] =
            (struct pollfd){watcher->paused ? -1 : lapse_store_fd(watcher->store), POLLIN, 0};
        if (watcher->paused)
            continue;
        lapse_store_event events[ROOM];
        size_t count;
        uint64_t now = time_of(watcher);
        watcher->ran = wall_time();
        beat_numbers_at(watcher, watcher->first, watcher->last, now);
        if (!lapse_store_poll(watcher->store, now, events, ROOM, &count))
            sleep = 0;
        for (size_t j = 0; j < count; j++)
            record(watcher, &events[j]);
    }
    poll(waits, member_count, sleep);
}

void run_for(uint64_t nanoseconds)
{
    uint64_t end = read_clock(CLOCK_MONOTONIC) + nanoseconds;
    RUN_UNTIL(read_clock(CLOCK_MONOTONIC) >= end);
}

static sighting next_sighting(member *watcher)
{
    RUN_UNTIL(watcher->count > watcher->checked);
    sighting seen = watcher->seen[watcher->checked++];
    assert_true(seen.when <= seen.polled);
    return seen;
}

sighting expect_next(member *watcher, lapse_store_event_kind kind, const char *key)
{
    sighting seen = next_sighting(watcher);
    assert_string_equal(seen.key, key);
    assert_int_equal(seen.kind, kind);
    return seen;
}

const char *await_notice(member *watcher, lapse_store_event_kind kind)
{
    RUN_UNTIL(watcher->notices[kind] > 0);
    watcher->notices[kind] = 0;
    return watcher->messages[kind];
}

void expect_refused(member *watcher, const char *part)
{
    const char *message = await_notice(watcher, LAPSE_STORE_REFUSED);
    if (!strstr(message, part) || strstr(message, "secret"))
        fail_msg("wanted \"%s\", and no password, in: %s", part, message);
    kill_member(watcher);
}

void expect_no_other_verdict(member *watcher)
{
    static unsigned serial;
    char key[32];
    run_for(TIMEOUT); /* whatever is wrongly due is then due in every shard before this key is */
    snprintf(key, sizeof key, "marker %u", serial++);
    beat(watcher, key);
    expect_next(watcher, LAPSE_STORE_DOWN, key);
}

void expect_numbers(member *watcher, lapse_store_event_kind kind, unsigned first, unsigned last)
{
    RUN_UNTIL(watcher->count >= watcher->checked + last - first);
    bool *met = test_calloc(last, sizeof *met);
    for (unsigned i = first; i < last; i++) {
        sighting seen = next_sighting(watcher);
        char *end;
        unsigned long number = strtoul(seen.key, &end, 10);
        assert_string_equal(end, "");
        assert_in_range(number, first, last - 1);
        assert_int_equal(seen.kind, kind);
        assert_false(met[number]);
        met[number] = true;
    }
    test_free(met);
}

void expect_same_history(member *one, member *other)
{
    size_t count = one->count;
    RUN_UNTIL(other->count >= count);
    for (size_t i = 0; i < count; i++) {
        assert_string_equal(other->seen[i].key, one->seen[i].key);
        assert_int_equal(other->seen[i].kind, one->seen[i].kind);
        assert_int_equal(other->seen[i].when, one->seen[i].when);
        assert_int_equal(other->seen[i].last_beat, one->seen[i].last_beat);
    }
}

long long integer_of(redisReply *reply)
{
    if (reply->type == REDIS_REPLY_ERROR)
        fail_msg("%s", reply->str);
    long long integer = reply->integer;
    freeReplyObject(reply);
    return integer;
}

bool says(const redis_server *node, const char *command, const char *part)
{
    redisReply *reply = redis_server_call(node, command);
    bool found = strstr(reply->str, part) != nullptr;
    freeReplyObject(reply);
    return found;
}

long long sum_over_shards(const redis_server *target, const char *command, const char *part)
{
    long long sum = 0;
    redisContext *connection = redis_server_connect(target);
    redisReply *keys = redisCommand(connection, "KEYS lapse:default:*:%s", part);
    for (size_t i = 0; i < keys->elements; i++)
        sum += integer_of(redisCommand(connection, "%s %s", command, keys->element[i]->str));
    freeReplyObject(keys);
    redisFree(connection);
    return sum;
}

long long stored_keys(const redis_server *target)
{
    return sum_over_shards(target, "ZCARD", "due") + sum_over_shards(target, "ZCARD", "down") -
           2 * sum_over_shards(target, "EXISTS", "due");
}
