/* SPDX-License-Identifier: MIT */
/*
 * A connection to one server, which never waits. It logs in and loads the script, and is then
 * ready for commands. hiredis and OpenSSL speak the protocols; the socket is ours, since they
 * would block to look up a name, and raise SIGPIPE in the caller.
 */
#ifndef LAPSE_STORE_LINK_H
#define LAPSE_STORE_LINK_H

#include "bytes.h"
#include "lookup.h"
#include "micros.h"
#include "tls.h"

#include <hiredis.h>

constexpr size_t PROBLEM_SIZE = 512;

/* What the links of one watcher have in common. */
typedef struct {
    store_url url;
    char sentinel_user[MAX_CREDENTIAL + 1], sentinel_password[MAX_CREDENTIAL + 1];
    char tls_name[MAX_HOST + 1]; /* of every certificate; or empty, for the server's host */
    SSL_CTX *tls;                /* or NULL */
    int epoll;
    micros patience; /* how long a server that owes a reply may be silent */
} link_settings;

typedef enum : uint8_t {
    LINK_CLOSED,
    LINK_LOOKING_UP,
    LINK_LOGGING_IN, /* these four each await the reply to one command */
    LINK_SELECTING,
    LINK_ASKING_ROLE,
    LINK_LOADING,
    LINK_READY,
    LINK_FAILED /* see `problem` and `refused`, then close it */
} link_state;

/* Set `settings`, `target` and `to_sentinel`, and zero the rest. */
typedef struct {
    const link_settings *settings;
    address target;
    bool to_sentinel; /* which has no databases and takes no script */
    link_state state;
    lookup *search;
    const struct addrinfo *untried; /* the host's other addresses, until one has answered */
    redisReader *reader;            /* there is a socket while there is a reader */
    int socket;
    pid_t opener;
    SSL *tls;
    byte_queue unsent;
    byte_queue unsealed; /* with TLS, commands wait here for the handshake */
    bool awaits_room;
    size_t owed;     /* replies */
    micros slowness; /* how much longer than `patience` this server has lately needed */
    micros progress; /* when the server last sent something, or began to owe it */
    char script[41]; /* its SHA-1, for EVALSHA */
    bool refused;    /* the failure is one that trying again will not mend */
    char problem[PROBLEM_SIZE];
} server_link;

/* Starts to open a closed link. */
void lapse_link_open(server_link *link, micros now);

void lapse_link_close(server_link *link);

/* Makes the link LINK_FAILED, unless it is already. */
void lapse_link_fail(server_link *link, const char *problem);

/* Queues one command, in the format of redisCommand. The link may fail. */
void lapse_link_send(server_link *link, micros now, const char *format, ...);

/* Writes what the socket will take. */
void lapse_link_flush(server_link *link);

/* Moves the link on. Returns the next reply, for freeReplyObject, or NULL if there is none yet. */
redisReply *lapse_link_receive(server_link *link, micros now);

/* When to call lapse_link_receive, if the socket stays quiet. */
micros lapse_link_next(const server_link *link, micros now);

/* For a server's words, before they go into a message. */
static inline void make_printable(char *message)
{
    for (; *message; message++)
        if (*message < ' ' || *message > '~')
            *message = '?';
}

/* Whether `reply` is an error whose first word is `code`. */
bool lapse_reply_is(const redisReply *reply, const char *code);

/* Whether it is an error that trying again will not mend. Any unknown kind may well pass. */
bool lapse_reply_is_refusal(const redisReply *reply);

/* Fails the link if the reply to HELLO shows a replica, whose writes nobody else would see. */
void lapse_link_take_hello(server_link *link, const redisReply *reply);

#endif
