/* SPDX-License-Identifier: MIT */
/* Threads, locks, forks and secrets, on Linux and other POSIX systems. */
#include "posix.h"
#include "../compiler.h"

#ifndef _WIN32

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __APPLE__
#include <sys/random.h>
#endif

bool lapse_system_lock_init(system_lock *lock)
{
    return posix_succeeded(pthread_mutex_init(lock, nullptr));
}

void lapse_system_lock_free(system_lock *lock)
{
    pthread_mutex_destroy(lock);
}

void lapse_system_lock(system_lock *lock)
{
    pthread_mutex_lock(lock);
}

bool lapse_system_try_lock(system_lock *lock)
{
    return pthread_mutex_trylock(lock) == 0;
}

void lapse_system_unlock(system_lock *lock)
{
    pthread_mutex_unlock(lock);
}

bool lapse_system_condition_init(system_condition *condition)
{
    return posix_succeeded(pthread_cond_init(condition, nullptr));
}

void lapse_system_condition_free(system_condition *condition)
{
    pthread_cond_destroy(condition);
}

void lapse_system_wait(system_condition *condition, system_lock *lock)
{
    int cancel = posix_forbid_cancel();
    pthread_cond_wait(condition, lock);
    posix_allow_cancel(cancel);
}

void lapse_system_wake_all(system_condition *condition)
{
    pthread_cond_broadcast(condition);
}

static void *run_job(void *job)
{
    ((system_job *)job)->run(job);
    return nullptr;
}

/* A fault's signal, if blocked, would skip the program's handler. */
bool lapse_system_spawn(system_job *job)
{
    static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(&job->thread, nullptr, run_job, job);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return posix_succeeded(error);
}

void lapse_system_join(system_job *job)
{
    int cancel = posix_forbid_cancel();
    pthread_join(job->thread, nullptr);
    posix_allow_cancel(cancel);
}

void lapse_system_end_thread(void)
{
    pthread_exit(nullptr);
}

void lapse_system_detach(system_job *job)
{
    pthread_detach(job->thread);
}

void lapse_system_name_thread([[maybe_unused]] const char *name)
{
#ifdef __APPLE__
    pthread_setname_np(name);
#elif defined(__linux__) || defined(__FreeBSD__)
    pthread_setname_np(pthread_self(), name);
#endif
}

bool lapse_system_runs(const system_job *job)
{
    return lapse_system_is_self(job->thread);
}

system_thread_id lapse_system_self(void)
{
    return pthread_self();
}

bool lapse_system_is_self(system_thread_id id)
{
    return pthread_equal(id, pthread_self());
}

/*
 * getpid is a system call, so it is asked only during a fork. It is needed then, because the
 * program's own handlers may run in the child before ours does.
 */
constexpr unsigned FORK_UNDER_WAY = 1 << 16; /* the generation is below, and these above */
_Atomic unsigned lapse_system_settled_generation;
static pid_t generation_pid; /* written while there is one thread to see it */
static int fork_watch_error;

static void begin_fork(void)
{
    lapse_system_settled_generation += FORK_UNDER_WAY;
}

static void end_fork_in_parent(void)
{
    if (lapse_system_settled_generation >= FORK_UNDER_WAY) /* the handlers may be newer than it */
        lapse_system_settled_generation -= FORK_UNDER_WAY;
}

static void end_fork_in_child(void)
{
    generation_pid = getpid();
    lapse_system_settled_generation = (lapse_system_settled_generation + 1) % FORK_UNDER_WAY;
}

static void watch_forks(void)
{
    generation_pid = getpid();
    fork_watch_error = pthread_atfork(begin_fork, end_fork_in_parent, end_fork_in_child);
}

bool lapse_system_watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return posix_succeeded(fork_watch_error);
}

unsigned lapse_system_generation(void)
{
    unsigned settled = lapse_system_settled_generation;
    return (settled + (settled >= FORK_UNDER_WAY && getpid() != generation_pid)) % FORK_UNDER_WAY;
}

bool lapse_system_random(unsigned char *bytes, size_t size)
{
    return getentropy(bytes, size) == 0;
}

void lapse_system_use_huge_pages([[maybe_unused]] void *block, [[maybe_unused]] size_t size)
{
#ifdef MADV_HUGEPAGE
    madvise(block, size, MADV_HUGEPAGE);
#endif
}

#endif
