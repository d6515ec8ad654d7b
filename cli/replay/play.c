/* SPDX-License-Identifier: MIT */
/*
 * The monitor's ticks are nanoseconds since the first beat. After a poll to some time, every
 * transition before that time is known, so those are put in order and printed; the rest wait.
 */
#include "play.h"

#include <stdio.h>

#include "grow.h"
#include "report.h"
#include "transition.h"

constexpr size_t OUTPUT_SIZE = 64 << 10;

typedef struct {
    history *past;
    int64_t origin;
    bool json;
    transition *held;
    size_t count, capacity;
    size_t used; /* of `output` */
    char output[OUTPUT_SIZE + TRANSITION_MAX(LAPSE_MAX_KEY_SIZE)];
} player;

static int64_t time_of(const player *state, lapse_tick tick)
{
    return (int64_t)((uint64_t)state->origin + tick);
}

static int hold(player *state, const lapse_transition *change)
{
    if (state->count == state->capacity) {
        transition *held = grow(state->held, &state->capacity, sizeof *held);
        if (!held)
            return history_refuse(state->past, LAPSE_ENOMEM);
        state->held = held;
    }
    /* The transition's own copy of the key lasts only until the next poll. */
    lapse_key_info info;
    lapse_monitor_get(state->past->monitor, change->id, &info);
    state->held[state->count++] =
        (transition){.time = time_of(state, change->when),
                     .last_beat = time_of(state, change->last_beat),
                     .key = {info.key, info.size},
                     .event = change->change == LAPSE_WENT_UP ? "up" : "down"};
    return STATUS_DONE;
}

static int poll_until(player *state, lapse_tick now)
{
    for (bool caught_up = false; !caught_up;) {
        lapse_transition changes[BATCH];
        size_t count;
        caught_up = lapse_monitor_poll(state->past->monitor, now, changes, BATCH, &count);
        for (size_t i = 0; i < count; i++)
            if (hold(state, &changes[i]))
                return STATUS_FAILED;
    }
    return STATUS_DONE;
}

static int write_output(player *state)
{
    fwrite(state->output, 1, state->used, stdout);
    state->used = 0;
    return finish_output();
}

static int print_before(player *state, int64_t time)
{
    if (!state->count)
        return STATUS_DONE;
    qsort(state->held, state->count, sizeof *state->held, transition_order);
    size_t done = 0;
    for (; done < state->count && state->held[done].time < time; done++) {
        state->used +=
            transition_format(state->output + state->used, &state->held[done], state->json);
        if (state->used >= OUTPUT_SIZE && write_output(state))
            return STATUS_FAILED;
    }
    state->count -= done;
    memmove(state->held, state->held + done, state->count * sizeof *state->held);
    return STATUS_DONE;
}

static int play_batch(player *state, const beat *beats, size_t count, bool time_moved)
{
    history *past = state->past;
    for (size_t i = 0; i < count; i++)
        past->batch[i] = (lapse_beat){.id = beats[i].key,
                                      .time = (uint64_t)beats[i].time - (uint64_t)state->origin};
    if (lapse_monitor_beat_many(past->monitor, past->batch, count))
        return history_refuse(past, LAPSE_ENOMEM);
    if (poll_until(state, past->batch[count - 1].time))
        return STATUS_FAILED;
    return time_moved ? print_before(state, beats[count - 1].time) : STATUS_DONE;
}

int play(history *past, bool json, progress *line)
{
    if (!past->count)
        return STATUS_DONE;
    player state = {.past = past, .origin = past->beats[0].time, .json = json};
    int status = STATUS_DONE;
    for (size_t done = 0; !status && done < past->count; done += BATCH) {
        size_t count = past->count - done < BATCH ? past->count - done : BATCH;
        /* While one instant lasts, sorting again would find nothing to print. */
        bool moved = !done || past->beats[done - 1].time != past->beats[done + count - 1].time;
        status = play_batch(&state, past->beats + done, count, moved);
        progress_show(line, "replaying", done, done, past->count);
    }
    if (!status)
        status = print_before(&state, INT64_MAX);
    if (!status)
        status = write_output(&state);
    free(state.held);
    return status;
}
