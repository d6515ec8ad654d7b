/* SPDX-License-Identifier: MIT */
/*
 * Loopback keeps other machines out, but not a web page in a browser on this one. Its requests
 * carry an Origin header; or, if its site's name was pointed at 127.0.0.1, that name as their Host.
 */
#include "access.h"

#include <arpa/inet.h>

#include "text.h"

static bool is_local_host(const char *header)
{
    const char *port = strrchr(header, ':');
    text host = port && !strchr(port, ']') ? text_between(header, port) : text_of(header);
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

static bool has_token(const char *header, const char *token)
{
    static const char scheme[] = "Bearer ";
    return header && strncasecmp(header, scheme, strlen(scheme)) == 0 &&
           is_same_secret(text_trim(text_of(header + strlen(scheme))), text_of(token));
}

http_reply access_check(const http_access *self, struct MHD_Connection *connection)
{
    const char *host = request_header(connection, MHD_HTTP_HEADER_HOST);
    if (self->loopback && request_header(connection, MHD_HTTP_HEADER_ORIGIN))
        return reply_text(MHD_HTTP_FORBIDDEN, "a request with an Origin header is refused\n");
    if (self->loopback && host && !is_local_host(host))
        return reply_text(MHD_HTTP_FORBIDDEN, "the Host must be localhost or a loopback address\n");
    if (self->token &&
        !has_token(request_header(connection, MHD_HTTP_HEADER_AUTHORIZATION), self->token))
        return with_header(
            reply_text(MHD_HTTP_UNAUTHORIZED, "the bearer token is missing or wrong\n"),
            MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    return (http_reply){};
}
