/* SPDX-License-Identifier: MIT */
/* Moving time: passes, budgets, firing, and when to come back. */
#include "front.h"
#include "take.h"

/* Timers collected before they fire: few enough to stay in the first-level cache. */
constexpr size_t COLLECT_BATCH = 128;
/* Moves allowed on any budget, so that a small one still brings a far timer all the way in. */
constexpr size_t MOVES_AT_LEAST = 64;

/* Adds to `due`, out of `*budget`. Returns whether all that this pass fires is now there. */
static inline bool collect_due(lapse_queue *queue, size_t *budget)
{
    /* What the back end holds for a deadline was started before what is `present` for it. */
    bool has_present = !list_empty(&queue->present);
    lapse_tick deadline = UNLIKELY(has_present) ? timer_of(queue->present.next)->deadline
                                                : earlier(queue->head.now, LAPSE_NEVER - 1);
    if (!queue->back_end->collect(queue, deadline, budget))
        return false;
    queue->cursor = deadline;
    if (LIKELY(!has_present))
        return true;

    if (timer_of(queue->present.prev)->deadline == deadline)
        list_move_all(&queue->due, &queue->present);
    else
        list_move_due(&queue->due, &queue->present, deadline, budget);
    return list_empty(&queue->present) && deadline == queue->head.now;
}

/* collect_due for one batch, out of `*moves`. */
static inline bool collect_batch(lapse_queue *queue, size_t *moves)
{
    size_t batch = fewer(*moves, COLLECT_BATCH);
    *moves -= batch;
    bool collected_all = collect_due(queue, &batch);
    *moves += batch;
    return collected_all;
}

/* Fires up to `budget` timers, counting them in `*fired`. Returns whether it caught up. */
static inline bool fire_due(lapse_queue *queue, size_t budget, size_t *moves, size_t *fired)
{
    for (bool collected_all = false; !collected_all;) {
        if (list_empty(&queue->due)) {
            collected_all = collect_batch(queue, moves);
            if (!collected_all && *moves == 0 && list_empty(&queue->due))
                return false;
        }
        for (; !list_empty(&queue->due); ++*fired) {
            if (*fired == budget)
                return false;
            lapse_timer *timer = release_next(queue, &queue->due);
            timer->callback(queue, timer);
        }
    }
    return true;
}

static inline void join_pass(lapse_queue *queue, lapse_tick now)
{
    if (now > queue->head.now || !queue->in_pass) {
        queue->head.now = later(now, queue->head.now);
        queue->in_pass = true;
        list_move_all(&queue->present, &queue->waiting);
    }
    queue_stir(queue);
}

static inline void end_pass(lapse_queue *queue, size_t moves)
{
    queue->in_pass = false;
    lapse_tick quiet_until = queue->back_end->rest ? queue->back_end->rest(queue, moves) : 0;
    queue->quiet_until = list_empty(&queue->waiting) ? quiet_until : 0;
}

/* Returns the number of timers fired. */
[[gnu::noinline]] static size_t advance_within(lapse_queue *queue, lapse_tick now, size_t budget)
{
    if (queue->calling_back)
        return 0;
    join_pass(queue, now);
    size_t fired = 0, moves = budget > MOVES_AT_LEAST ? budget : MOVES_AT_LEAST;
    queue->calling_back = queue->advancing = true;
    bool caught_up = fire_due(queue, budget, &moves, &fired);
    queue->calling_back = queue->advancing = false;
    if (caught_up)
        end_pass(queue, moves);
    return fired;
}

/* Moves time on if that is all there is to do. */
static inline bool skip_to(lapse_queue *queue, lapse_tick now)
{
    if (now >= queue->quiet_until || now < queue->head.now)
        return false;
    queue->head.now = queue->cursor = now;
    return true;
}

size_t lapse_advance(lapse_queue *queue, lapse_tick now)
{
    return skip_to(queue, now) ? 0 : advance_within(queue, now, SIZE_MAX);
}

bool lapse_advance_some(lapse_queue *queue, lapse_tick now, size_t budget)
{
    if (skip_to(queue, now))
        return true;
    advance_within(queue, now, budget ? budget : 1);
    return !queue->in_pass || queue->calling_back;
}

/* In a pass, only collecting can tell whether anything is due. */
static bool finds_due(lapse_queue *queue)
{
    for (bool collected_all = !queue->in_pass; list_empty(&queue->due) && !collected_all;)
        collected_all = collect_due(queue, &(size_t){COLLECT_BATCH});
    return !list_empty(&queue->due);
}

static ALWAYS_INLINE lapse_timer *take_within(lapse_queue *queue, lapse_tick now, size_t *moves)
{
    if (skip_to(queue, now) || queue->calling_back)
        return nullptr;
    join_pass(queue, now);
    for (bool collected_all = false; list_empty(&queue->due);
         collected_all = collect_batch(queue, moves)) {
        if (collected_all)
            end_pass(queue, *moves);
        if (collected_all || *moves == 0)
            return nullptr;
    }
    return release_next(queue, &queue->due);
}

lapse_timer *lapse_take(lapse_queue *queue, lapse_tick now)
{
    return take_within(queue, now, &(size_t){SIZE_MAX});
}

lapse_timer *lapse_take_within(lapse_queue *queue, lapse_tick now, size_t *moves, bool *caught_up)
{
    lapse_timer *timer = take_within(queue, now, moves);
    *caught_up = !queue->in_pass;
    return timer;
}

lapse_tick lapse_next(lapse_queue *queue)
{
    if (!list_empty(&queue->present) || !list_empty(&queue->waiting) || finds_due(queue))
        return queue->head.now;
    return queue->back_end->next(queue);
}
