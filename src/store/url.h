/* SPDX-License-Identifier: MIT */
/* Where the store is, and how to log in. No message from here quotes the URL: it holds a secret. */
#ifndef LAPSE_STORE_URL_H
#define LAPSE_STORE_URL_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* What the name of a host, or of a monitor, is made of. */
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* Cloud services hand out signed tokens of a few kilobytes as passwords. */
constexpr size_t MAX_HOST = 253;
constexpr size_t MAX_CREDENTIAL = 8192;
constexpr size_t MAX_SEEDS = 16;

typedef struct {
    char host[MAX_HOST + 1]; /* an IPv6 address has no brackets */
    uint16_t port;
} address;

static inline bool is_same_address(const address *one, const address *other)
{
    return one->port == other->port && strcmp(one->host, other->host) == 0;
}

typedef struct {
    address seeds[MAX_SEEDS]; /* of servers, or of sentinels */
    size_t seed_count;
    bool tls;
    char primary[MAX_HOST + 1]; /* its name among sentinels; empty if the seeds are servers */
    char user[MAX_CREDENTIAL + 1], password[MAX_CREDENTIAL + 1]; /* empty: none */
    uint32_t database;
} store_url;

/* NULL leaves it empty. False if it does not fit. */
static inline bool copy_text(char *to, const char *text, size_t limit)
{
    return !text || snprintf(to, limit + 1, "%s", text) <= (int)limit;
}

static inline bool has_choice_of_servers(const store_url *url)
{
    return url->seed_count > 1 || url->primary[0];
}

/* `password`, which may be NULL, stands in for a missing one. Returns NULL, or what is wrong. */
const char *lapse_url_parse(const char *text, const char *password, store_url *url);

/* Reads the "HOST:PORT" of a redirection. With no host, it leaves the one that is in `target`. */
bool lapse_url_parse_redirection(const char *text, address *target);

#endif
