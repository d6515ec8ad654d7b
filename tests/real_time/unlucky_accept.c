/* SPDX-License-Identifier: MIT */
/* An accept4 that first gives each error that Linux may pass on from a new connection. */
#include <errno.h>
#include <stddef.h>
#include <sys/socket.h>

int __real_accept4(int listener, struct sockaddr *peer, socklen_t *length, int flags);

int __wrap_accept4(int listener, struct sockaddr *peer, socklen_t *length, int flags)
{
    static const int errors[] = {ECONNABORTED, ENETDOWN,     EPROTO,     ENOPROTOOPT, EHOSTDOWN,
                                 ENONET,       EHOSTUNREACH, EOPNOTSUPP, ENETUNREACH};
    static size_t given;
    if (given == sizeof errors / sizeof errors[0])
        return __real_accept4(listener, peer, length, flags);
    errno = errors[given++];
    return -1;
}
