/* SPDX-License-Identifier: MIT */
/* The bytes of a file, unpacked if it is gzip. */
#ifndef CLI_INPUT_SOURCE_H
#define CLI_INPUT_SOURCE_H

#include <stdint.h>

#include <zlib.h>

/* Set `descriptor`, and zero the rest. */
typedef struct {
    int descriptor;
    uint64_t consumed; /* bytes of the file itself */
    bool started, packed, in_member;
    z_stream stream;
    unsigned char input[64 << 10];
} source;

/* Reads `*size` bytes, or fewer at the end, and sets `*size`. Returns NULL, or what went wrong. */
const char *source_read(source *from, char *out, size_t *size);

/* Leaves the descriptor open. */
void source_free(source *from);

#endif
