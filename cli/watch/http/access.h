/* SPDX-License-Identifier: MIT */
/* Who may use --http. */
#ifndef CLI_WATCH_HTTP_ACCESS_H
#define CLI_WATCH_HTTP_ACCESS_H

#include "reply.h"

typedef struct {
    bool loopback;
    const char *token; /* or NULL */
} http_access;

/* The refusal; or, if the request may go on, all zeros. */
http_reply access_check(const http_access *self, struct MHD_Connection *connection);

#endif
