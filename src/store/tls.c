/* SPDX-License-Identifier: MIT */
#include "tls.h"

#include <openssl/err.h>

#include <lapse/lapse.h>

static const char *configure(SSL_CTX *context, const char *ca_file, const char *cert_file,
                             const char *key_file)
{
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_mode(context, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_default_passwd_cb_userdata(context, ""); /* or it would ask on the terminal */
    if (!(ca_file ? SSL_CTX_load_verify_file(context, ca_file)
                  : SSL_CTX_set_default_verify_paths(context)))
        return "the CA file cannot be read, or holds no certificate in PEM";
    if (!cert_file)
        return key_file ? "a TLS key needs its certificate" : nullptr;
    if (!SSL_CTX_use_certificate_chain_file(context, cert_file))
        return "the TLS certificate's file cannot be read, or holds none in PEM";
    if (!SSL_CTX_use_PrivateKey_file(context, key_file ? key_file : cert_file, SSL_FILETYPE_PEM) ||
        !SSL_CTX_check_private_key(context))
        return "the TLS key cannot be read, has a passphrase, or is not the certificate's";
    return nullptr;
}

const char *lapse_tls_prepare(SSL_CTX **context, const char *ca_file, const char *cert_file,
                              const char *key_file)
{
    *context = SSL_CTX_new(TLS_client_method());
    const char *problem =
        *context ? configure(*context, ca_file, cert_file, key_file) : lapse_strerror(LAPSE_ENOMEM);
    ERR_clear_error();
    return problem;
}

SSL *lapse_tls_open(SSL_CTX *context, const char *host)
{
    SSL *tls = SSL_new(context);
    if (!tls)
        return nullptr;
    SSL_set_bio(tls, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_connect_state(tls);
    /* RFC 6066 keeps an address out of the server's name. */
    X509_VERIFY_PARAM *wanted = SSL_get0_param(tls);
    if (SSL_get_rbio(tls) && SSL_get_wbio(tls) &&
        (X509_VERIFY_PARAM_set1_ip_asc(wanted, host) ||
         (X509_VERIFY_PARAM_set1_host(wanted, host, 0) && SSL_set_tlsext_host_name(tls, host))))
        return tls;
    SSL_free(tls);
    return nullptr;
}

static tls_result result_of(SSL *tls, int returned)
{
    int error = SSL_get_error(tls, returned);
    if (error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ)
        return (tls_result){};
    long verdict = SSL_get_verify_result(tls);
    const char *reason = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                              : ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return (tls_result){reason ? reason : "it closed the connection", error == SSL_ERROR_SSL};
}

tls_result lapse_tls_seal(SSL *tls, byte_queue *plain, byte_queue *wire)
{
    tls_result result = {};
    if (plain->size > 0) {
        size_t taken = 0;
        ERR_clear_error();
        result = result_of(tls, SSL_write_ex(tls, bytes_front(plain), plain->size, &taken));
        lapse_bytes_take(plain, taken);
    }
    size_t size = BIO_ctrl_pending(SSL_get_wbio(tls));
    char *room = size ? lapse_bytes_add(wire, size) : nullptr;
    if (room)
        BIO_read_ex(SSL_get_wbio(tls), room, size, &size);
    return size && !room ? (tls_result){lapse_strerror(LAPSE_ENOMEM), false} : result;
}

tls_result lapse_tls_unseal(SSL *tls, const char *bytes, size_t size, redisReader *reader)
{
    if (!BIO_write_ex(SSL_get_rbio(tls), bytes, size, &size))
        return (tls_result){lapse_strerror(LAPSE_ENOMEM), false};
    char plain[16384];
    ERR_clear_error();
    while (SSL_read_ex(tls, plain, sizeof plain, &size))
        redisReaderFeed(reader, plain, size);
    return result_of(tls, 0);
}
