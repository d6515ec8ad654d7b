/* SPDX-License-Identifier: MIT */
/* The text of /metrics, in Prometheus's format: a head, and then a line for each down key. */
#ifndef CLI_WATCH_HTTP_METRICS_H
#define CLI_WATCH_HTTP_METRICS_H

#include "../intake.h"

constexpr int METRICS_HEAD_MAX = 4096;
constexpr size_t METRICS_MAX_KEYS = 1000;

/* By lapse_key_status. */
extern const char *const status_names[];

void metrics_write_head(char head[static METRICS_HEAD_MAX], const intake *beats);

/* Returns the end of the line. */
char *metrics_put_key(char *out, const key_report *key);

#endif
