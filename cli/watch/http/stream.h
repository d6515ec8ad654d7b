/* SPDX-License-Identifier: MIT */
/*
 * An answer with a line for each key that is down. It is made a part at a time, as the client takes
 * it, so neither its length nor a slow client costs a round much time or memory.
 */
#ifndef CLI_WATCH_HTTP_STREAM_H
#define CLI_WATCH_HTTP_STREAM_H

#include "escape.h"
#include "requests.h"

/* Room enough for any answer's line about a key. */
#define KEY_LINE_MAX(key_size) (256 + ESCAPED_MAX * (size_t)(key_size))

typedef struct {
    const char *type;
    const char *head; /* what stands before the keys; it is copied */
    char *(*put_key)(char *out, const key_report *key); /* returns the end of the line */
    size_t most_keys;
} stream_form;

http_reply stream_reply(http_service *service, http_exchange *exchange, const stream_form *form);

/* The answer to HEAD. */
http_reply stream_head(const stream_form *form);

#endif
