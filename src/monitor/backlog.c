/* SPDX-License-Identifier: MIT */
#include "backlog.h"

#include <stdlib.h>

constexpr size_t BACKLOG_BLOCK_ITEMS = 127; /* a block of about a page */

struct backlog_block {
    struct backlog_block *next;
    size_t pushed, popped;
    backlog_item items[BACKLOG_BLOCK_ITEMS];
};

bool lapse_backlog_reserve(backlog_queue *backlog)
{
    if (backlog->last && backlog->last->pushed + 2 <= BACKLOG_BLOCK_ITEMS)
        return true;
    struct backlog_block *block = malloc(sizeof *block);
    if (!block)
        return false;
    block->next = nullptr;
    block->pushed = block->popped = 0;
    if (backlog->last)
        backlog->last->next = block;
    else
        backlog->first = block;
    backlog->last = block;
    return true;
}

void lapse_backlog_push(backlog_queue *backlog, backlog_item item)
{
    backlog->last->items[backlog->last->pushed++] = item;
}

bool lapse_backlog_empty(const backlog_queue *backlog)
{
    return !backlog->first || backlog->first->pushed == 0;
}

backlog_item lapse_backlog_pop(backlog_queue *backlog)
{
    struct backlog_block *block = backlog->first;
    backlog_item item = block->items[block->popped++];
    if (block->popped == block->pushed) {
        block->pushed = block->popped = 0;
        if (block->next) {
            backlog->first = block->next;
            free(block);
        }
    }
    return item;
}

void lapse_backlog_free(backlog_queue *backlog)
{
    while (backlog->first) {
        struct backlog_block *block = backlog->first;
        backlog->first = block->next;
        free(block);
    }
}
