/* SPDX-License-Identifier: MIT */
/*
 * The state file. What the reader accepts in the present version, the writer writes again byte for
 * byte. Since chance never gets a checksum right, the records read from any input are also written
 * as a file of their own, which must read back the same, and must be refused once it is cut or a
 * byte of it is changed.
 */
#include "transition.h"
#include "watch/state_format.h"

#include <stdlib.h>

static void require(bool condition)
{
    if (!condition)
        abort();
}

static const char *copy_record(void *stream, const state_record *record)
{
    require(record->status <= LAPSE_KEY_DOWN && record->key.size <= LAPSE_MAX_KEY_SIZE);
    require(record->last_beat >= 0 || record->last_beat == NO_BEAT);
    state_write_record(stream, record);
    return nullptr;
}

typedef struct {
    bool accepted;
    char *bytes;
    size_t size;
} rewritten;

static const char *skip_record(void *, const state_record *)
{
    return nullptr;
}

static rewritten rewrite(const void *bytes, size_t size)
{
    rewritten copy = {};
    FILE *from = fmemopen((void *)bytes, size, "r"), *to = open_memstream(&copy.bytes, &copy.size);
    int64_t time;
    state_read(from, &time, skip_record, nullptr);
    if (fseek(from, 0, SEEK_SET) != 0)
        abort();
    state_stream stream = state_write_start(to, time);
    copy.accepted = !state_read(from, &time, copy_record, &stream);
    state_write_end(&stream);
    fclose(from);
    fclose(to);
    return copy;
}

static bool accepts(const void *bytes, size_t size)
{
    rewritten copy = rewrite(bytes, size);
    require(!copy.accepted || ((const char *)bytes)[strlen("lapse watch state ")] == '1' ||
            (copy.size == size && memcmp(copy.bytes, bytes, size) == 0));
    free(copy.bytes);
    return copy.accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    accepts(data, size);

    rewritten whole = rewrite(data, size);
    require(accepts(whole.bytes, whole.size));
    size_t place = (size_t)(data[size - 1] << 8 | data[size - 2]) % whole.size;
    require(place == 0 || !accepts(whole.bytes, place));
    whole.bytes[place] = (char)(whole.bytes[place] ^ (1 + data[size / 2] % 255));
    require(!accepts(whole.bytes, whole.size));
    free(whole.bytes);
    return 0;
}
