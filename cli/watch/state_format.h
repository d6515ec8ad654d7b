/* SPDX-License-Identifier: MIT */
/*
 * The bytes of a state file, which docs/watch.md lays out: a line that gives the version, the time,
 * a record for each key, and an end mark with a checksum of all before it. Version 1 is only read.
 */
#ifndef CLI_WATCH_STATE_FORMAT_H
#define CLI_WATCH_STATE_FORMAT_H

#include <stdio.h>

#include <lapse/monitor.h>

#include "text.h"

typedef struct {
    lapse_key_status status;
    int64_t last_beat; /* by the wall clock, or NO_BEAT */
    text key;
    uint64_t silence, grace_end; /* as in lapse_silence */
    bool listed;                 /* in --expect */
} state_record;

constexpr size_t SMALLEST_RECORD = 11; /* bytes, in any version */

typedef struct {
    FILE *file;
    uint64_t checksum;
    int version;
} state_stream;

/* A failure to write shows in ferror. */
state_stream state_write_start(FILE *file, int64_t time);
void state_write_record(state_stream *stream, const state_record *record);
void state_write_end(state_stream *stream);

/* Returns NULL, or why it cannot take the record. The key lasts only for the call. */
typedef const char *state_callback(void *context, const state_record *record);

/*
 * Hands over each record. Returns NULL, or what is wrong; the records already handed over are then
 * not to be trusted. An empty file, as mktemp makes, has no keys. `time` is when it was saved, or
 * NO_BEAT if it does not say.
 */
const char *state_read(FILE *file, int64_t *time, state_callback *take, void *context);

#endif
