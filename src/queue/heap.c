/* SPDX-License-Identifier: MIT */
/* The heap's operations. heap.h has its layout. */
#include "heap.h"

/* Blanks that are always tolerated, so that a small heap does not purge on every other stop. */
constexpr size_t BLANKS_TOLERATED = 16;

/* A purge passes over this many entries in the time that one takes to leave by the top. */
constexpr size_t PURGE_GAIN = 64;

/* Enough that a handful of timers allocates once. */
constexpr size_t HEAP_FIRST_ROOM = 8;

/* Entries that fit in the first-level cache, where prefetching is a waste. */
constexpr size_t HEAP_IN_CACHE = 2048;

/* Whether `a` fires before `b`. Written without branches: they would be mispredicted. */
static inline bool precedes(const struct heap_entry *a, const struct heap_entry *b)
{
    return a->deadline < b->deadline + (a->order < b->order);
}

static inline size_t first_of_two(const struct heap_entry *entries, size_t a, size_t b)
{
    return a + (-(size_t)precedes(&entries[b], &entries[a]) & (b - a));
}

/* Of the siblings from `child` on, the one that fires first. */
static inline size_t first_sibling(const struct heap_entry *entries, size_t child, size_t size)
{
    if (LIKELY(child + HEAP_ARITY <= size))
        return first_of_two(entries, first_of_two(entries, child, child + 1),
                            first_of_two(entries, child + 2, child + 3));
    size_t first = child;
    while (++child < size)
        first = first_of_two(entries, first, child);
    return first;
}

/* Starts to load the children of the siblings from `child` on: one family of them comes next. */
static ALWAYS_INLINE void prefetch_children(const struct heap_entry *entries, size_t child)
{
    uintptr_t first = (uintptr_t)entries + (HEAP_ARITY * child + 1) * sizeof *entries;
    for (size_t offset = 0; offset <= sizeof *entries * HEAP_ARITY * HEAP_ARITY; offset += 64)
        prefetch((const void *)(first + offset)); /* NOLINT(performance-no-int-to-ptr) */
}

/* Puts `entry` in the hole at `hole`, or below it. */
static inline void sift_down(struct heap *heap, size_t hole, struct heap_entry entry)
{
    struct heap_entry *entries = heap->entries;
    size_t size = heap->size;
    for (size_t child; (child = HEAP_ARITY * hole + 1) < size; hole = child) {
        if (size > HEAP_IN_CACHE)
            prefetch_children(entries, child);
        child = first_sibling(entries, child, size);
        if (precedes(&entry, &entries[child]))
            break;
        entries[hole] = entries[child];
    }
    entries[hole] = entry;
}

static inline void remove_top(struct heap *heap)
{
    struct heap_entry *end = &heap->entries[--heap->size], last = *end;
    size_t freed = heap->entries[0].cell;
    sift_down(heap, 0, last);
    end->cell = freed;
}

/* Drops every blank, and rebuilds the heap from the bottom up. O(n). */
[[gnu::noinline]] static void purge(struct heap *heap)
{
    struct heap_entry *entries = heap->entries;
    size_t live = 0;
    for (size_t i = 0, size = heap->size; i < size; i++) {
        /* A swap whether it is live or not: a branch would wait for the cell, and guess wrong. */
        struct heap_entry entry = entries[i];
        entries[i].cell = entries[live].cell;
        entries[live] = entry;
        live += heap->cells[entry.cell] != nullptr;
    }
    heap->size = live;
    heap->blanks = 0;
    for (size_t parent = (live + HEAP_ARITY - 2) / HEAP_ARITY; parent-- > 0;)
        sift_down(heap, parent, entries[parent]);
}

static inline void blank_cell(struct heap *heap, const lapse_timer *timer)
{
    heap->cells[timer->place.heap.cell] = nullptr;
    heap->blanks++;
}

static inline bool is_mostly_blank(const struct heap *heap)
{
    return 2 * heap->blanks > heap->size + BLANKS_TOLERATED;
}

static bool heap_grow(struct heap *heap)
{
    if (!heap->resize || heap->room > SIZE_MAX / 2 / HEAP_BYTES_PER_TIMER)
        return false;
    size_t room = heap->room ? 2 * heap->room : HEAP_FIRST_ROOM;
    struct heap_entry *entries = heap->resize(heap->entries, heap_capacity(room) * sizeof *entries);
    if (!entries)
        return false;
    heap->entries = entries;
    lapse_timer **cells = heap->resize(heap->cells, heap_capacity(room) * sizeof(lapse_timer *));
    if (!cells)
        return false;
    heap->cells = cells;
    heap->room = room;
    return true;
}

static bool heap_reserve(lapse_queue *queue)
{
    return queue->head.count < heap_of(queue)->room || heap_grow(heap_of(queue));
}

static void heap_free(lapse_queue *queue)
{
    struct heap *heap = heap_of(queue);
    heap->resize(heap->entries, 0);
    heap->resize(heap->cells, 0);
}

static bool heap_stop(lapse_queue *queue, lapse_timer *timer)
{
    if (UNLIKELY(!heap_holds(timer)))
        return lapse_stop_listed_(&queue->head, timer);
    struct heap *heap = heap_of(queue);
    blank_cell(heap, timer);
    lapse_release_(&queue->head, timer);
    if (UNLIKELY(is_mostly_blank(heap)))
        purge(heap);
    return true;
}

static inline void heap_push(struct heap *heap, lapse_timer *timer, lapse_tick deadline)
{
    size_t hole = heap->size++;
    size_t cell = hole < heap->cells_used ? heap->entries[hole].cell : heap->cells_used++;
    heap->cells[cell] = timer;
    timer->place.heap.self = link_of(timer);
    timer->place.heap.cell = cell;

    /* The newest start loses every tie, so deadlines alone decide. */
    struct heap_entry *entries = heap->entries;
    for (size_t parent; hole > 0; hole = parent) {
        parent = (hole - 1) / HEAP_ARITY;
        if (entries[parent].deadline <= deadline)
            break;
        entries[hole] = entries[parent];
    }
    entries[hole] = (struct heap_entry){deadline, heap->starts++, cell};
    timer->deadline = deadline;
    queue_stir(&heap->queue);
}

[[gnu::noinline]] static int make_room_and_push(struct heap *heap, lapse_timer *timer,
                                                lapse_tick deadline)
{
    if (!is_placed(timer) && !heap_reserve(&heap->queue))
        return LAPSE_ENOMEM;
    if (!heap_holds(timer))
        queue_admit(&heap->queue, timer, deadline);
    if (is_mostly_blank(heap) || heap->size == heap_capacity(heap->room))
        purge(heap);
    heap_push(heap, timer, deadline);
    return 0;
}

static int heap_start(lapse_queue *queue, lapse_timer *timer, lapse_tick deadline)
{
    struct heap *heap = heap_of(queue);
    bool is_full = heap->size == heap_capacity(heap->room);
    if (heap_holds(timer)) {
        blank_cell(heap, timer);
        if (UNLIKELY(is_full || is_mostly_blank(heap)))
            return make_room_and_push(heap, timer, deadline);
    } else {
        if (UNLIKELY(is_full || queue->head.count == heap->room))
            return make_room_and_push(heap, timer, deadline);
        queue_admit(queue, timer, deadline);
    }
    heap_push(heap, timer, deadline);
    return 0;
}

/* Starts to load the cells of the top's children: one of them is the next top. */
static ALWAYS_INLINE void prefetch_next_top(const struct heap *heap)
{
    for (size_t child = 1; child <= HEAP_ARITY; child++)
        prefetch(&heap->cells[heap->entries[child].cell]);
}

static bool heap_collect(lapse_queue *queue, lapse_tick limit, size_t *budget)
{
    struct heap *heap = heap_of(queue);
    for (; heap->size > 0 && heap->entries[0].deadline <= limit; --*budget) {
        if (*budget == 0)
            return false;
        if (heap->size > HEAP_IN_CACHE)
            prefetch_next_top(heap);
        struct heap_entry top = heap->entries[0];
        lapse_timer *timer = heap->cells[top.cell];
        if (timer && queue->has_postponed && timer->deadline != top.deadline) {
            top.deadline = timer->deadline;
            sift_down(heap, 0, top);
            continue;
        }
        if (timer)
            list_append(&queue->due, link_of(timer));
        else
            heap->blanks--;
        remove_top(heap);
    }
    return true;
}

static lapse_tick heap_rest(lapse_queue *queue, size_t)
{
    struct heap *heap = heap_of(queue);
    return heap->size > 0 ? heap->entries[0].deadline : LAPSE_NEVER;
}

static lapse_tick heap_next(lapse_queue *queue)
{
    struct heap *heap = heap_of(queue);
    for (size_t patience = heap->size / PURGE_GAIN + BLANKS_TOLERATED; heap->size > 0;) {
        if (heap->cells[heap->entries[0].cell])
            return heap->entries[0].deadline;
        heap->blanks--;
        remove_top(heap);
        if (--patience == 0)
            purge(heap);
    }
    return LAPSE_NEVER;
}

static void heap_gather(lapse_queue *queue, lapse_link *list)
{
    struct heap *heap = heap_of(queue);
    for (size_t i = 0; i < heap->size; i++) {
        lapse_timer *timer = heap->cells[heap->entries[i].cell];
        if (timer)
            list_append(list, link_of(timer));
    }
    heap->size = heap->blanks = heap->cells_used = 0;
}

static bool heap_visit(lapse_queue *queue, lapse_visitor *visit, void *context)
{
    struct heap *heap = heap_of(queue);
    for (size_t i = 0; i < heap->size; i++) {
        lapse_timer *timer = heap->cells[heap->entries[i].cell];
        if (timer && !visit(timer, context))
            return false;
    }
    return true;
}

static bool heap_move(lapse_queue *queue, lapse_timer *to, lapse_timer *from)
{
    struct heap *heap = heap_of(queue);
    size_t cell = from->place.heap.cell;
    if (!heap_holds(from) || cell >= heap->cells_used || heap->cells[cell] != from)
        return false;
    *to = *from;
    to->place.heap.self = link_of(to);
    heap->cells[cell] = to;
    return true;
}

static void heap_init(lapse_queue *queue, size_t size, resize_function *resize)
{
    struct heap *heap = heap_of(queue);
    *heap = (struct heap){
        .queue = *queue, .room = (size - sizeof *heap) / HEAP_BYTES_PER_TIMER, .resize = resize};
    queue->head.start = heap_start;
    queue->head.stop = heap_stop;
    if (heap->room > 0) {
        heap->entries = (void *)(heap + 1);
        heap->cells = (void *)(heap->entries + heap_capacity(heap->room));
    }
}

const struct back_end lapse_heap_back_end = {
    .size = sizeof(struct heap),
    .bytes_per_timer = HEAP_BYTES_PER_TIMER,
    .postpones_lazily = true,
    .init = heap_init,
    .collect = heap_collect,
    .rest = heap_rest,
    .next = heap_next,
    .gather = heap_gather,
    .visit = heap_visit,
    .reserve = heap_reserve,
    .move = heap_move,
    .free = heap_free,
};
