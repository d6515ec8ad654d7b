/* SPDX-License-Identifier: MIT */
/* The one call of a queue that is not public. The service needs it, as it holds a lock meanwhile.
 */
#ifndef LAPSE_QUEUE_TAKE_H
#define LAPSE_QUEUE_TAKE_H

#include <lapse/lapse.h>

/*
 * lapse_take that moves or discards at most `*moves` timers, and takes them off that. When it
 * returns NULL, `*caught_up` says whether the pass is over.
 */
lapse_timer *lapse_take_within(lapse_queue *queue, lapse_tick now, size_t *moves, bool *caught_up);

#endif
