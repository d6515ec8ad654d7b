/* SPDX-License-Identifier: MIT */
#include "metrics.h"

#include <stdio.h>

#include "../clock.h"
#include "calendar.h"
#include "escape.h"

const char *const status_names[] = {
    [LAPSE_KEY_EXPECTED] = "expected", [LAPSE_KEY_ALIVE] = "alive", [LAPSE_KEY_DOWN] = "down"};

static double in_seconds(lapse_tick duration)
{
    return (double)duration / SECOND;
}

static char *put_description(char *out, const char *name, const char *help)
{
    return out + sprintf(out, "# HELP lapse_%s %s\n# TYPE lapse_%s %s\n", name, help, name,
                         strstr(name, "_total") ? "counter" : "gauge");
}

void metrics_write_head(char head[static METRICS_HEAD_MAX], const intake *beats)
{
    verdict_figures figures = beats->judge->figures(beats->judge);
    const lapse_monitor_counters *keys = &figures.monitor;
    const struct {
        const char *name, *labels;
        double value;
        const char *help; /* with the first series of a name */
    } series[] = {
        {"keys", "{status=\"alive\"}", (double)keys->alive, "Keys, by status."},
        {"keys", "{status=\"down\"}", (double)keys->down, nullptr},
        {"keys", "{status=\"expected\"}", (double)keys->expected, nullptr},
        {"beats_total", "", (double)keys->beats, "Beats that were taken."},
        {"transitions_total", "{event=\"down\"}", (double)keys->downs, "Lines printed, by event."},
        {"transitions_total", "{event=\"up\"}", (double)keys->ups, nullptr},
        {"transitions_total", "{event=\"gone\"}", (double)figures.retired, nullptr},
        {"bad_lines_total", "", (double)beats->bad_lines.count, "Lines that were skipped."},
        {"refused_beats_total", "", (double)figures.refused, "Beats of keys that had no room."},
        {"dropped_datagrams_total", "", (double)beats->drops,
         "Datagrams lost for want of room or time."},
        {"failed_saves_total", "", (double)figures.failed_saves, "Saves of --state that failed."},
        {"start_time_seconds", "", in_seconds((lapse_tick)beats->started),
         "When the watcher started, since 1970."},
        {"last_beat_age_seconds", "", in_seconds(clock_now() - beats->last_beat),
         "Time since the latest beat of any key, or since the start."},
        {"verdict_lag_seconds", "", in_seconds(figures.lag),
         "How far behind the clock the latest verdicts were."},
        {"doubtful_seconds_total", "", in_seconds(keys->doubtful),
         "Time in which beats may have been lost."},
        {"deaf_seconds_total", "", in_seconds(keys->deaf), "Time in which nobody could judge."},
        {"held_up_seconds_total", "", in_seconds(keys->stalled),
         "Time for which the watcher was paused or blocked."},
    };
    char *out = head;
    for (size_t i = 0; i < sizeof series / sizeof *series; i++) {
        if (series[i].help)
            out = put_description(out, series[i].name, series[i].help);
        out +=
            sprintf(out, "lapse_%s%s %.15g\n", series[i].name, series[i].labels, series[i].value);
    }
    put_description(out, "key_down", "A series for each of up to 1000 keys that are down.");
}

char *metrics_put_key(char *out, const key_report *key)
{
    return stpcpy(put_label_key(stpcpy(out, "lapse_key_down{key=\""), key->key), "\"} 1\n");
}
