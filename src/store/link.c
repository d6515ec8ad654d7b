/* SPDX-License-Identifier: MIT */
#include "link.h"
#include "protocol.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

/* Each file may use those before it. */
static const unsigned char script[] = {
#embed "script/state.lua" suffix(, )
#embed "script/clock.lua" suffix(, )
#embed "script/keys.lua" suffix(, )
#embed "script/watchers.lua" suffix(, )
#embed "script/sweeps.lua" suffix(, )
#embed "script/upgrade.lua" suffix(, )
#embed "script/exchange.lua" suffix(, )
};

constexpr micros LOOKUP_CHECK = MILLISECONDS(2);
constexpr micros MOST_SLOWNESS = MILLISECONDS(3000);

bool lapse_reply_is(const redisReply *reply, const char *code)
{
    size_t size = strlen(code);
    return reply->type == REDIS_REPLY_ERROR && strncmp(reply->str, code, size) == 0 &&
           (reply->str[size] == ' ' || reply->str[size] == '\0');
}

void lapse_link_fail(server_link *link, const char *problem)
{
    if (link->state == LINK_FAILED)
        return;
    snprintf(link->problem, sizeof link->problem, "%s", problem);
    link->state = LINK_FAILED;
}

static void fail(server_link *link, bool refused, const char *problem)
{
    lapse_link_fail(link, problem);
    link->refused = refused;
    link->untried = refused ? nullptr : link->untried;
}

void lapse_link_open(server_link *link, micros now)
{
    link->state = LINK_LOOKING_UP;
    link->opener = getpid();
    link->progress = now;
    link->search = lapse_lookup_start(&link->target);
    if (!link->search)
        lapse_link_fail(link, strerror(errno));
}

static void close_socket(server_link *link)
{
    /* A close_notify, if the socket takes it at once. A forked child's would end its parent's. */
    if (link->tls && SSL_is_init_finished(link->tls) && getpid() == link->opener) {
        SSL_shutdown(link->tls);
        lapse_tls_seal(link->tls, &(byte_queue){}, &link->unsent);
        send(link->socket, bytes_front(&link->unsent), link->unsent.size, MSG_NOSIGNAL);
    }
    lapse_bytes_take(&link->unsent, link->unsent.size);
    lapse_bytes_take(&link->unsealed, link->unsealed.size);
    SSL_free(link->tls);
    link->tls = nullptr;
    if (link->reader) {
        redisReaderFree(link->reader);
        /* Closing is not enough while a forked child has a copy. */
        epoll_ctl(link->settings->epoll, EPOLL_CTL_DEL, link->socket, nullptr);
        close(link->socket);
    }
    link->reader = nullptr;
    link->owed = 0;
    link->awaits_room = false;
}

void lapse_link_close(server_link *link)
{
    close_socket(link);
    lapse_lookup_free(link->search);
    *link = (server_link){.settings = link->settings,
                          .target = link->target,
                          .to_sentinel = link->to_sentinel,
                          .slowness = link->slowness};
}

void lapse_link_send(server_link *link, micros now, const char *format, ...)
{
    char *command = nullptr;
    va_list arguments;
    va_start(arguments, format);
    int size = redisvFormatCommand(&command, format, arguments);
    va_end(arguments);
    byte_queue *queue = link->tls ? &link->unsealed : &link->unsent;
    char *room = size > 0 ? lapse_bytes_add(queue, (size_t)size) : nullptr;
    if (room)
        memcpy(room, command, (size_t)size);
    else
        lapse_link_fail(link, strerror(ENOMEM));
    redisFreeCommand(command);
    if (link->owed++ == 0)
        link->progress = now;
}

/* A certificate that is turned down, by either side, is a refusal. */
static void check_tls(server_link *link, tls_result result)
{
    if (!result.problem)
        return;
    char problem[PROBLEM_SIZE];
    snprintf(problem, sizeof problem, "TLS failed: %s", result.problem);
    fail(link, result.refused && link->state != LINK_READY, problem);
}

static void watch_socket(server_link *link, int operation)
{
    struct epoll_event event = {.events = link->awaits_room ? EPOLLIN | EPOLLOUT : EPOLLIN};
    if (epoll_ctl(link->settings->epoll, operation, link->socket, &event) != 0)
        lapse_link_fail(link, strerror(errno));
}

void lapse_link_flush(server_link *link)
{
    if (link->tls && link->state != LINK_FAILED)
        check_tls(link, lapse_tls_seal(link->tls, &link->unsealed, &link->unsent));
    if (link->state == LINK_FAILED || link->unsent.size == 0)
        return;
    ssize_t sent = send(link->socket, bytes_front(&link->unsent), link->unsent.size, MSG_NOSIGNAL);
    if (sent >= 0)
        lapse_bytes_take(&link->unsent, (size_t)sent);
    else if (errno != EAGAIN)
        lapse_link_fail(link, strerror(errno));
    if (link->awaits_room != (link->unsent.size > 0)) {
        link->awaits_room = !link->awaits_room;
        watch_socket(link, EPOLL_CTL_MOD);
    }
}

/* Each step waits for the one before, so nothing runs as the wrong user or in the wrong place. */
static void take_next_step(server_link *link, micros now)
{
    const store_url *url = &link->settings->url;
    const char *user = link->to_sentinel ? link->settings->sentinel_user : url->user;
    const char *password = link->to_sentinel ? link->settings->sentinel_password : url->password;
    if (link->state < LINK_LOGGING_IN && password[0]) {
        link->state = LINK_LOGGING_IN;
        lapse_link_send(link, now, user[0] ? "AUTH %s %s" : "AUTH %s%s", user, password);
    } else if (link->state < LINK_SELECTING) {
        /* Before a login, a server hangs up in silence on a command as long as the script. */
        link->state = LINK_SELECTING;
        lapse_link_send(link, now, url->database && !link->to_sentinel ? "SELECT %u" : "PING",
                        url->database);
    } else if (link->to_sentinel || link->state == LINK_LOADING) {
        link->state = LINK_READY;
        link->untried = nullptr;
    } else if (link->state < LINK_ASKING_ROLE && has_choice_of_servers(url)) {
        link->state = LINK_ASKING_ROLE;
        lapse_link_send(link, now, "HELLO 2"); /* unlike ROLE, it needs no right */
    } else {
        link->state = LINK_LOADING;
        lapse_link_send(link, now, "SCRIPT LOAD %s%b", SCRIPT_PRELUDE, script, sizeof script);
    }
}

static void try_next_address(server_link *link, micros now)
{
    const struct addrinfo *choice = link->untried;
    link->untried = choice->ai_next;
    close_socket(link);
    link->state = LINK_LOOKING_UP;

    int yes = 1;
    link->socket = socket(choice->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (link->socket < 0 || setsockopt(link->socket, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes) ||
        (connect(link->socket, choice->ai_addr, choice->ai_addrlen) && errno != EINPROGRESS) ||
        !(link->reader = redisReaderCreate())) {
        lapse_link_fail(link, strerror(errno));
        if (link->socket >= 0)
            close(link->socket);
        return;
    }
    const char *name = link->settings->tls_name[0] ? link->settings->tls_name : link->target.host;
    if (link->settings->tls && !(link->tls = lapse_tls_open(link->settings->tls, name)))
        lapse_link_fail(link, strerror(ENOMEM));
    else
        take_next_step(link, now);
    watch_socket(link, EPOLL_CTL_ADD);
}

static void finish_lookup(server_link *link, micros now)
{
    const char *problem;
    if (!lapse_lookup_done(link->search, &link->untried, &problem))
        return;
    if (link->untried)
        try_next_address(link, now);
    else
        lapse_link_fail(link, problem);
}

bool lapse_reply_is_refusal(const redisReply *reply)
{
    return lapse_reply_is(reply, "NOAUTH") || lapse_reply_is(reply, "WRONGPASS") ||
           lapse_reply_is(reply, "NOPERM") || lapse_reply_is(reply, "DENIED") ||
           (lapse_reply_is(reply, "ERR") && !strstr(reply->str, "max number of clients"));
}

/* Its pairs give `mode` before `role`. A cluster's replica only ever names its primary. */
void lapse_link_take_hello(server_link *link, const redisReply *reply)
{
    for (size_t i = 1; reply->type == REDIS_REPLY_ARRAY && i < reply->elements; i += 2) {
        const char *value = reply->element[i]->str ? reply->element[i]->str : "";
        if (strcmp(value, "cluster") == 0)
            return;
        if (strcmp(value, "replica") == 0)
            lapse_link_fail(link, "it is a replica, and not the primary");
    }
}

static void take_greeting(server_link *link, const redisReply *reply, micros now)
{
    bool is_error = reply->type == REDIS_REPLY_ERROR, is_refusal = lapse_reply_is_refusal(reply);
    if (link->state == LINK_ASKING_ROLE) { /* a proxy may not know HELLO */
        lapse_link_take_hello(link, reply);
    } else if (is_error && link->state == LINK_LOGGING_IN) {
        /* Never the server's own words, since some errors repeat the command's arguments. */
        fail(link, is_refusal,
             !is_refusal ? "it is too busy to take a login"
             : lapse_reply_is(reply, "WRONGPASS")
                 ? "login refused: wrong user or password"
                 : "login refused: it may not be set up for a password");
    } else if (is_error) {
        fail(link, is_refusal,
             lapse_reply_is(reply, "NOAUTH") ? "login refused: it needs a password" : reply->str);
    } else if (link->state == LINK_LOADING) {
        if (reply->type == REDIS_REPLY_STRING && reply->len + 1 == sizeof link->script)
            memcpy(link->script, reply->str, sizeof link->script);
        else
            lapse_link_fail(link, "it does not answer as Valkey or Redis does");
    }
    if (link->state != LINK_FAILED)
        take_next_step(link, now);
}

static micros answer_due(const server_link *link)
{
    return link->progress + link->settings->patience + link->slowness;
}

/* Gives the reader what has arrived. Returns whether anything had. */
static bool read_socket(server_link *link, micros now)
{
    char buffer[16384];
    ssize_t size = recv(link->socket, buffer, sizeof buffer, 0);
    if (size > 0) {
        link->slowness = earlier(later(link->slowness - link->slowness / 64,
                                       2 * (now - link->progress) - link->settings->patience),
                                 MOST_SLOWNESS);
        link->progress = now;
        if (link->tls)
            check_tls(link, lapse_tls_unseal(link->tls, buffer, (size_t)size, link->reader));
        else
            redisReaderFeed(link->reader, buffer, (size_t)size); /* a failure stays in the reader */
    } else if (size == 0) {
        lapse_link_fail(link, "it closed the connection");
    } else if (errno != EAGAIN) {
        lapse_link_fail(link, strerror(errno));
    } else if (link->owed && now >= answer_due(link)) {
        link->slowness = earlier(2 * link->slowness + link->settings->patience, MOST_SLOWNESS);
        bool shaking_hands = link->tls && !SSL_is_init_finished(link->tls);
        lapse_link_fail(link,
                        shaking_hands ? "it does not answer, or not in TLS" : "it does not answer");
    }
    return size > 0;
}

redisReply *lapse_link_receive(server_link *link, micros now)
{
    if (link->state == LINK_LOOKING_UP)
        finish_lookup(link, now);
    while (link->reader && link->state != LINK_FAILED) {
        void *reply = nullptr;
        if (redisReaderGetReply(link->reader, &reply) != REDIS_OK) {
            lapse_link_fail(link, link->reader->errstr);
        } else if (!reply) {
            if (!read_socket(link, now))
                break;
        } else if (link->owed == 0) {
            lapse_link_fail(link, "it sent a reply to nothing");
        } else {
            link->owed--;
            if (link->state == LINK_READY)
                return reply;
            take_greeting(link, reply, now);
        }
        freeReplyObject(reply);
    }
    while (link->state == LINK_FAILED && link->untried)
        try_next_address(link, now);
    return nullptr;
}

micros lapse_link_next(const server_link *link, micros now)
{
    if (link->state == LINK_FAILED)
        return now;
    if (link->state == LINK_LOOKING_UP)
        return link->progress == now ? now : now + LOOKUP_CHECK;
    return link->owed ? answer_due(link) : NO_TIME;
}
