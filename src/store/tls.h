/* SPDX-License-Identifier: MIT */
/* TLS between byte queues. It never touches a socket, so it cannot block or raise SIGPIPE. */
#ifndef LAPSE_STORE_TLS_H
#define LAPSE_STORE_TLS_H

#include "bytes.h"

#include <hiredis.h>
#include <openssl/ssl.h>

typedef struct {
    const char *problem; /* in static storage; or NULL */
    bool refused;        /* it is about the protocol or a certificate, and not the connection */
} tls_result;

/* Any file may be NULL. Sets `context`, for SSL_CTX_free. Returns NULL, or what is wrong. */
const char *lapse_tls_prepare(SSL_CTX **context, const char *ca_file, const char *cert_file,
                              const char *key_file);

/* A client that accepts only a certificate for `host`. NULL: no memory. */
SSL *lapse_tls_open(SSL_CTX *context, const char *host);

/* Moves the handshake on, and then all of `plain`, to `wire`. */
tls_result lapse_tls_seal(SSL *tls, byte_queue *plain, byte_queue *wire);

/* Takes bytes from the wire, and feeds `reader` with what they hold. */
tls_result lapse_tls_unseal(SSL *tls, const char *bytes, size_t size, redisReader *reader);

#endif
