/* SPDX-License-Identifier: MIT */
#include "signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/eventfd.h>

static atomic_bool stop_asked, list_asked;
static int wake_up;

static void take_note(int number)
{
    int saved = errno;
    *(number == SIGUSR1 ? &list_asked : &stop_asked) = true;
    eventfd_write(wake_up, 1);
    errno = saved;
}

int signals_catch(void)
{
    wake_up = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (wake_up < 0)
        return -1;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct sigaction action = {.sa_handler = take_note, .sa_flags = SA_RESTART}, before;
    sigaction(SIGUSR1, &action, nullptr);

    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    action.sa_flags |= (int)SA_RESETHAND;
    for (size_t i = 0; i < sizeof stops / sizeof stops[0]; i++) {
        sigaction(stops[i], nullptr, &before);
        if (before.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(stops[i], &action, nullptr);
    }
    return wake_up;
}

bool signals_ask_to_stop(void)
{
    return stop_asked;
}

bool signals_take(void)
{
    eventfd_t count;
    eventfd_read(wake_up, &count);
    return atomic_exchange(&list_asked, false);
}
