/* SPDX-License-Identifier: MIT */
#include "url.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define IPV6_BYTES NAME_BYTES ":%"

constexpr int SERVER_PORT = 6379;
constexpr int SENTINEL_PORT = 26379;

static bool skip(const char **text, const char *prefix)
{
    bool found = strncasecmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

static bool read_number(const char **text, uint32_t most, uint32_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long value = strtoul(*text, &end, 10);
    *text = end;
    *number = (uint32_t)value;
    return value <= most;
}

static bool read_port(const char **text, uint16_t *port)
{
    uint32_t number = 0;
    bool valid = read_number(text, UINT16_MAX, &number) && number > 0;
    *port = (uint16_t)number;
    return valid;
}

static bool set_host(address *target, const char *host, size_t size)
{
    if (size == 0 || size > MAX_HOST)
        return false;
    memcpy(target->host, host, size);
    target->host[size] = '\0';
    return true;
}

static const char *decode(const char *text, const char *end, char *credential)
{
    size_t size = 0;
    for (; text < end; text++) {
        char byte = *text;
        if (byte == '%') {
            if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
                return "a % in the URL's user or password must be written %25";
            byte = (char)strtoul((char[]){text[1], text[2], '\0'}, nullptr, 16);
            text += 2;
        }
        if (byte == '\0')
            return "the URL's user or password holds %00";
        if (size == MAX_CREDENTIAL)
            return "the URL's user or password is longer than 8192 bytes";
        credential[size++] = byte;
    }
    credential[size] = '\0';
    return nullptr;
}

/* People paste passwords unescaped, so the login runs to the last @, whatever comes before it. */
static const char *read_login(const char **text, store_url *url)
{
    const char *start = *text, *end = strrchr(start, '@');
    if (!end)
        return nullptr;
    *text = end + 1;
    const char *colon = memchr(start, ':', (size_t)(end - start));
    const char *problem = decode(start, colon ? colon : end, url->user);
    return problem || !colon ? problem : decode(colon + 1, end, url->password);
}

static const char *read_address(const char **text, address *server, uint16_t port)
{
    bool bracketed = skip(text, "[");
    size_t size = strspn(*text, bracketed ? IPV6_BYTES : NAME_BYTES);
    bool valid = set_host(server, *text, size);
    *text += size;
    if (!valid || (bracketed && !skip(text, "]")) || !strchr(":,/?", **text))
        return "the URL needs a host name, an IPv4 address, or an IPv6 address in [brackets]";
    server->port = port;
    if (skip(text, ":") && !(read_port(text, &server->port) && strchr(",/?", **text)))
        return "the URL's port must be a number from 1 to 65535";
    return nullptr;
}

static const char *read_place(const char **text, bool by_sentinel, store_url *url)
{
    do {
        if (url->seed_count == MAX_SEEDS)
            return "the URL has more than the limit of 16 addresses";
        const char *problem = read_address(text, &url->seeds[url->seed_count++],
                                           by_sentinel ? SENTINEL_PORT : SERVER_PORT);
        if (problem)
            return problem;
    } while (skip(text, ","));
    if (strchr(*text, '?'))
        return "the URL takes no ?options";
    if (!by_sentinel)
        return nullptr;
    size_t size = skip(text, "/") ? strspn(*text, NAME_BYTES) : 0;
    if (size == 0 || size > MAX_HOST || !strchr("/", (*text)[size]))
        return "the sentinels' addresses must be followed by /NAME, the name of the primary";
    memcpy(url->primary, *text, size);
    *text += size;
    return nullptr;
}

const char *lapse_url_parse(const char *text, const char *password, store_url *url)
{
    memset(url, 0, sizeof *url);
    bool known = skip(&text, "redis") || skip(&text, "valkey");
    url->tls = skip(&text, "s");
    bool by_sentinel = skip(&text, "+sentinel");
    if (!known || !skip(&text, "://"))
        return "the URL must start with redis://, rediss:// or redis+sentinel://";
    const char *problem = read_login(&text, url);
    if (problem || (problem = read_place(&text, by_sentinel, url)))
        return problem;
    if (skip(&text, "/") && *text && (!read_number(&text, INT32_MAX, &url->database) || *text))
        return "only a database number may follow the / in the URL";
    if (!url->password[0] && !copy_text(url->password, password, MAX_CREDENTIAL))
        return "the password is longer than 8192 bytes";
    /* Clients disagree on whether a lone word before the @ is the user or the password. */
    if (url->user[0] && !url->password[0])
        return "the URL has a user but no password: write USER:PASSWORD@ or :PASSWORD@";
    return nullptr;
}

bool lapse_url_parse_redirection(const char *text, address *target)
{
    const char *colon = strrchr(text, ':');
    if (!colon || text[strspn(text, IPV6_BYTES)])
        return false;
    const char *port = colon + 1;
    return read_port(&port, &target->port) && !*port &&
           (colon == text || set_host(target, text, (size_t)(colon - text)));
}
