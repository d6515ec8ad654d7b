/* SPDX-License-Identifier: MIT */
#include "stream.h"

#include <stdlib.h>

/* Each may cost a round one part, of about 50 microseconds. */
constexpr size_t MAX_LONG_STREAMS = 16;
constexpr size_t BLOCK_SIZE = 16384;

typedef struct {
    inquiry asked;
    http_service *service;
    http_exchange *exchange;
    stream_form form;
    bool is_long, failed;
    char *part;
    size_t sent, size, capacity;
} stream;

static char *room_for(stream *self, size_t size)
{
    if (self->capacity - self->size < size) {
        char *part = realloc(self->part, 2 * self->size + size);
        self->failed |= !part;
        if (!part)
            return nullptr;
        self->part = part;
        self->capacity = 2 * self->size + size;
    }
    return self->part + self->size;
}

static void add_key(inquiry *asked, const key_report *key)
{
    stream *self = lapse_container_of(asked, stream, asked);
    char *room = self->form.most_keys ? room_for(self, KEY_LINE_MAX(key->key.size)) : nullptr;
    if (room) {
        self->size += (size_t)(self->form.put_key(room, key) - room);
        self->form.most_keys--;
    }
}

static void resume_stream(inquiry *asked)
{
    exchange_resume(lapse_container_of(asked, stream, asked)->exchange);
}

static ssize_t read_stream(void *context, uint64_t, char *out, size_t room)
{
    stream *self = context;
    verdicts *judge = self->service->beats->judge;
    if (self->sent == self->size && self->asked.state == ANSWER_PART && self->form.most_keys) {
        self->sent = self->size = 0;
        judge->ask(judge, &self->asked);
    }
    if (self->asked.state == ANSWER_AWAITED) {
        exchange_suspend(self->exchange);
        return 0;
    }
    /* Metrics are most wanted when the store is away, so they just end. A list must be whole. */
    if (self->failed || (self->is_long && self->asked.state == ANSWER_FAILED))
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t size = self->size - self->sent < room ? self->size - self->sent : room;
    if (size == 0)
        return MHD_CONTENT_READER_END_OF_STREAM;
    memcpy(out, self->part + self->sent, size);
    self->sent += size;
    return (ssize_t)size;
}

static void free_stream(void *context)
{
    stream *self = context;
    self->service->streams -= self->is_long;
    free(self->part);
    free(self);
}

http_reply stream_reply(http_service *service, http_exchange *exchange, const stream_form *form)
{
    bool is_long = form->most_keys == SIZE_MAX;
    if (is_long && service->streams == MAX_LONG_STREAMS)
        return with_header(reply_text(MHD_HTTP_SERVICE_UNAVAILABLE,
                                      "the limit of 16 listings at a time is reached\n"),
                           MHD_HTTP_HEADER_RETRY_AFTER, "1");
    http_reply reply = {MHD_HTTP_OK, nullptr};
    stream *self = malloc(sizeof *self);
    if (!self)
        return reply;
    *self = (stream){{.tell = add_key, .answered = resume_stream, .state = ANSWER_PART},
                     service,
                     exchange,
                     *form,
                     .is_long = is_long};
    service->streams += is_long;
    char *room = room_for(self, strlen(form->head) + 1);
    if (room) {
        self->size = (size_t)(stpcpy(room, form->head) - room);
        reply.response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_SIZE,
                                                           read_stream, self, free_stream);
    }
    if (!reply.response)
        free_stream(self);
    return with_header(reply, MHD_HTTP_HEADER_CONTENT_TYPE, form->type);
}

/*
 * Of an answer in chunks, the library would send the last chunk even so. An empty one has none, but
 * only later versions can leave out its length of 0.
 */
http_reply stream_head(const stream_form *form)
{
    http_reply reply = reply_text(MHD_HTTP_OK, "");
#if MHD_VERSION >= 0x00097701
    if (reply.response)
        MHD_set_response_options(reply.response, MHD_RF_HEAD_ONLY_RESPONSE, MHD_RO_END);
#endif
    return with_header(reply, MHD_HTTP_HEADER_CONTENT_TYPE, form->type);
}
