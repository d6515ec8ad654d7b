/* SPDX-License-Identifier: MIT */
#include "lookup.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct lookup {
    atomic_int owners; /* the caller, and the thread until it is done */
    address target;
    struct addrinfo *found;
    int error, system_error;
};

static void resolve(lookup *search, int flags)
{
    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%u", search->target.port);
    struct addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    search->error = getaddrinfo(search->target.host, port, &hints, &search->found);
    search->system_error = errno;
}

static void *resolve_name(void *search)
{
    resolve(search, 0);
    lapse_lookup_free(search);
    return nullptr;
}

lookup *lapse_lookup_start(const address *target)
{
    lookup *search = calloc(1, sizeof *search);
    if (!search)
        return nullptr;
    search->target = *target;
    resolve(search, AI_NUMERICHOST);
    atomic_init(&search->owners, search->error ? 2 : 1);
    if (!search->error)
        return search;

    /* The thread inherits a full mask, so that it takes none of the program's signals. */
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, nullptr, resolve_name, search);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (error) {
        free(search);
        errno = error;
        return nullptr;
    }
    pthread_detach(thread);
    return search;
}

bool lapse_lookup_done(const lookup *search, const struct addrinfo **found, const char **problem)
{
    if (atomic_load(&search->owners) > 1)
        return false;
    *found = search->error ? nullptr : search->found;
    *problem =
        search->error == EAI_SYSTEM ? strerror(search->system_error) : gai_strerror(search->error);
    return true;
}

void lapse_lookup_free(lookup *search)
{
    if (!search || atomic_fetch_sub(&search->owners, 1) > 1)
        return;
    if (!search->error)
        freeaddrinfo(search->found);
    free(search);
}
