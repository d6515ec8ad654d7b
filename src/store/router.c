/* SPDX-License-Identifier: MIT */
#include "router.h"

#include <stdio.h>
#include <string.h>

enum : uint8_t {
    NOBODY = SHARDS, /* awaits the reply to an ASKING */
    NODE_LIST,       /* and to CLUSTER SLOTS */
    ROLE,            /* and to HELLO */
    MAX_DETOURS = 8  /* after this many in a row, the shard counts as away */
};

constexpr micros DETOUR_DELAY = MILLISECONDS(5);
constexpr micros ASK_EVERY = MILLISECONDS(2000);

static bool is_in_use(const router *self, const node *server)
{
    for (const route *way = self->routes; way < self->routes + SHARDS; way++)
        if (way->home == server || way->current == server)
            return true;
    return false;
}

static node *node_at(router *self, const address *target)
{
    node *server = self->nodes;
    for (; server < self->nodes + self->node_count; server++)
        if (is_same_address(&server->link.target, target))
            return server;
    if (self->node_count < MAX_NODES) {
        self->node_count++;
    } else {
        for (server = self->nodes + MAX_SEEDS; is_in_use(self, server);)
            server++;
        lapse_link_close(&server->link);
    }
    *server = (node){.link = {.settings = &self->settings, .target = *target}};
    return server;
}

void lapse_router_init(router *self)
{
    const store_url *url = &self->settings.url;
    for (size_t i = 0; i < url->seed_count; i++)
        node_at(self, url->primary[0] ? &(address){} : &url->seeds[i]);
    self->sentinels.link.settings = &self->settings;
    for (route *way = self->routes; way < self->routes + SHARDS; way++)
        *way = (route){self->nodes, self->nodes, .health = HEALTH_UNKNOWN};
}

void lapse_router_close(router *self)
{
    lapse_link_close(&self->sentinels.link);
    for (size_t i = 0; i < self->node_count; i++)
        lapse_link_close(&self->nodes[i].link);
}

/* One that is connected, if there is any, since a server that is cut off is slow to rule out. */
static node *another_node(router *self, const node *failed)
{
    size_t index = (size_t)(failed - self->nodes);
    for (size_t step = 1; step < self->node_count; step++) {
        node *server = &self->nodes[(index + step) % self->node_count];
        if (server->link.state == LINK_READY)
            return server;
    }
    return &self->nodes[index + 1 < self->node_count ? index + 1 : 0];
}

static void note_problem(router *self, const address *target, bool refused, const char *problem)
{
    char *message = self->problems[refused];
    snprintf(message, sizeof self->problems[0],
             strchr(target->host, ':') ? "[%s]:%u: %s" : "%s:%u: %s", target->host, target->port,
             problem);
    make_printable(message);
    self->timeouts_differ &= !refused;
}

static void set_back(router *self, route *way, bool refused, const char *problem, micros now)
{
    note_problem(self, &way->current->link.target, refused, problem);
    /* A failure is no news until each of the URL's servers has had its turn. */
    bool all_tried = ++way->failures >= self->settings.url.seed_count || self->node_count == 1;
    if (all_tried)
        way->health = refused ? HEALTH_REFUSED : HEALTH_AWAY;
    way->home = way->current = another_node(self, way->current);
    way->retry_at = all_tried ? now + self->interval : now;
}

/* Gives up a connection. Unless it failed, its shards just try again on a new one. */
static void hang_up(router *self, node *server, micros now)
{
    for (route *way = self->routes; way < self->routes + SHARDS; way++) {
        if (way->current != server)
            continue;
        way->in_flight = false;
        if (server->link.state == LINK_FAILED)
            set_back(self, way, server->link.refused, server->link.problem, now);
    }
    server->awaiting_count = 0;
    lapse_link_close(&server->link);
}

micros lapse_router_free_at(const router *self, unsigned shard)
{
    const route *way = &self->routes[shard];
    link_state state = way->current->link.state;
    bool busy = way->in_flight || !way->current->link.target.port ||
                (state != LINK_CLOSED && state != LINK_READY);
    return busy ? NO_TIME : way->retry_at;
}

server_link *lapse_router_claim(router *self, unsigned shard, micros now)
{
    if (now < lapse_router_free_at(self, shard))
        return nullptr;
    route *way = &self->routes[shard];
    node *server = way->current;
    if (server->link.state == LINK_CLOSED) {
        lapse_link_open(&server->link, now);
        return nullptr;
    }
    if (way->health == HEALTH_GOOD && now >= server->ask_at && server->awaiting_count == 0) {
        bool lists = !server->is_standalone && !self->settings.url.primary[0];
        if (lists || has_choice_of_servers(&self->settings.url)) {
            lapse_link_send(&server->link, now, lists ? "CLUSTER SLOTS" : "HELLO 2");
            server->awaiting[server->awaiting_count++] = lists ? NODE_LIST : ROLE;
        }
        server->ask_at = now + ASK_EVERY;
    }
    if (server != way->home) {
        lapse_link_send(&server->link, now, "ASKING");
        server->awaiting[server->awaiting_count++] = NOBODY;
    }
    server->awaiting[server->awaiting_count++] = (unsigned char)shard;
    way->in_flight = true;
    return &server->link;
}

/* Until a sentinel has named the primary, their troubles are the shards'. */
static micros follow_sentinels(router *self, micros now)
{
    const char *problem;
    server_link *primary = &self->nodes[0].link;
    bool in_trouble = lapse_router_health(self, &problem) >= HEALTH_AWAY;
    sentinel_news news = lapse_sentinel_work(&self->sentinels, in_trouble, now);
    if (news.problem && !primary->target.port) {
        note_problem(self, &news.server, news.refused, news.problem);
        for (route *way = self->routes; way < self->routes + SHARDS; way++)
            way->health = news.refused ? HEALTH_REFUSED : HEALTH_AWAY;
    } else if (!news.problem && news.server.port &&
               !is_same_address(&news.server, &primary->target)) {
        hang_up(self, &self->nodes[0], now);
        primary->target = news.server;
    }
    return news.next;
}

micros lapse_router_flush(router *self, micros now)
{
    micros next = self->settings.url.primary[0] ? follow_sentinels(self, now) : NO_TIME;
    for (node *server = self->nodes; server < self->nodes + self->node_count; server++) {
        lapse_link_flush(&server->link);
        next = earlier(next, lapse_link_next(&server->link, now));
    }
    return next;
}

/* Follows an error that says where or how to try again. Returns whether it was one. */
static bool take_detour(router *self, route *way, const redisReply *error, micros now)
{
    bool moved = lapse_reply_is(error, "MOVED");
    const char *last_word = strrchr(error->str, ' ');
    if (moved || lapse_reply_is(error, "ASK")) {
        address target = way->current->link.target;
        if (!last_word || self->settings.url.primary[0] ||
            !lapse_url_parse_redirection(last_word + 1, &target))
            return false;
        way->current = node_at(self, &target);
        way->home = moved ? way->current : way->home;
    } else if (lapse_reply_is(error, "TRYAGAIN")) {
        way->current = way->home;
    } else if (lapse_reply_is(error, "NOSCRIPT")) {
        hang_up(self, way->current, now);
    } else {
        return false;
    }
    way->retry_at = now + (micros)way->detours++ * DETOUR_DELAY;
    return true;
}

static void take_error(router *self, route *way, const redisReply *error, micros now)
{
    if (way->detours < MAX_DETOURS && take_detour(self, way, error, now))
        return;
    way->detours = 0;
    /*
     * The name may lead elsewhere by now, and a login may have been asked for since. Where in an
     * error from inside a script its code stands, differs by version.
     */
    bool differs = lapse_reply_is(error, "SETTINGS"); /* this and REFUSED are the script's codes */
    const char *reason = strchr(error->str, ' ');
    if (strstr(error->str, "READONLY") || lapse_reply_is(error, "MASTERDOWN") ||
        lapse_reply_is(error, "NOAUTH"))
        lapse_link_fail(&way->current->link, error->str);
    else if (reason && (differs || lapse_reply_is(error, "REFUSED")))
        set_back(self, way, true, reason + 1, now);
    else
        set_back(self, way,
                 lapse_reply_is(error, "NOPERM") || strstr(error->str, "ACL failure") ||
                     strstr(error->str, "user executing the script"),
                 error->str, now);
    self->timeouts_differ |= differs;
}

static bool is_list(const redisReply *reply, size_t least)
{
    return reply->type == REDIS_REPLY_ARRAY && reply->elements >= least;
}

/* A range of slots is its two ends, and then its servers. No host means the one that was asked. */
static void learn_nodes(router *self, node *server, const redisReply *ranges)
{
    server->is_standalone = ranges->type == REDIS_REPLY_ERROR && strstr(ranges->str, "disabled");
    for (size_t i = 0; is_list(ranges, i + 1); i++) {
        for (size_t j = 2; is_list(ranges->element[i], j + 1) && self->node_count < MAX_NODES;
             j++) {
            const redisReply *listed = ranges->element[i]->element[j];
            address target = server->link.target;
            char text[sizeof target.host + sizeof ":-9223372036854775808"];
            if (!is_list(listed, 2))
                continue;
            const char *host = listed->element[0]->str;
            snprintf(text, sizeof text, "%s:%lld", host ? host : "", listed->element[1]->integer);
            if (lapse_url_parse_redirection(text, &target))
                node_at(self, &target);
        }
    }
}

static redisReply *receive_from(router *self, node *server, micros now, unsigned *shard)
{
    for (redisReply *reply; (reply = lapse_link_receive(&server->link, now));) {
        *shard = server->awaiting[0];
        memmove(server->awaiting, server->awaiting + 1, --server->awaiting_count);
        if (*shard == NODE_LIST) {
            learn_nodes(self, server, reply);
        } else if (*shard == ROLE) {
            lapse_link_take_hello(&server->link, reply);
        } else if (*shard != NOBODY) {
            route *way = &self->routes[*shard];
            way->in_flight = false;
            if (reply->type != REDIS_REPLY_ERROR) {
                *way = (route){way->home, way->home, .health = HEALTH_GOOD};
                return reply;
            }
            take_error(self, way, reply, now);
        }
        freeReplyObject(reply);
    }
    if (server->link.state == LINK_FAILED)
        hang_up(self, server, now);
    return nullptr;
}

redisReply *lapse_router_receive(router *self, micros now, unsigned *shard)
{
    redisReply *reply = nullptr;
    for (size_t i = 0; i < self->node_count && !reply; i++)
        reply = receive_from(self, &self->nodes[i], now, shard);
    return reply;
}

void lapse_router_reject(router *self, unsigned shard, micros now)
{
    set_back(self, &self->routes[shard], false, "its reply is not the script's", now);
}

health lapse_router_health(const router *self, const char **problem)
{
    health worst = HEALTH_GOOD;
    for (const route *way = self->routes; way < self->routes + SHARDS; way++)
        worst = way->health > worst ? way->health : worst;
    *problem = self->problems[worst == HEALTH_REFUSED];
    return worst;
}
