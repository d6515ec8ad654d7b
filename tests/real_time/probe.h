/* SPDX-License-Identifier: MIT */
/* A task that records its runs, and whose callback a test can hold open. */
#ifndef TESTS_REAL_TIME_PROBE_H
#define TESTS_REAL_TIME_PROBE_H

#include <stdatomic.h>

#include <lapse/service.h>

#include "support/test.h"
#include "timing.h"

typedef struct probe probe;
struct probe {
    lapse_task task;
    void (*then)(lapse_service *service, probe *self); /* the callback's last act, or NULL */
    _Atomic uint64_t due_ns;
    atomic_int begun, ended;
    atomic_int result; /* for `then` */
    atomic_bool held;  /* the callback waits while this is set */
    atomic_bool early;
};

static inline void probe_run(lapse_service *service, lapse_task *task)
{
    probe *self = lapse_container_of(task, probe, task);
    if (now_ns() < self->due_ns)
        self->early = true;
    self->begun++;
    AWAIT(!self->held);
    if (self->then)
        self->then(service, self);
    self->ended++;
}

static inline void probe_init(probe *self, void (*then)(lapse_service *, probe *))
{
    *self = (probe){.then = then};
    lapse_task_init(&self->task, probe_run);
}

static inline int probe_start(lapse_service *service, probe *self, uint64_t delay_ns)
{
    self->due_ns = saturating_sum(now_ns(), delay_ns);
    return lapse_service_start(service, &self->task, delay_ns);
}

/* Returns with the probe's callback begun and held. */
static inline void probe_hold(lapse_service *service, probe *self,
                              void (*then)(lapse_service *, probe *))
{
    probe_init(self, then);
    self->held = true;
    assert_int_equal(probe_start(service, self, 0), 0);
    AWAIT(self->begun);
}

/* Returns once everything that is due within `delay_ns` has run. */
static inline void let_pass(lapse_service *service, uint64_t delay_ns)
{
    probe marker;
    probe_init(&marker, nullptr);
    assert_int_equal(probe_start(service, &marker, delay_ns), 0);
    AWAIT(marker.ended);
    lapse_service_stop_wait(service, &marker.task);
}

/* cmocka fixtures: *state is a service with the defaults. */
static inline int service_setup(void **state)
{
    return (*state = lapse_service_new(nullptr)) ? 0 : -1;
}

static inline int service_teardown(void **state)
{
    lapse_service_free(*state);
    return 0;
}

#define SERVICE_TEST(name) cmocka_unit_test_setup_teardown(name, service_setup, service_teardown)

#endif
