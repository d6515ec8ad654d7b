/* SPDX-License-Identifier: MIT */
/*
 * The one rule for structures of options, which begin with their own size. A new member must begin
 * at or after the structure's old size on every processor, and not in its old padding.
 */
#ifndef LAPSE_OPTIONS_H
#define LAPSE_OPTIONS_H

#include <stddef.h>
#include <string.h>

/*
 * Copies the caller's options, of `given_size` bytes, into `ours`. Members that an older program
 * lacks are zero. Returns false if a newer program has set one that this library does not know.
 */
static inline bool options_read(void *ours, size_t size, const void *given, size_t given_size)
{
    constexpr size_t LARGEST = 4096; /* a larger size is garbage */
    if (given_size < sizeof(size_t) || given_size > LARGEST)
        return false;
    for (size_t i = size; i < given_size; i++)
        if (((const unsigned char *)given)[i] != 0)
            return false;
    memset(ours, 0, size);
    memcpy(ours, given, given_size < size ? given_size : size);
    return true;
}

#endif
