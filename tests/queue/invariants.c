/* SPDX-License-Identifier: MIT */
#include "invariants.h"

#include "queue/heap.h"
#include "queue/list_queue.h"
#include "queue/wheel/wheel.h"

#include <stdio.h>
#include <stdlib.h>

void requirement_failed(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

/* Checks a list's links and that its deadlines are in range. Returns its length. */
static size_t check_list(lapse_link *list, lapse_tick low, lapse_tick high, bool sorted)
{
    size_t length = 0;
    REQUIRE(list->next->prev == list);
    for (lapse_link *link = list->next; link != list; link = link->next, length++) {
        REQUIRE(link->next->prev == link);
        REQUIRE(timer_of(link)->deadline >= low && timer_of(link)->deadline <= high);
        if (sorted)
            low = timer_of(link)->deadline;
    }
    return length;
}

static size_t check_level(struct wheel *wheel, unsigned level)
{
    size_t count = 0;
    lapse_tick first = LAPSE_NEVER, nearest = (wheel->queue.cursor >> wheel_shift(level)) + 1;
    for (size_t word = 0; word < WHEEL_SLOTS / WHEEL_WORD; word++) {
        uint64_t used = wheel->used[wheel_position(level, word * WHEEL_WORD) / WHEEL_WORD];
        for (; used; used &= used - 1) {
            REQUIRE(level < wheel->height && wheel->used_words[level] >> word & 1);
            size_t index = word * WHEEL_WORD + lowest_bit(used);
            lapse_tick number = nearest + (index - nearest) % WHEEL_SLOTS;
            lapse_tick start = number << wheel_shift(level);
            REQUIRE(start > wheel->queue.cursor);
            first = earlier(first, start);
            count += check_list(&wheel->slots[wheel_position(level, number)], start,
                                LAPSE_NEVER - 1, false);
        }
    }
    REQUIRE(wheel->first[level] == first && wheel->queue.quiet_until <= first);
    return count;
}

static size_t check_wheel(struct wheel *wheel)
{
    size_t count = check_list(&wheel->few, later(wheel->few_from, wheel->queue.cursor + 1),
                              LAPSE_NEVER - 1, false);
    REQUIRE(wheel->height == 0 ? count <= WHEEL_FEW : count == 0);
    REQUIRE(wheel->queue.cursor <= wheel->queue.head.now);
    for (unsigned level = 0; level < WHEEL_LEVELS; level++)
        count += check_level(wheel, level);
    return count;
}

static size_t check_heap(struct heap *heap)
{
    size_t live = 0;
    REQUIRE(heap->queue.head.count <= heap->room && heap->size <= heap_capacity(heap->room));
    for (size_t i = 0; i < heap->size; i++) {
        const struct heap_entry *entry = &heap->entries[i];
        if (i > 0) {
            const struct heap_entry *parent = &heap->entries[(i - 1) / HEAP_ARITY];
            REQUIRE(parent->deadline < entry->deadline ||
                    (parent->deadline == entry->deadline && parent->order < entry->order));
        }
        lapse_timer *timer = heap->cells[entry->cell];
        if (timer) {
            REQUIRE(heap_holds(timer) && timer->place.heap.cell == entry->cell);
            REQUIRE(timer->deadline >= entry->deadline);
            live++;
        }
    }
    REQUIRE(live + heap->blanks == heap->size);
    return live;
}

void check_invariants(lapse_queue *queue)
{
    size_t pending = lapse_count(queue);
    if (queue->back_end == &lapse_wheel_back_end)
        lapse_wheel_settle(queue);
    size_t count = check_list(&queue->due, 0, queue->head.now, true) +
                   check_list(&queue->present, 0, queue->head.now, true) +
                   check_list(&queue->waiting, queue->head.now, queue->head.now, true) +
                   check_list(&queue->never, LAPSE_NEVER, LAPSE_NEVER, true);
    if (queue->back_end == &lapse_wheel_back_end)
        count += check_wheel(wheel_of(queue));
    else if (queue->back_end == &lapse_heap_back_end)
        count += check_heap(heap_of(queue));
    else
        count += check_list(timers_of(queue), 1, LAPSE_NEVER - 1,
                            queue->back_end == &lapse_sorted_list_back_end);
    REQUIRE(count == pending);
}
