/* SPDX-License-Identifier: MIT */
/* The command line of `lapse watch`. */
#ifndef CLI_WATCH_OPTIONS_H
#define CLI_WATCH_OPTIONS_H

#include <stdint.h>

#include "input/options.h"
#include "text.h"

typedef struct {
    char host[256];   /* empty: loopback */
    const char *port; /* in digits */
} listen_address;

/* Durations are nanoseconds. What was not given is zero, but for `max_keys`. */
typedef struct {
    uint64_t timeout, grace, forget;
    size_t max_keys;
    input_options input;
    listen_address udp, http;
    const char *timeouts, *expect, *state;
    text canary;
    const char *store, *name, *watcher;
    const char *tls_ca, *tls_cert, *tls_key;
    bool set_timeouts, json, help;
} watch_options;

/* Returns 0, or reports bad usage. */
int watch_options_parse(int argc, char **argv, watch_options *options);

extern const char watch_help[];

#endif
