/* SPDX-License-Identifier: MIT */
/* The linker's --wrap sends malloc and its kin here. */
#include "support/failing_alloc.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void __real_free(void *block);

static atomic_size_t allowed = SIZE_MAX, failed, live_bytes;

void alloc_fail_after(size_t successes)
{
    failed = 0;
    allowed = successes;
}

size_t alloc_stop_failing(void)
{
    allowed = SIZE_MAX;
    return failed;
}

size_t alloc_live_bytes(void)
{
    return live_bytes;
}

static bool refuse(void)
{
    if (allowed > 0) {
        allowed--;
        return false;
    }
    failed++;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    live_bytes += malloc_usable_size(block);
    return block;
}

void *__wrap_malloc(size_t size)
{
    return refuse() ? nullptr : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return refuse() ? nullptr : counted(__real_calloc(count, size));
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return refuse() ? nullptr : counted(__real_aligned_alloc(alignment, size));
}

void *__wrap_realloc(void *block, size_t size)
{
    size_t before = malloc_usable_size(block);
    void *moved = refuse() ? nullptr : __real_realloc(block, size);
    if (moved)
        live_bytes -= before;
    return counted(moved);
}

void __wrap_free(void *block)
{
    live_bytes -= malloc_usable_size(block);
    __real_free(block);
}
