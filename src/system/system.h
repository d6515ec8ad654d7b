/* SPDX-License-Identifier: MIT */
/*
 * All that liblapse asks of an operating system. Every file of this folder is compiled everywhere,
 * and is empty on the systems that it is not for:
 *
 *     posix.c         threads, locks, forks and secrets, on Linux and other POSIX systems
 *     linux.c         clocks, and an alarm that is a descriptor
 *     posix_clock.c   the same for other POSIX systems; LAPSE_PLAIN_POSIX picks it on Linux too
 *     windows.c       all of it
 *
 * Times are nanoseconds. No call is a cancellation point. One that returns false has set errno.
 */
#ifndef LAPSE_SYSTEM_SYSTEM_H
#define LAPSE_SYSTEM_SYSTEM_H

#include "../ticks.h"

#if defined(__linux__) && !defined(LAPSE_PLAIN_POSIX)
#define SYSTEM_IS_LINUX 1
#else
#define SYSTEM_IS_LINUX 0
#endif

#ifdef _WIN32
typedef void *system_lock, *system_condition; /* an SRWLOCK and a CONDITION_VARIABLE */
typedef unsigned long system_thread_id;
typedef void *system_thread;
#else
#include <pthread.h>
typedef pthread_mutex_t system_lock;
typedef pthread_cond_t system_condition;
typedef pthread_t system_thread_id, system_thread;
#endif

constexpr uint64_t SYSTEM_SECOND = 1'000'000'000;
constexpr size_t HUGE_PAGE_SIZE = 2 << 20;
constexpr size_t CACHE_LINE_SIZE = 64;

/* ---- Clocks ---- */

/* Only on Linux may `counts_suspension` be true. */
uint64_t lapse_system_clock(bool counts_suspension);

/* Whether cycle_count tells the age of a clock reading, as long as the coarse clock is unmoved. */
#if SYSTEM_IS_LINUX
bool lapse_system_clock_counts_cycles(void);
uint64_t lapse_system_coarse_clock(void);
#else
#define lapse_system_clock_counts_cycles() false
#define lapse_system_coarse_clock() UINT64_C(0)
#endif

/* The time from `now` until `at`, but at most a day: some systems refuse a wait of years. */
static inline uint64_t system_delay(uint64_t now, uint64_t at)
{
    return earlier(later(at, now) - now, UINT64_C(86400) * SYSTEM_SECOND);
}

/* ---- An alarm: a time on that clock, across a suspension too, for a thread to sleep until ---- */

typedef struct {
    int fd; /* readable once the time has come; -1 except on Linux */
#ifdef _WIN32
    void *timers[2]; /* for a delay, and for a date */
#elif SYSTEM_IS_LINUX
    bool blocks;
#else
    uint64_t at;
    system_condition changed;
    unsigned generation;
#endif
} system_alarm;

bool lapse_system_alarm_open(system_alarm *alarm, bool counts_suspension);
void lapse_system_alarm_close(system_alarm *alarm);

/* Replaces the time. LAPSE_NEVER is none. Hold the lock that a sleeper gives up. */
bool lapse_system_alarm_set(system_alarm *alarm, uint64_t at);

/*
 * Gives up `lock`, and returns without it once the time has come, or earlier. On Linux, an alarm
 * whose `fd` has been given up rings every millisecond.
 */
void lapse_system_alarm_sleep(system_alarm *alarm, system_lock *lock);

/* ---- Locks and threads ---- */

bool lapse_system_lock_init(system_lock *lock);
void lapse_system_lock_free(system_lock *lock);
void lapse_system_lock(system_lock *lock);
bool lapse_system_try_lock(system_lock *lock); /* leaves errno alone */
void lapse_system_unlock(system_lock *lock);

bool lapse_system_condition_init(system_condition *condition);
void lapse_system_condition_free(system_condition *condition);
void lapse_system_wait(system_condition *condition, system_lock *lock);
void lapse_system_wake_all(system_condition *condition);

/* It stays in place for as long as the thread runs. */
typedef struct system_job {
    void (*run)(struct system_job *job);
    system_thread thread;
} system_job;

/* The thread blocks every signal but those that a fault raises. */
bool lapse_system_spawn(system_job *job);
void lapse_system_join(system_job *job);
void lapse_system_detach(system_job *job);       /* in place of a join */
void lapse_system_name_thread(const char *name); /* the caller's, where the system has names */
void lapse_system_end_thread(void);
bool lapse_system_runs(const system_job *job); /* whether the caller is its thread */
system_thread_id lapse_system_self(void);
bool lapse_system_is_self(system_thread_id id);

/* ---- The process ---- */

/* From then on, the generation is one higher in the child of each fork. */
bool lapse_system_watch_forks(void);
unsigned lapse_system_generation(void);

/* That generation, or with a fork under way some other number. */
[[gnu::visibility("hidden")]] extern _Atomic unsigned lapse_system_settled_generation;

static inline bool system_generation_is(unsigned generation)
{
    return LIKELY(generation == lapse_system_settled_generation) ||
           generation == lapse_system_generation();
}

/* Fills `bytes`, at most 256, with a secret. */
bool lapse_system_random(unsigned char *bytes, size_t size);

/*
 * Asks for huge pages under a block that is aligned to one. With a million keys on small pages,
 * nearly every cache miss also walks the page table. It is only a hint.
 */
void lapse_system_use_huge_pages(void *block, size_t size);

#endif
