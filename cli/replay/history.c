/* SPDX-License-Identifier: MIT */
#include "history.h"

#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>

#include "grow.h"
#include "report.h"

int history_open(history *past, uint64_t timeout, size_t max_keys)
{
    lapse_monitor_options options = {
        .size = sizeof options, .timeout = timeout, .max_keys = max_keys};
    *past = (history){.monitor = lapse_monitor_new(&options, 0), .max_keys = max_keys};
    if (!past->monitor)
        return report_failure("cannot start the monitor: %s", strerror(errno));
    return history_flush(past);
}

int history_flush(history *past)
{
    size_t count = past->waiting;
    past->waiting = 0;
    if (lapse_monitor_intern(past->monitor, past->batch, count))
        for (size_t i = 0; i < count; i++)
            if (past->batch[i].result < 0)
                return history_refuse(past, past->batch[i].result);
    for (size_t i = 0; i < count; i++)
        past->beats[past->count - count + i].key = past->batch[i].id & ((1 << 27) - 1);

    if (past->capacity - past->count < BATCH) {
        beat *beats = grow(past->beats, &past->capacity, sizeof *beats);
        if (!beats)
            return history_refuse(past, LAPSE_ENOMEM);
        past->beats = beats;
    }
    return STATUS_DONE;
}

int history_compact(history *past)
{
    bool *beaten = calloc(history_keys(past) + 1, sizeof *beaten);
    if (!beaten)
        return history_refuse(past, LAPSE_ENOMEM);
    size_t kept = 0;
    past->idle_keys = history_keys(past);
    for (const beat *next = past->beats; next < past->beats + past->count; next++) {
        if (next->time == DROPPED)
            continue;
        past->idle_keys -= !beaten[next->key];
        beaten[next->key] = true;
        past->beats[kept++] = *next;
    }
    past->count = kept;
    free(beaten);
    return STATUS_DONE;
}

bool history_has(const history *past, text key)
{
    lapse_key_info info;
    return lapse_monitor_find(past->monitor, key.data, key.size, &info);
}

size_t history_keys(const history *past)
{
    const lapse_monitor_counters *keys = lapse_monitor_count(past->monitor);
    return keys->expected + keys->alive + keys->down;
}

int history_refuse(const history *past, int error)
{
    if (error == LAPSE_EFULL)
        return report_failure("more than the limit of %zu keys; is --key the right column?",
                              past->max_keys);
    char cap[64] = "";
    struct rlimit memory;
    if (getrlimit(RLIMIT_AS, &memory) == 0 && memory.rlim_cur != RLIM_INFINITY)
        snprintf(cap, sizeof cap, ", under this process's limit of %ju MiB",
                 (uintmax_t)memory.rlim_cur >> 20);
    return report_failure("out of memory at %zu keys and %zu beats%s", history_keys(past),
                          past->count, cap);
}

void history_close(history *past)
{
    lapse_monitor_free(past->monitor);
    free(past->beats);
}
