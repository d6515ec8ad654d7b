/* SPDX-License-Identifier: MIT */
/*
 * The whole contract between the front of a queue and its back end.
 *
 * The front keeps the rules that all kinds share. A back end sees only deadlines that are in the
 * future and short of LAPSE_NEVER, and hands them back in order. A pending timer is in one place:
 *
 *     start --+--> back end -------------+--> due --> callback
 *             +--> waiting --> present --+
 *             +--> never
 *
 * That place is a list, so that anyone can stop or move the timer by its links. A back end that
 * keeps timers otherwise sets `head.stop`, and has `move`.
 *
 * Where queue_may_defer allows it, a back end may defer a start: it only stores the deadline, and
 * does not so much as read the timer. It then sets `head.stop` and `deferring`, and carries the
 * start out before any of its operations returns.
 */
#ifndef LAPSE_QUEUE_BACK_END_H
#define LAPSE_QUEUE_BACK_END_H

#include "../ticks.h"
#include "link.h"

/*
 * Who writes each member of the head, which <lapse/detail/inline.h> explains:
 *
 *     now, lazy_before        the front
 *     count                   whoever makes a timer pending or idle
 *     start, stop             the back end, at any time
 *     run_deadline, run_list  the back end, in a start; its next operation below ends the run
 *     run_length              starts add to it, and the back end resets it
 */
struct lapse_queue {
#ifdef LAPSE_CHECKED
    struct lapse_head_ decoy; /* sends every inline call to the library */
#endif
    struct lapse_head_ head;
    lapse_link due;         /* in firing order; `collect` appends, and the front takes */
    lapse_tick cursor;      /* collected up to here; `collect` and the front move it on */
    lapse_tick quiet_until; /* an advance to before this only sets the time; see queue_stir */

    lapse_queue *deferring; /* the back end sets it to the queue, while `count` may be behind */

    /* The front writes the rest. A back end reads only the first, and queue_may_defer. */
    bool has_postponed; /* until then, no timer has a later deadline than it was started with */
    bool calling_back;  /* an advance or a clear is under way */
    bool in_pass;       /* the last advance did not catch up */
    bool advancing;
    unsigned clears; /* that are under way */
    const struct back_end *back_end;
    lapse_link present; /* started with no delay before this pass */
    lapse_link waiting; /* started with no delay since this pass began */
    lapse_link never;
    lapse_link leaving; /* yet to be handed back by a clear */
    void *data;
    void *allocation; /* NULL in the caller's memory */
};

/* Changes a block's size, as realloc does; a size of 0 frees it. */
typedef void *resize_function(void *block, size_t size);

struct back_end {
    size_t size;            /* of its own structure, which begins with the lapse_queue */
    size_t bytes_per_timer; /* that it needs after that, if it may not allocate */
    bool postpones_lazily;  /* it notices a later deadline when it next meets the timer */

    /* Sets up an empty structure in `size` bytes. `resize` is NULL if it may not allocate. */
    void (*init)(lapse_queue *queue, size_t size, resize_function *resize);
    /*
     * Appends the timers with deadlines up to `limit` to `due`, in firing order. Each timer moved
     * or discarded comes off `*budget`. Returns false if that ran out. `limit` never decreases.
     */
    bool (*collect)(lapse_queue *queue, lapse_tick limit, size_t *budget);
    /* A time after the cursor, and no later than the earliest deadline. */
    lapse_tick (*next)(lapse_queue *queue);
    /* Moves every timer to `list`. */
    void (*gather)(lapse_queue *queue, lapse_link *list);
    /* As lapse_visit, for the timers that it holds. */
    bool (*visit)(lapse_queue *queue, lapse_visitor *visit, void *context);

    /* The rest may be NULL. */

    /* After an advance has caught up: spends up to `budget` moves ahead. Returns `quiet_until`. */
    lapse_tick (*rest)(lapse_queue *queue, size_t budget);
    /* Before the front takes a timer itself: makes room for one more, and defers no more. */
    bool (*reserve)(lapse_queue *queue);
    /* Before a pending timer moves. Returns whether it has made `to` take its place. */
    bool (*move)(lapse_queue *queue, lapse_timer *to, lapse_timer *from);
    /* Carries out the starts that it has deferred. */
    void (*settle)(lapse_queue *queue);
    /* Frees what it has allocated. */
    void (*free)(lapse_queue *queue);
};

extern const struct back_end lapse_wheel_back_end, lapse_heap_back_end, lapse_sorted_list_back_end,
    lapse_list_back_end;

/* The front then holds no timer that it could fire or hand back before the back end has a say. */
static inline bool queue_may_defer(const lapse_queue *queue)
{
    return !queue->calling_back && !queue->in_pass && list_empty(&queue->waiting);
}

/* Whether a timer is in a list or a heap. With nothing deferred, that is whether it is pending. */
static inline bool is_placed(const lapse_timer *timer)
{
    return timer->place.link.next != nullptr;
}

/* Every start that is not part of a run calls this, so that the next advance collects. */
static inline void queue_stir(lapse_queue *queue)
{
    queue->quiet_until = 0;
}

/* Begins a start: counts an idle timer, or takes a pending one off its list. */
static inline void queue_admit(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline)
{
    if (is_placed(timer))
        link_remove(link_of(timer));
    else
        queue->head.count++;
    timer->deadline = deadline;
    queue_stir(queue);
}

#endif
