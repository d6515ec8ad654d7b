/* SPDX-License-Identifier: MIT */
#include "sentinel.h"

#include <stdio.h>

constexpr micros ASK_EVERY = MILLISECONDS(250);

static void take_answer(server_link *link, const redisReply *reply, address *primary)
{
    char text[sizeof primary->host + sizeof ":65535"] = "";
    if (reply->type == REDIS_REPLY_ARRAY && reply->elements == 2 && reply->element[0]->str &&
        reply->element[1]->str)
        snprintf(text, sizeof text, "%s:%s", reply->element[0]->str, reply->element[1]->str);
    if (lapse_url_parse_redirection(text, primary))
        return;
    link->refused = reply->type == REDIS_REPLY_NIL || lapse_reply_is_refusal(reply);
    lapse_link_fail(link,
                    reply->type == REDIS_REPLY_NIL ? "the sentinel knows no primary of that name"
                    : reply->type == REDIS_REPLY_ERROR ? reply->str
                                                       : "it does not answer as a sentinel does");
}

sentinel_news lapse_sentinel_work(sentinel_client *self, bool in_trouble, micros now)
{
    server_link *link = &self->link;
    const store_url *url = &link->settings->url;
    sentinel_news news = {};
    if (in_trouble && url->seed_count > 1 && link->state == LINK_READY && !link->owed &&
        now >= self->ask_at)
        lapse_link_close(link);
    if (link->state == LINK_CLOSED && now >= self->ask_at) {
        link->target = url->seeds[self->opened++ % url->seed_count];
        link->to_sentinel = true;
        lapse_link_open(link, now);
    }
    redisReply *reply = lapse_link_receive(link, now);
    if (reply)
        take_answer(link, reply, &news.server);
    freeReplyObject(reply);
    if (link->state == LINK_READY && !link->owed && !reply && now >= self->ask_at) {
        lapse_link_send(link, now, "SENTINEL get-master-addr-by-name %s", url->primary);
        self->ask_at = now + ASK_EVERY;
    }
    lapse_link_flush(link);

    if (link->state == LINK_FAILED) {
        /* One that fails is no news until each has been tried, and a refusal only if all refuse. */
        self->refusals = link->refused ? self->refusals + 1 : 0;
        bool all_tried = self->opened % url->seed_count == 0;
        news = (sentinel_news){link->target, memcpy(self->problem, link->problem, PROBLEM_SIZE),
                               self->refusals >= url->seed_count, 0};
        news = all_tried ? news : (sentinel_news){};
        self->ask_at = all_tried ? now + ASK_EVERY : now;
        lapse_link_close(link);
    }
    bool waits = link->state != LINK_CLOSED && (link->state != LINK_READY || link->owed);
    news.next = news.server.port ? now : waits ? lapse_link_next(link, now) : self->ask_at;
    return news;
}
