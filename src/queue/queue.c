/* SPDX-License-Identifier: MIT */
/* A queue as a whole: its size, setting it up, visiting its timers and emptying it. */
#include "front.h"

constexpr size_t QUEUE_ALIGNMENT = 16; /* so that no list's own link lies across two cache lines */

static const struct back_end *back_end_of(lapse_kind kind)
{
    static const struct back_end *const back_ends[] = {
        [LAPSE_WHEEL] = &lapse_wheel_back_end,
        [LAPSE_HEAP] = &lapse_heap_back_end,
        [LAPSE_SORTED_LIST] = &lapse_sorted_list_back_end,
        [LAPSE_LIST] = &lapse_list_back_end,
    };
    return (unsigned)kind <= LAPSE_LIST ? back_ends[kind] : nullptr;
}

size_t lapse_queue_size(lapse_kind kind, size_t timers)
{
    const struct back_end *back_end = back_end_of(kind);
    if (!back_end)
        return 0;
    size_t size;
    bool overflows = ckd_mul(&size, timers, back_end->bytes_per_timer) ||
                     ckd_add(&size, size, back_end->size + QUEUE_ALIGNMENT - 1);
    return overflows ? 0 : size;
}

lapse_queue *lapse_queue_set_up(void *memory, size_t size, lapse_kind kind, lapse_tick now,
                                resize_function *resize)
{
    const struct back_end *back_end = back_end_of(kind);
    if (!back_end || !memory || size < lapse_queue_size(kind, 0))
        return nullptr;

    lapse_queue *queue = (void *)((char *)memory + padding_for(memory, QUEUE_ALIGNMENT));
    *queue = (lapse_queue){.head = {.now = now}, .cursor = now, .back_end = back_end};
#ifdef LAPSE_CHECKED
    queue->decoy = (struct lapse_head_){.now = LAPSE_NEVER, .stop = lapse_stop};
#endif
    list_init(&queue->due);
    list_init(&queue->present);
    list_init(&queue->waiting);
    list_init(&queue->never);
    list_init(&queue->leaving);
    back_end->init(queue, size - (QUEUE_ALIGNMENT - 1), resize);
    return queue;
}

lapse_queue *lapse_queue_init(void *memory, size_t size, lapse_kind kind, lapse_tick now)
{
    return lapse_queue_set_up(memory, size, kind, now, nullptr);
}

void lapse_queue_set_data(lapse_queue *queue, void *data)
{
    queue->data = data;
}

void *lapse_queue_data(const lapse_queue *queue)
{
    return queue->data;
}

lapse_tick lapse_now(const lapse_queue *queue)
{
    return queue->head.now;
}

size_t lapse_count(const lapse_queue *queue)
{
    if (UNLIKELY(queue->deferring))
        queue->back_end->settle(queue->deferring);
    return queue->head.count;
}

bool lapse_visit(lapse_queue *queue, lapse_visitor *visit, void *context)
{
    return queue->back_end->visit(queue, visit, context) &&
           list_visit(&queue->due, visit, context) && list_visit(&queue->present, visit, context) &&
           list_visit(&queue->waiting, visit, context) &&
           list_visit(&queue->never, visit, context) && list_visit(&queue->leaving, visit, context);
}

static void end_callbacks_of_clear(lapse_queue *queue)
{
    queue->clears--;
    allow_lazy_postpones(queue);
    queue->calling_back = queue->advancing || queue->clears > 0;
}

size_t lapse_clear(lapse_queue *queue, lapse_callback *release)
{
    queue->calling_back = true;
    queue->clears++;
    allow_lazy_postpones(queue);
    queue_stir(queue);

    lapse_link *leaving = &queue->leaving;
    list_move_all(leaving, &queue->due);
    list_move_all(leaving, &queue->present);
    list_move_all(leaving, &queue->waiting);
    queue->back_end->gather(queue, leaving);
    list_move_all(leaving, &queue->never);
    size_t released = 0;
    for (; !list_empty(leaving); released++) {
        /* From each end in turn, so that two cache misses overlap. */
        lapse_timer *timer = release_next(queue, released % 2 ? leaving->prev->prev : leaving);
        if (release)
            release(queue, timer);
    }

    end_callbacks_of_clear(queue);
    return released;
}

/* An advance is never inside a clear, so a clear is the innermost call if there is one. */
void lapse_recover(lapse_queue *queue)
{
    if (queue->clears == 0) {
        queue->calling_back = queue->advancing = false;
        return;
    }
    /* What it had yet to hand back is still pending, and a restart cannot fail. */
    for (lapse_link *leaving = &queue->leaving; queue->clears == 1 && !list_empty(leaving);)
        lapse_start_at(queue, timer_of(leaving->next), timer_of(leaving->next)->deadline);
    end_callbacks_of_clear(queue);
}
