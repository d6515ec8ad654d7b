/* SPDX-License-Identifier: MIT */
#include "threads.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "random.h"

static void (*racer)(size_t number);
static atomic_size_t begun, finished;

static void nap(long ns)
{
    nanosleep(&(struct timespec){.tv_nsec = ns}, nullptr);
}

static void stall(int)
{
    int error = errno;
    nap(100'000);
    errno = error;
}

static void *race(void *)
{
    racer(begun++);
    finished++;
    return nullptr;
}

void threads_race(size_t count, void (*run)(size_t number), uint64_t seed)
{
    racer = run;
    begun = finished = 0;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = stall, .sa_flags = SA_RESTART}, nullptr);
    pthread_t threads[MOST_RACERS];
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], nullptr, race, nullptr) != 0)
            abort();
    while (finished < count) {
        pthread_kill(threads[random_below(&seed, count)], SIGUSR1);
        nap((long)random_below(&seed, 50'000));
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], nullptr);
}
