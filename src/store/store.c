/* SPDX-License-Identifier: MIT */
/* A watcher's life: its making, its rounds of work, and its end. */
#include "../options.h"
#include "watcher.h"

#include <errno.h>
#include <inttypes.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <unistd.h>

void lapse_store_fit_pace(lapse_store *store)
{
    micros shortest = store->settings.shortest;
    /* Also the longest that another watcher's `up` waits to be read. */
    store->router.interval = earlier(shortest / 16, MILLISECONDS(250));
    store->tick = earlier(store->router.interval, MILLISECONDS(36));
    store->router.settings.patience =
        later(earlier(shortest / 4, MILLISECONDS(5000)), MILLISECONDS(250));
}

static bool copy_name(char *to, const char *name, size_t limit)
{
    return !name || (name[0] && !name[strspn(name, NAME_BYTES)] && copy_text(to, name, limit));
}

static const char *configure_links(link_settings *links, const lapse_store_options *options)
{
    const char *problem = lapse_url_parse(options->url, options->password, &links->url);
    if (problem)
        return problem;
    if (!copy_text(links->sentinel_user, options->sentinel_user, MAX_CREDENTIAL) ||
        !copy_text(links->sentinel_password, options->sentinel_password, MAX_CREDENTIAL))
        return "the sentinels' user or password is longer than 8192 bytes";
    if (links->sentinel_user[0] && !links->sentinel_password[0])
        return "the sentinels' user needs a password";
    if (!copy_name(links->tls_name, options->tls_name, MAX_HOST))
        return "the TLS name must be a host name";
    if (links->url.tls)
        return lapse_tls_prepare(&links->tls, options->ca_file, options->cert_file,
                                 options->key_file);
    return options->ca_file || options->cert_file || options->key_file || options->tls_name
               ? "certificates are for TLS, so the URL must start with rediss://"
               : nullptr;
}

/* Returns NULL, or what is wrong with the options. */
static const char *configure(lapse_store *store, const lapse_store_options *given)
{
    lapse_store_options options;
    if (!given || !options_read(&options, sizeof options, given, given->size))
        return "the options lack their size, or set a member that this version does not have";
    if (!options.url)
        return "the options need a URL";
    if (options.max_keys > LAPSE_MAX_KEYS)
        return "the limit on keys is above LAPSE_MAX_KEYS";
    if (!copy_name(store->name, options.name ? options.name : "default", MAX_NAME))
        return "the name must be 1 to 64 letters, digits, dots, hyphens or underscores";
    if (!copy_name(store->watcher_name, options.watcher_name, MAX_NAME))
        return "the watcher's name must be 1 to 64 letters, digits, dots, hyphens or underscores";
    store->imposes = options.set_timeouts;
    store->keys = (known_keys){&store->settings,
                               .max_keys = options.max_keys ? options.max_keys : LAPSE_MAX_KEYS};
    const char *problem = lapse_settings_choose(&store->settings, &options);
    return problem ? problem : configure_links(&store->router.settings, &options);
}

/* False, with errno, if the system lacks something. */
static bool equip(lapse_store *store)
{
    uint64_t id;
    char host[MAX_NAME + 1] = "";
    if (!lapse_keys_init(&store->keys) || getrandom(&id, sizeof id, 0) < 0)
        return false;
    snprintf(store->id, sizeof store->id, "%" PRIx64, id);
    gethostname(host, MAX_NAME);
    snprintf(store->label, sizeof store->label,
             store->watcher_name[0] ? "watcher %s" : "watcher %s:%d",
             store->watcher_name[0] ? store->watcher_name : host, (int)getpid());
    store->told = HEALTH_UNKNOWN;
    store->waiting_since = NO_TIME;
    lapse_store_fit_pace(store);
    lapse_router_init(&store->router);
    return (store->router.settings.epoll = epoll_create1(EPOLL_CLOEXEC)) >= 0;
}

lapse_store *lapse_store_new(const lapse_store_options *options, uint64_t now, const char **problem)
{
    const char *fault = nullptr, *no_memory = lapse_strerror(LAPSE_ENOMEM);
    lapse_store *store = calloc(1, sizeof *store);
    if (store) {
        store->origin = now;
        store->router.settings.epoll = -1;
        fault = configure(store, options);
        if (!fault && equip(store))
            return store;
    }
    int error = fault == no_memory ? ENOMEM : fault ? EINVAL : errno;
    lapse_store_free(store);
    if (problem)
        *problem = fault ? fault : error == ENOMEM ? no_memory : lapse_strerror(LAPSE_ESYSTEM);
    errno = error;
    return nullptr;
}

void lapse_store_free(lapse_store *store)
{
    if (!store)
        return;
    for (inbox *box = store->inboxes; box < store->inboxes + SHARDS; box++)
        lapse_bytes_take(&box->events, box->events.size);
    lapse_bytes_take(&store->listed.events, store->listed.events.size);
    lapse_keys_free(&store->keys);
    lapse_settings_free(&store->settings);
    /* First, or a forked child that frees its copy would take the sockets out of the parent's. */
    link_settings *links = &store->router.settings;
    if (links->epoll >= 0)
        close(links->epoll);
    links->epoll = -1;
    lapse_router_close(&store->router);
    SSL_CTX_free(links->tls);
    explicit_bzero(links, sizeof *links);
    free(store);
}

/* An answer may be newer than the `now` of the poll that took it, but not than the next `now`. */
static void move_time(lapse_store *store, micros now)
{
    if (now > store->now && store->unproven) {
        store->least_offset = later(store->least_offset, store->unproven - now);
        store->unproven = 0;
    }
    lapse_store_count_time(store, now - store->now);
    if (store->lagging) {
        store->doubt = now;
    } else if (!store->waiting) {
        if (store->vouched < store->now && store->vouched + store->tick <= now)
            store->resumed = now;
        store->vouched = now;
    }
    store->now = now;
}

static void take_answers(lapse_store *store)
{
    unsigned index;
    for (redisReply *reply; (reply = lapse_router_receive(&store->router, store->now, &index));) {
        if (!lapse_answer_take(store, index, reply))
            lapse_router_reject(&store->router, index, store->now);
        freeReplyObject(reply);
    }
    for (index = 0; index < SHARDS; index++) {
        shard *part = &store->shards[index];
        while (part->queries &&
               (part->phase == SHARD_LEFT || store->router.routes[index].health >= HEALTH_AWAY))
            lapse_queries_finish(part, true, 0);
    }
}

static void send_requests(lapse_store *store)
{
    for (unsigned i = 0; i < SHARDS; i++) {
        micros due = lapse_request_due(store, i);
        server_link *link =
            due <= store->now ? lapse_router_claim(&store->router, i, store->now) : nullptr;
        if (link)
            lapse_request_send(store, i, link);
        store->next = earlier(store->next, later(due, lapse_router_free_at(&store->router, i)));
    }
    store->next = earlier(store->next, lapse_router_flush(&store->router, store->now));
}

bool lapse_store_poll(lapse_store *store, uint64_t now, lapse_store_event *events, size_t capacity,
                      size_t *count)
{
    move_time(store, watcher_time(store, now));
    store->next = NO_TIME;
    for (size_t i = 0; i < SHARDS; i++)
        lapse_inbox_tidy(&store->inboxes[i]);
    lapse_inbox_tidy(&store->listed);
    take_answers(store);
    *count = lapse_store_collect(store, events, capacity);
    send_requests(store);
    if (*count > 0) /* to confirm them */
        store->next = earlier(store->next, store->now + store->tick);
    if (store->unproven - store->now > store->least_offset) /* the sooner, the closer the bound */
        store->next = earlier(store->next, store->now + 1);
    return store->next > store->now;
}

uint64_t lapse_store_next(const lapse_store *store)
{
    uint64_t next;
    bool is_never = store->told_left || ckd_mul(&next, later(store->next, store->now), 1000) ||
                    ckd_add(&next, next, store->origin);
    return is_never ? LAPSE_NEVER : next;
}

int lapse_store_fd(const lapse_store *store)
{
    return store->router.settings.epoll;
}

bool lapse_store_timeouts_differ(const lapse_store *store)
{
    return store->told == HEALTH_REFUSED && store->router.timeouts_differ;
}

void lapse_store_set_lagging(lapse_store *store, bool lagging)
{
    store->lagging = lagging;
}

void lapse_store_set_waiting(lapse_store *store, bool waiting)
{
    store->waiting = waiting;
}

void lapse_store_leave(lapse_store *store)
{
    store->leaving = true;
    store->next = store->now;
}
