/* SPDX-License-Identifier: MIT */
/*
 * Loopback keeps other machines out, but not a web page in a browser on this one. Its requests
 * carry an Origin header; or, if its site's name was pointed at 127.0.0.1, that name as their Host.
 */
#include "access.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "report.h"

/* Blanks around a header's value are not part of it. */
static bool fits_a_header(text secret)
{
    for (size_t i = 0; i < secret.size; i++)
        if (((unsigned char)secret.data[i] < ' ' && secret.data[i] != '\t') ||
            secret.data[i] == 0x7f)
            return false;
    return text_trim(secret).size == secret.size && secret.size < MAX_HEAD_SIZE;
}

static int take_secret(text *secret, const char *variable, bool may_be_empty)
{
    const char *value = getenv(variable);
    *secret = text_of(value ? value : "");
    if (value && !secret->size && !may_be_empty)
        return report_usage("watch", "%s is empty; give it a secret, or unset it", variable);
    if (!fits_a_header(*secret))
        return report_usage("watch",
                            "no request could carry %s: it has a newline or another control "
                            "character, has a blank at either end, or is too long",
                            variable);
    return STATUS_DONE;
}

int access_open(http_access *self)
{
    int status = take_secret(&self->token, "LAPSE_HTTP_TOKEN", true);
    if (status || (status = take_secret(&self->beat_token, "LAPSE_HTTP_BEAT_TOKEN", false)))
        return status;
    if (self->token.size && text_equal(self->token, self->beat_token))
        return report_usage("watch", "LAPSE_HTTP_BEAT_TOKEN is the same as LAPSE_HTTP_TOKEN, so it "
                                     "could do more than beat");
    return STATUS_DONE;
}

static bool is_local_host(text authority)
{
    const char *end = text_end(authority), *port = end;
    while (port > authority.data && is_digit(port[-1]))
        port--;
    bool has_port = port > authority.data && port[-1] == ':';
    text host = text_between(authority.data, has_port ? port - 1 : end);
    char digits[INET_ADDRSTRLEN] = "";
    struct in_addr address;
    if (host.size < sizeof digits)
        memcpy(digits, host.data, host.size);
    return text_is_one_of(host, WORDS("localhost", "localhost.", "[::1]")) ||
           (inet_pton(AF_INET, digits, &address) == 1 &&
            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

/* The time that this takes tells nothing of where they differ. */
static bool is_same_secret(text given, text secret)
{
    volatile size_t difference = given.size ^ secret.size;
    for (size_t i = 0; i < given.size; i++)
        difference |= (unsigned char)(given.data[i] ^ secret.data[i % secret.size]);
    return difference == 0;
}

static bool has_token(const char *header, text token)
{
    static const char scheme[] = "Bearer ";
    return header && token.size && strncasecmp(header, scheme, strlen(scheme)) == 0 &&
           is_same_secret(text_trim(text_of(header + strlen(scheme))), token);
}

http_reply access_check(const http_access *self, struct MHD_Connection *connection, text authority,
                        bool is_beat)
{
    const char *host = request_header(connection, MHD_HTTP_HEADER_HOST);
    if (host && !authority.data)
        authority = text_of(host);
    if (self->loopback && request_header(connection, MHD_HTTP_HEADER_ORIGIN))
        return reply_text(MHD_HTTP_FORBIDDEN, "a request with an Origin header is refused\n");
    if (self->loopback && authority.data && !is_local_host(authority))
        return reply_text(MHD_HTTP_FORBIDDEN, "the Host must be localhost or a loopback address\n");

    const char *given = request_header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!access_has_secret(self) || has_token(given, self->token))
        return (http_reply){};
    if (!has_token(given, self->beat_token))
        return with_header(
            reply_text(MHD_HTTP_UNAUTHORIZED, "the bearer token is missing or wrong\n"),
            MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    return is_beat ? (http_reply){}
                   : reply_text(MHD_HTTP_FORBIDDEN, "this token allows only POST /keys/KEY\n");
}
