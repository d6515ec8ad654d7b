/* SPDX-License-Identifier: MIT */
/* Turns lines into batches of beats. A bad line is counted, reported and skipped. */
#ifndef CLI_WATCH_INTAKE_H
#define CLI_WATCH_INTAKE_H

#include "complaint.h"
#include "input/live.h"
#include "verdicts.h"

constexpr unsigned MAX_LINE_SIZE = LIVE_LINE_MAX;
/* Long enough to hide the time that the monitor's pipeline takes to fill. */
constexpr size_t INTAKE_BATCH = 1024;

/* Zero it, call intake_open, and set `judge`. Keep `now` at the time of the latest read. */
typedef struct {
    verdicts *judge;
    const input_options *options;
    live_reader reader;
    bool failed;       /* the input asked a question, which has been reported */
    bool cut_short;    /* the next line lacks its end, since its writer has gone */
    bool found;        /* this round read from a sender that can be blocked */
    const char *doubt; /* why this round may have lost beats, or NULL */
    const char *held;  /* why senders may still hold beats back after this round, or NULL */
    lapse_tick now;
    lapse_tick waited;    /* before that, by the next lines */
    int64_t started;      /* by the wall clock */
    lapse_tick last_beat; /* or the start */
    uint64_t drops;       /* of datagrams */
    lapse_tick paced;     /* how much of what the judge owes has been waited for */
    lapse_tick ready_at;  /* for more input */
    complaint bad_lines;
    size_t count, copied;
    lapse_beat beats[INTAKE_BATCH];
    char copies[16 * LAPSE_MAX_KEY_SIZE]; /* of keys that are not in their line as they stand */
} intake;

/* Reports a failure, and returns an exit status. */
int intake_open(intake *self, const input_options *options);

/*
 * Takes each line that has its newline, and the rest as well if `ends_line`. Returns the size of
 * what it left. The bytes must stay until intake_flush.
 */
size_t intake_lines(intake *self, const char *bytes, size_t size, bool ends_line);

/* Hands over the beats taken so far. */
void intake_flush(intake *self);

/* One beat, now. Returns a negative lapse error if the judge refused it. */
int intake_key(intake *self, text key);

/*
 * A key is read several times as fast as its verdict is given. So that a flood of new keys cannot
 * pile up verdicts, this sleeps while they come faster than the judge could report them.
 */
void intake_pace(intake *self);

/* Reports how many lines gave no beat, and how many datagrams were lost. */
void intake_total(const intake *self);

#endif
