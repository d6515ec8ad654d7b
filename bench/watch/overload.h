/* SPDX-License-Identifier: MIT */
/* How late the verdicts of `lapse watch` come while it has more work than it can do. */
#ifndef BENCH_WATCH_OVERLOAD_H
#define BENCH_WATCH_OVERLOAD_H

#include "measure.h"

/* Under bursts by pipe, and under very many HTTP clients. */
void measure_bursts(effort level);

/* Under bursts by pipe, with --store. */
void measure_store_bursts(effort level);

/* Under floods by pipe and by UDP. */
void measure_floods(effort level);

/* Under beats by HTTP, and under listings of very many keys. */
void measure_http(effort level);

#endif
