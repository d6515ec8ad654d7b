/* SPDX-License-Identifier: MIT */
/* What each request does, and what it answers. docs/http.md has the table. */
#ifndef CLI_WATCH_HTTP_REQUESTS_H
#define CLI_WATCH_HTTP_REQUESTS_H

#include "../intake.h"
#include "reply.h"

typedef struct {
    intake *beats;
    text canary;    /* or empty */
    bool resumed;   /* a connection has been, and the library has yet to run */
    size_t streams; /* long answers that are under way */
} http_service;

/* A connection's present request. Set the first two members, and zero the rest. */
typedef struct {
    http_service *service;
    struct MHD_Connection *connection;
    bool suspended;        /* until the judge has answered */
    struct lookup *lookup; /* of a key, meanwhile; for free */
} http_exchange;

static inline void exchange_suspend(http_exchange *exchange)
{
    MHD_suspend_connection(exchange->connection);
    exchange->suspended = true;
}

static inline void exchange_resume(http_exchange *exchange)
{
    if (!exchange->suspended)
        return;
    MHD_resume_connection(exchange->connection);
    exchange->suspended = false;
    exchange->service->resumed = true;
}

typedef struct {
    text authority; /* its data is NULL unless the request gave a whole URL */
    const char *path;
} http_target;

/* Splits what stands in a request's line: a path, or a whole URL as a proxy is sent. */
http_target request_target(const char *url);

bool request_is_beat(const char *method, const char *path);

/* `path` is still percent-encoded. If it suspends the exchange, it must be called again after. */
http_reply request_answer(http_service *self, http_exchange *exchange, const char *method,
                          const char *path);

#endif
