/* SPDX-License-Identifier: MIT */
/* What each request does, and what it answers. docs/http.md has the table. */
#ifndef CLI_WATCH_HTTP_REQUESTS_H
#define CLI_WATCH_HTTP_REQUESTS_H

#include "../intake.h"
#include "reply.h"

typedef struct {
    intake *beats;
    size_t streams; /* long answers that are under way */
} http_service;

/* `path` is still percent-encoded. */
http_reply request_answer(http_service *self, const char *method, const char *path);

#endif
