/* SPDX-License-Identifier: MIT */
/* Who may use --http. */
#ifndef CLI_WATCH_HTTP_ACCESS_H
#define CLI_WATCH_HTTP_ACCESS_H

#include "reply.h"
#include "text.h"

constexpr size_t MAX_HEAD_SIZE = 32 << 10; /* the request's line and headers */

typedef struct {
    bool loopback;
    text token, beat_token; /* empty if there is none */
} http_access;

/* Takes the secrets from the environment. Returns 0, or reports bad usage. */
int access_open(http_access *self);

static inline bool access_has_secret(const http_access *self)
{
    return self->token.size || self->beat_token.size;
}

/*
 * The refusal; or, if the request may go on, all zeros. `authority` stands for the Host header,
 * unless its data is NULL.
 */
http_reply access_check(const http_access *self, struct MHD_Connection *connection, text authority,
                        bool is_beat);

#endif
