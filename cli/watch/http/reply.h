/* SPDX-License-Identifier: MIT */
/* Requests' headers and answers, in libmicrohttpd's terms. */
#ifndef CLI_WATCH_HTTP_REPLY_H
#define CLI_WATCH_HTTP_REPLY_H

#include <microhttpd.h>
#include <string.h>

/* With a status and no response, memory ran out. */
typedef struct {
    unsigned status;
    struct MHD_Response *response;
} http_reply;

/* NULL if the request has none. */
static inline const char *request_header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static inline http_reply with_header(http_reply reply, const char *name, const char *value)
{
    if (reply.response)
        MHD_add_response_header(reply.response, name, value);
    return reply;
}

/* `body` is copied. */
static inline http_reply reply_typed(unsigned status, const char *type, const char *body)
{
    http_reply reply = {
        status, MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY)};
    return *body ? with_header(reply, MHD_HTTP_HEADER_CONTENT_TYPE, type) : reply;
}

static inline http_reply reply_text(unsigned status, const char *body)
{
    return reply_typed(status, "text/plain; charset=utf-8", body);
}

#endif
