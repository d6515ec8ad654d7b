/* SPDX-License-Identifier: MIT */
/* The monitor, by single calls, and by batches of keys or of ids. */
#include "measure.h"
#include "subject.h"

#include <lapse/monitor.h>

static lapse_monitor *monitor;
static lapse_tick present;

static void open_monitor(uint64_t now)
{
    lapse_monitor_options options = {.size = sizeof options, .timeout = TIMEOUT};
    monitor = lapse_monitor_new(&options, present = now);
    if (!monitor)
        measure_fail("cannot make a monitor");
}

static void beat_singly(const char *keys, size_t size, size_t count)
{
    for (; count > 0; count--, keys += size + 1) {
        if (lapse_monitor_beat(monitor, keys, size, present, 0) < 0)
            measure_fail("a beat failed");
    }
}

static void beat_together(const char *keys, size_t size, size_t count)
{
    static lapse_beat beats[MOST_BEATS];
    for (size_t i = 0; i < count; i++, keys += size + 1)
        beats[i] = (lapse_beat){.key = keys, .size = size, .time = present};
    if (lapse_monitor_beat_many(monitor, beats, count) > 0)
        measure_fail("a beat failed");
}

static void beat_by_id(const char *keys, size_t size, size_t count)
{
    static lapse_beat beats[MOST_BEATS];
    if (key_numbers[0] ==
        lapse_monitor_count(monitor)->alive + lapse_monitor_count(monitor)->down) {
        beat_singly(keys, size, count); /* it is new */
        return;
    }
    for (size_t i = 0; i < count; i++)
        beats[i] = (lapse_beat){.id = key_numbers[i], .time = present};
    if (lapse_monitor_beat_many(monitor, beats, count) > 0)
        measure_fail("a beat failed");
}

static size_t advance(uint64_t now)
{
    constexpr size_t CAPACITY = 1024;
    static lapse_transition batch[CAPACITY];
    size_t downs = 0, count;
    present = now;
    for (bool caught_up = false; !caught_up;) {
        caught_up = lapse_monitor_poll(monitor, now, batch, CAPACITY, &count);
        for (size_t i = 0; i < count; i++)
            downs += batch[i].change == LAPSE_WENT_DOWN;
    }
    return downs;
}

const subject lapse_single = {"lapse, single calls", open_monitor, beat_singly, advance};
const subject lapse_batched = {"lapse, batches", open_monitor, beat_together, advance};
const subject lapse_by_id = {"lapse, batches of ids", open_monitor, beat_by_id, advance};
