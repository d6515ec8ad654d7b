/* SPDX-License-Identifier: MIT */
#include "listener.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "report.h"

static struct sockaddr_in *as_four(const struct addrinfo *place)
{
    return (void *)place->ai_addr;
}

static struct sockaddr_in6 *as_six(const struct addrinfo *place)
{
    return (void *)place->ai_addr;
}

static in_port_t *port_of(const struct addrinfo *place)
{
    return place->ai_family == AF_INET ? &as_four(place)->sin_port : &as_six(place)->sin6_port;
}

static bool is_loopback(const struct addrinfo *place)
{
    if (place->ai_family == AF_INET)
        return ntohl(as_four(place)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&as_six(place)->sin6_addr);
}

typedef struct {
    char string[NI_MAXHOST + sizeof "[]:65535"];
} address_text;

static address_text address_format(const struct addrinfo *place)
{
    char host[NI_MAXHOST] = "?";
    getnameinfo(place->ai_addr, place->ai_addrlen, host, sizeof host, nullptr, 0, NI_NUMERICHOST);
    address_text result;
    snprintf(result.string, sizeof result.string, place->ai_family == AF_INET ? "%s:%u" : "[%s]:%u",
             host, ntohs(*port_of(place)));
    return result;
}

/* Returns 0 or an errno. A port of 0 in `place` becomes the one that the system picked. */
static int listen_at(listener *self, struct addrinfo *place)
{
    int descriptor = socket(place->ai_family, place->ai_socktype | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return errno;
    bool stream = place->ai_socktype == SOCK_STREAM;
    if (stream) /* a restart need not wait for the last run's connections to fade */
        setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(descriptor, place->ai_addr, place->ai_addrlen) != 0 ||
        (stream && listen(descriptor, SOMAXCONN) != 0) ||
        getsockname(descriptor, place->ai_addr, &place->ai_addrlen) != 0) {
        int error = errno;
        close(descriptor);
        return error;
    }
    self->sockets[self->count++] = descriptor;
    return 0;
}

/* A hosts file may list an address twice. */
static bool listed_before(const struct addrinfo *places, const struct addrinfo *place)
{
    while (places->ai_addrlen != place->ai_addrlen ||
           memcmp(places->ai_addr, place->ai_addr, place->ai_addrlen) != 0)
        places = places->ai_next;
    return places != place;
}

constexpr int RETRY = -1;
constexpr int PORT_TRIES = 16;

/* An address that this machine lacks, such as ::1 with IPv6 off, matters only if it has none. */
static int listen_at_each(listener *self, struct addrinfo *places, in_port_t port, bool may_retry)
{
    char bound[MAX_SOCKETS * (sizeof(address_text) + sizeof " and ")], *end = bound;

    for (struct addrinfo *at = places; at && self->count < MAX_SOCKETS; at = at->ai_next) {
        *port_of(at) = port;
        if (self->count > 0 && listed_before(places, at))
            continue;
        int error = listen_at(self, at);
        bool lacking = error == EADDRNOTAVAIL || error == EAFNOSUPPORT;
        if (lacking && (self->count > 0 || at->ai_next))
            continue;
        if (error == EADDRINUSE && may_retry)
            return RETRY;
        if (error)
            return report_failure("cannot listen on %s: %s", address_format(at).string,
                                  strerror(error));
        port = *port_of(at);
        end = stpcpy(stpcpy(end, end == bound ? "" : " and "), address_format(at).string);
    }
    report("%s on %s", places->ai_socktype == SOCK_STREAM ? "serving HTTP" : "listening", bound);
    return 0;
}

/* The port that the system picks for one address may be taken at another. */
static int listen_on_one_port(listener *self, struct addrinfo *places)
{
    in_port_t port = *port_of(places);
    int status = RETRY;
    for (int tries = 1; status == RETRY; tries++) {
        listener_close(self);
        status = listen_at_each(self, places, port, port == 0 && tries < PORT_TRIES);
    }
    return status;
}

int listener_open(listener *self, const listen_address *address, int type, const char *refusal)
{
    /* With no host and no AI_PASSIVE, the addresses are the loopback ones. */
    struct addrinfo wanted = {.ai_socktype = type, .ai_flags = AI_NUMERICSERV}, *places;
    int error =
        getaddrinfo(*address->host ? address->host : nullptr, address->port, &wanted, &places);
    if (error)
        return report_failure("cannot find host %s: %s", QUOTED(address->host),
                              error == EAI_SYSTEM ? strerror(errno) : gai_strerror(error));
    self->loopback = is_loopback(places);
    for (const struct addrinfo *at = places->ai_next; at; at = at->ai_next)
        self->loopback &= is_loopback(at);
    int status = refusal && !self->loopback ? report_usage("watch", "%s is not loopback: %s",
                                                           QUOTED(address->host), refusal)
                                            : listen_on_one_port(self, places);
    freeaddrinfo(places);
    return status;
}

struct pollfd *listener_waits(const listener *self, struct pollfd *waits)
{
    for (size_t i = 0; i < self->count; i++)
        *waits++ = (struct pollfd){self->sockets[i], POLLIN, 0};
    return waits;
}

void listener_close(listener *self)
{
    while (self->count > 0)
        close(self->sockets[--self->count]);
}
