/* SPDX-License-Identifier: MIT */
/* Real event loops behind one interface, so that every test of a driver runs on each. */
#ifndef TESTS_REAL_TIME_LOOP_H
#define TESTS_REAL_TIME_LOOP_H

#include <lapse/driver.h>

/* One loop is open at a time. Beside its driver it watches a descriptor, for input. */
typedef struct {
    const char *name;
    /* NULL if the system does not allow this loop. */
    lapse_driver *(*open)(const lapse_driver_options *options, int input);
    /* Blocks until something happens, and handles it. Returns whether there was input. */
    bool (*turn)(void);
    void (*free_driver)(void);
    void (*close)(void);
    /* Adapters only: whether timers would keep the loop from ending. */
    bool (*alive)(void);
    void (*keep_alive)(bool keep);
} loop;

/* The last DESCRIPTOR_LOOPS poll the descriptor, which only Linux has. */
extern const loop loops[7];
constexpr int DESCRIPTOR_LOOPS = 4;

#endif
