/* SPDX-License-Identifier: MIT */
/*
 * Keeps the file of --state up to date without holding up the watch.
 *
 * A save writes FILE.tmp a slice of keys to a round; then a thread waits for the disk and renames
 * it over FILE. So FILE is always whole. FILE.lock keeps a second watcher out.
 */
#ifndef CLI_WATCH_STATE_FILE_H
#define CLI_WATCH_STATE_FILE_H

#include "rules.h"
#include "state_format.h"

typedef struct state_file state_file;

/*
 * Takes the lock. If the file holds more than `max_keys` beside the canary, if it has a key, says
 * so and raises that, so that none is lost. NULL after reporting a failure.
 */
state_file *state_file_open(const char *path, text canary_key, size_t *max_keys);

/* Hands over its keys, as state_read does. Returns 0, or reports a failure. */
int state_file_load(state_file *state, state_callback *take, void *context, int64_t *saved_at);

/* From now on, saves the keys of `monitor`, and that of `canary_monitor` unless it is NULL. */
void state_file_follow(state_file *state, const lapse_monitor *monitor,
                       const lapse_monitor *canary_monitor, const rules *files);

/*
 * Does the next bit of saving, if any is due. Every transition so far must have been printed, so
 * that the file is never ahead of the output. A failure is reported, and tried again later.
 */
void state_file_work(state_file *state, lapse_tick now, lapse_tick shortest_timeout);

/* When there is next work to do. */
lapse_tick state_file_next(const state_file *state);

uint64_t state_file_failures(const state_file *state);

/* Frees it, after a last save if `save`. Returns 0, or reports a failure. */
int state_file_close(state_file *state, bool save);

#endif
