/* SPDX-License-Identifier: MIT */
#include "requests.h"

#include <stdlib.h>

#include "metrics.h"
#include "stream.h"

static const char KEYS_PATH[] = "/keys/";

http_target request_target(const char *url)
{
    size_t scheme = strcspn(url, ":/");
    if (strncmp(url + scheme, "://", 3) != 0 ||
        !text_is_one_of((text){url, scheme}, WORDS("http", "https")))
        return (http_target){.path = url};
    const char *host = url + scheme + 3, *path = host + strcspn(host, "/");
    return (http_target){text_between(host, path), path};
}

bool request_is_beat(const char *method, const char *path)
{
    return strcmp(method, MHD_HTTP_METHOD_POST) == 0 &&
           strncmp(path, KEYS_PATH, strlen(KEYS_PATH)) == 0;
}

static char *put_status(char *out, const key_report *key)
{
    out = put_json_key(stpcpy(out, "{\"key\":\""), key->key);
    out = stpcpy(stpcpy(out, "\",\"status\":\""), status_names[key->status]);
    out = put_json_time(stpcpy(out, "\",\"last\":"), key->last_beat);
    return stpcpy(put_json_time(stpcpy(out, ",\"deadline\":"), key->deadline), "}\n");
}

typedef struct lookup {
    inquiry asked;
    http_exchange *exchange;
    char key[LAPSE_MAX_KEY_SIZE];
    char line[KEY_LINE_MAX(LAPSE_MAX_KEY_SIZE)]; /* empty if there is no such key */
} lookup;

static void take_status(inquiry *asked, const key_report *key)
{
    put_status(lapse_container_of(asked, lookup, asked)->line, key);
}

static void resume_lookup(inquiry *asked)
{
    exchange_resume(lapse_container_of(asked, lookup, asked)->exchange);
}

static http_reply store_is_away(void)
{
    return reply_text(MHD_HTTP_SERVICE_UNAVAILABLE, "the store is away\n");
}

static http_reply look_up(verdicts *judge, http_exchange *exchange, text key, bool retires)
{
    lookup *found = exchange->lookup;
    if (!found) {
        if (!(found = exchange->lookup = malloc(sizeof *found)))
            return (http_reply){MHD_HTTP_OK, nullptr};
        found->asked = (inquiry){.key = {memcpy(found->key, key.data, key.size), key.size},
                                 .tell = take_status,
                                 .answered = resume_lookup};
        found->exchange = exchange;
        found->line[0] = '\0';
        judge->ask(judge, &found->asked);
    }
    if (found->asked.state == ANSWER_AWAITED) {
        exchange_suspend(exchange);
        return (http_reply){};
    }
    http_reply reply = found->asked.state == ANSWER_FAILED ? store_is_away()
                       : !found->line[0] ? reply_text(MHD_HTTP_NOT_FOUND, "there is no such key\n")
                       : retires ? reply_text(MHD_HTTP_NO_CONTENT, "")
                                 : reply_typed(MHD_HTTP_OK, "application/json", found->line);
    if (reply.status == MHD_HTTP_NO_CONTENT)
        judge->retire(judge, key);
    free(found);
    exchange->lookup = nullptr;
    return reply;
}

static http_reply wrong_method(const char *allowed)
{
    return with_header(reply_text(MHD_HTTP_METHOD_NOT_ALLOWED, "the method is not allowed here\n"),
                       MHD_HTTP_HEADER_ALLOW, allowed);
}

static bool is_get(const char *method)
{
    return strcmp(method, MHD_HTTP_METHOD_GET) == 0 || strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;
}

static http_reply take_beat(http_service *self, text key)
{
    int result = intake_key(self->beats, key);
    if (result >= 0)
        return reply_text(MHD_HTTP_NO_CONTENT, "");
    return reply_text(MHD_HTTP_INSUFFICIENT_STORAGE,
                      result == LAPSE_EFULL ? "the limit of keys (--max-keys) is reached\n"
                                            : "out of memory\n");
}

static http_reply answer_for_key(http_service *self, http_exchange *exchange, const char *method,
                                 text encoded)
{
    char decoded[3 * LAPSE_MAX_KEY_SIZE + 1];
    text key = {decoded, encoded.size};
    if (encoded.size < sizeof decoded) {
        *(char *)mempcpy(decoded, encoded.data, encoded.size) = '\0';
        key.size = MHD_http_unescape(decoded);
    }
    if (key.size > LAPSE_MAX_KEY_SIZE)
        return reply_text(MHD_HTTP_URI_TOO_LONG, "the key is over the limit of 4096 bytes\n");
    if (key.size == 0)
        return reply_text(MHD_HTTP_BAD_REQUEST, "the key is missing after /keys/\n");
    if (strcmp(method, MHD_HTTP_METHOD_POST) == 0)
        return take_beat(self, key);
    if (!is_get(method) && strcmp(method, MHD_HTTP_METHOD_DELETE) != 0)
        return wrong_method("POST, GET, HEAD, DELETE");
    if (!is_get(method) && text_equal(key, self->canary))
        return reply_text(MHD_HTTP_CONFLICT, "the key of --canary cannot be retired\n");
    return look_up(self->beats->judge, exchange, key, !is_get(method));
}

http_reply request_answer(http_service *self, http_exchange *exchange, const char *method,
                          const char *path)
{
    /* Another service's ?status=down must not pass for a sign of life. */
    if (MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, nullptr, nullptr) >
        0)
        return reply_text(MHD_HTTP_BAD_REQUEST,
                          "no request takes a query; in a key, write ? as %3F\n");
    text rest = text_of(path);
    if (text_skip(&rest, KEYS_PATH))
        return answer_for_key(self, exchange, method, rest);
    bool wants_metrics = strcmp(path, "/metrics") == 0;
    if (!wants_metrics && strcmp(path, "/down") != 0)
        return reply_text(MHD_HTTP_NOT_FOUND, "the paths are /keys/KEY, /down and /metrics\n");
    if (!is_get(method))
        return wrong_method("GET, HEAD");
    if (!wants_metrics && self->beats->judge->figures(self->beats->judge).away)
        return store_is_away();
    char head[METRICS_HEAD_MAX] = "";
    stream_form form = {"application/x-ndjson", head, put_status, SIZE_MAX};
    if (wants_metrics) {
        metrics_write_head(head, self->beats);
        form = (stream_form){"text/plain; version=0.0.4; charset=utf-8", head, metrics_put_key,
                             METRICS_MAX_KEYS};
    }
    return strcmp(method, MHD_HTTP_METHOD_HEAD) == 0 ? stream_head(&form)
                                                     : stream_reply(self, exchange, &form);
}
