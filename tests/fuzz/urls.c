/* SPDX-License-Identifier: MIT */
/*
 * A store's URL, and a cluster's redirection. Whatever is accepted reads the same when it is
 * written out in full, and any bytes make a password that comes back as it went in. Nothing is
 * connected to.
 */
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../src/store/url.h"

static void write_escaped(FILE *out, const char *text)
{
    for (; *text; text++)
        fprintf(out, "%%%02x", (unsigned char)*text);
}

static void check_round_trip(const store_url *url)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs("redis://", out);
    write_escaped(out, url->user);
    fputc(':', out);
    write_escaped(out, url->password);
    fprintf(out, "@[%s]:%u/%u", url->seeds[0].host, url->seeds[0].port, url->database);
    fclose(out);
    static store_url again;
    assert(!lapse_url_parse(text, nullptr, &again));
    assert(strcmp(again.user, url->user) == 0 && strcmp(again.password, url->password) == 0);
    assert(strcmp(again.seeds[0].host, url->seeds[0].host) == 0);
    assert(again.seeds[0].port == url->seeds[0].port && again.database == url->database);
    free(text);
}

static void check_url(const char *text)
{
    static store_url url;
    if (lapse_url_parse(text, nullptr, &url))
        return;
    const char *last_at = strrchr(text, '@');
    assert(url.seeds[0].host[0] && url.seeds[0].port > 0);
    assert(strstr(last_at ? last_at : text, url.seeds[0].host)); /* messages show the host */
    check_round_trip(&url);
}

static void check_as_password(const char *password)
{
    static store_url url;
    char *text;
    assert(asprintf(&text, "redis://:%s@localhost", password) > 0);
    const char *problem = lapse_url_parse(text, nullptr, &url);
    if (!strchr(password, '%'))
        assert(problem ? strlen(password) > MAX_CREDENTIAL : strcmp(url.password, password) == 0);
    assert(problem || strcmp(url.seeds[0].host, "localhost") == 0);
    free(text);
}

static void check_redirection(const char *text)
{
    address target = {"before", 0};
    if (!lapse_url_parse_redirection(text, &target))
        return;
    assert(target.port > 0 && target.port == strtoul(strrchr(text, ':') + 1, nullptr, 10));
    assert(strcmp(target.host, "before") == 0 ||
           strncmp(text, target.host, strlen(target.host)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *with_scheme;
    assert(text && asprintf(&with_scheme, "redis://%s", text) > 0);
    check_url(text);
    check_url(with_scheme);
    check_as_password(text);
    check_redirection(text);
    free(with_scheme);
    free(text);
    return 0;
}
