/* SPDX-License-Identifier: MIT */
/*
 * Drives a real `lapse watch`. Tests wait for what must happen, and never for what must not: they
 * bring about a later line, and check that nothing came before it.
 */
#ifndef TESTS_WATCH_WATCHER_H
#define TESTS_WATCH_WATCHER_H

#include <stdio.h>

#include "support/process.h"
#include "support/test.h"

#define WATCH(...) ARGUMENTS(lapse_program, "watch", __VA_ARGS__)

extern const char lapse_program[];

constexpr int PATIENCE_MS = 60000;

typedef struct {
    int64_t time, last_beat; /* microseconds since 1970; -1 for "-" */
    char event[16], key[256];
} line;

void send_text(const process *watcher, const char *text);

/* Sends the keys 0 to count - 1. */
void send_numbers(const process *watcher, unsigned count);

/* One write of `count` lines of 17 bytes, which go round the first `keys` of some keys. */
void send_burst(const process *watcher, size_t count, size_t keys);

void end_input(process *watcher);

/* Microseconds since 1970, of a time that is the whole of `string`. */
int64_t parse_time(const char *string);

line parse_line(const char *text);
line next_line(const process *watcher);
line expect_line(const process *watcher, const char *event, const char *key);

void skip_lines(const process *watcher, size_t count);

/* Reads standard error up to a line that holds `part`, which it returns until the next call. */
const char *await_message(const process *watcher, const char *part);

/* Asks who is down, and returns the total: by then the watcher has taken in all that was sent. */
const char *catch_up(const process *watcher);

/* Returns once it has stopped. */
void pause_watcher(const process *watcher);

/*
 * As pause_watcher, for a test in which no line is right before the wall clock reads `earliest`. If
 * one is out before then, the test fails. If the machine was so slow that one is due, it skips.
 */
void pause_before_any_verdict(process *watcher, int64_t earliest);

/* Closes its input, and checks how it ends. */
void expect_end(process *watcher, int status);

/* Closes its input, and checks that it prints nothing more and exits 0. */
void expect_quiet_end(process *watcher);

/* Checks that it ends with `status` and a message that holds `part`. */
void expect_refusal(const char *const *arguments, int status, const char *part);

void assert_contains(const char *text, const char *part);
size_t count_of(const char *text, const char *part);

/* The number that follows `part`, which `text` must hold. */
uint64_t number_after(const char *text, const char *part);

/* Takes what fopen or fdopen returned, and fails the test if that is NULL. */
FILE *opened(FILE *file);

int64_t wall_microseconds(void);
void sleep_ms(unsigned milliseconds);
void sleep_until(int64_t wall_time);
void write_file(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);

/* For a group of tests: makes a temporary folder the current one, and removes it. */
int enter_folder(void **state);
int leave_folder(void **state);

#endif
