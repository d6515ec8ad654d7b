/* SPDX-License-Identifier: MIT */
/* The subjects whose timers are numbers. */
#include <semaphore.h>

#include <lapse/atomic_timetable.h>

#include "subject.h"

/* ---- The floor: an array, which nobody could search ---- */

static _Atomic uint64_t *words;

static void open_words(size_t timers)
{
    words = aligned_alloc(128, (timers + 15) / 16 * 128);
    require(words, "no memory");
}

static bool exchange_word(size_t timer, uint64_t now, uint64_t delay)
{
    return atomic_exchange(&words[timer], now + delay) != 1;
}

static bool clear_word(size_t timer)
{
    return atomic_exchange(&words[timer], 0) != 0;
}

static void *call_words(void *self)
{
    return call_nonstop(self, exchange_word, exchange_word, clear_word);
}

static void close_words(void)
{
    free(words);
}

const subject bare_exchange = {"exchange", open_words, exchange_word, call_words, close_words};

/* ---- The atomic timetable, with its taker asleep ---- */

static lapse_atomic_timetable *table;
static pthread_t taker;
static sem_t bell;
static atomic_bool is_open;

static void *take(void *)
{
    while (is_open) {
        struct timespec until = timespec_of(lapse_atomic_timetable_next(table));
        sem_clockwait(&bell, CLOCK_MONOTONIC, &until);
        require(!lapse_atomic_timetable_take(table, now_ns(), &(lapse_due){}, 1), "one came due");
    }
    return nullptr;
}

static void open_atomic(size_t timers)
{
    table = lapse_atomic_timetable_new(timers);
    require(table, "no memory");
    sem_init(&bell, 0, 0);
    is_open = true;
    taker = spawn(take, nullptr);
}

static inline bool set_atomic(size_t timer, uint64_t now, uint64_t delay)
{
    int result = lapse_atomic_timetable_set(table, timer, now + delay);
    return result == 0 || (result == LAPSE_WAKE && sem_post(&bell) == 0);
}

static inline bool extend_atomic(size_t timer, uint64_t now, uint64_t delay)
{
    return lapse_atomic_timetable_extend(table, timer, now + delay);
}

static inline bool stop_atomic(size_t timer)
{
    return lapse_atomic_timetable_stop(table, timer);
}

static void *call_atomic(void *self)
{
    return call_nonstop(self, set_atomic, extend_atomic, stop_atomic);
}

static void close_atomic(void)
{
    is_open = false;
    sem_post(&bell);
    pthread_join(taker, nullptr);
    sem_destroy(&bell);
    lapse_atomic_timetable_free(table);
}

const subject atomic_timetable = {"atomic", open_atomic, set_atomic, call_atomic, close_atomic};

static inline bool set_from_clock(size_t timer, uint64_t, uint64_t delay)
{
    return set_atomic(timer, now_ns(), delay);
}

static inline bool extend_from_clock(size_t timer, uint64_t, uint64_t delay)
{
    return extend_atomic(timer, now_ns(), delay);
}

static void *call_with_clock(void *self)
{
    return call_nonstop(self, set_from_clock, extend_from_clock, stop_atomic);
}

const subject atomic_timetable_with_clock = {"atomic+clock", open_atomic, set_atomic,
                                             call_with_clock, close_atomic};

/* ---- The timetable under a mutex ---- */

static lapse_timetable *plain;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void open_locked(size_t timers)
{
    plain = lapse_timetable_new(timers);
    require(plain, "no memory");
}

static inline bool set_locked(size_t timer, uint64_t now, uint64_t delay)
{
    pthread_mutex_lock(&mutex);
    int error = lapse_timetable_set(plain, timer, now + delay);
    pthread_mutex_unlock(&mutex);
    return !error;
}

static inline bool stop_locked(size_t timer)
{
    return set_locked(timer, 0, LAPSE_NEVER);
}

static void *call_locked(void *self)
{
    return call_nonstop(self, set_locked, set_locked, stop_locked);
}

static void close_locked(void)
{
    lapse_timetable_free(plain);
}

const subject locked_timetable = {"mutex", open_locked, set_locked, call_locked, close_locked};
