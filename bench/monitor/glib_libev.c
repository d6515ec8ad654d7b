/* SPDX-License-Identifier: MIT */
/*
 * What a C programmer would put together: GLib's hash table, and a libev timer for each key. Key
 * and timer share an allocation, so the table is a set. Both of the ways that libev's manual
 * recommends are here: ev_timer_again on each beat, and a beat that only stores its time.
 */
#include "measure.h"
#include "queue/subjects/virtual_clock.h"
#include "subject.h"

#include <ev.h>
#include <glib.h>
#include <string.h>

/* Half a tick more, so that rounding cannot decide a beat that comes at its deadline. */
constexpr double TIMEOUT_SECONDS = (TIMEOUT + 0.5) / 1000;

typedef struct {
    ev_timer timer;
    ev_tstamp last_beat;
    char key[];
} client;

static GHashTable *clients;
static struct ev_loop *loop;
static ev_tstamp present; /* ev_now is the wall clock, which is not virtual */
static size_t downs;

static void open_table(uint64_t now)
{
    virtual_clock_set(now);
    clients = g_hash_table_new(g_str_hash, g_str_equal);
    loop = ev_loop_new(EVBACKEND_POLL); /* the cheapest, with no descriptors */
}

static void on_timer(struct ev_loop *owner, ev_timer *timer, int)
{
    timer->repeat = ((client *)timer)->last_beat + TIMEOUT_SECONDS - present;
    if (timer->repeat > 0) {
        ev_timer_again(owner, timer);
        return;
    }
    ev_timer_stop(owner, timer);
    downs++;
}

static inline void beat(const char *keys, size_t size, size_t count, bool lazily)
{
    for (; count > 0; count--, keys += size + 1) {
        char *key = g_hash_table_lookup(clients, keys);
        if (!key) {
            client *added = g_malloc(sizeof *added + size + 1);
            ev_init(&added->timer, on_timer);
            g_hash_table_add(clients, key = memcpy(added->key, keys, size + 1));
        }
        client *known = (client *)(void *)(key - offsetof(client, key));
        known->last_beat = present; /* NOLINT(clang-analyzer-security.ArrayBound): see the cast */
        if (!lazily || !ev_is_active(&known->timer)) {
            known->timer.repeat = TIMEOUT_SECONDS;
            ev_timer_again(loop, &known->timer);
        }
    }
}

static void beat_eagerly(const char *keys, size_t size, size_t count)
{
    beat(keys, size, count, false);
}

static void beat_lazily(const char *keys, size_t size, size_t count)
{
    beat(keys, size, count, true);
}

static size_t advance(uint64_t now)
{
    downs = 0;
    present = (double)now / 1000;
    virtual_clock_set(now);
    ev_run(loop, EVRUN_NOWAIT);
    return downs;
}

const subject glib_timer_again = {"GLib + ev_timer_again", open_table, beat_eagerly, advance};
const subject glib_lazy_timer = {"GLib + lazy ev_timer", open_table, beat_lazily, advance};
