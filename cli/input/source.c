/* SPDX-License-Identifier: MIT */
/* zlib's own gzread is not used, since it drops whatever follows the packed data without a word. */
#include "source.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char *read_fully(source *from, void *out, size_t *size)
{
    size_t wanted = *size;
    for (*size = 0; *size < wanted;) {
        ssize_t added = read(from->descriptor, (char *)out + *size, wanted - *size);
        if (added == 0)
            break;
        if (added < 0 && errno != EINTR)
            return strerror(errno);
        *size += added < 0 ? 0 : (size_t)added;
    }
    from->consumed += *size;
    return nullptr;
}

static const char *fill_input(source *from, size_t size)
{
    const char *problem = read_fully(from, from->input, &size);
    from->stream.next_in = from->input;
    from->stream.avail_in = (uInt)size;
    return problem;
}

/* A file may be several packed members in a row, as cat makes, and may be padded with zeros. */
static const char *unpack(source *from, char *out, size_t *size)
{
    z_stream *stream = &from->stream;
    stream->next_out = (Bytef *)out;
    stream->avail_out = (uInt)*size;
    while (stream->avail_out) {
        const char *problem = stream->avail_in ? nullptr : fill_input(from, sizeof from->input);
        if (problem || (!stream->avail_in && from->in_member))
            return problem ? problem : "its gzip data is cut short";
        if (!stream->avail_in)
            break;
        if (!from->in_member && !*stream->next_in) {
            stream->next_in++, stream->avail_in--;
            continue;
        }
        int result = inflate(stream, Z_NO_FLUSH);
        from->in_member = result != Z_STREAM_END;
        if (result == Z_STREAM_END)
            inflateReset(stream);
        else if (result != Z_OK)
            return result == Z_MEM_ERROR ? "out of memory"
                                         : "its gzip data is damaged, or other bytes follow it";
    }
    *size -= stream->avail_out;
    return nullptr;
}

const char *source_read(source *from, char *out, size_t *size)
{
    constexpr size_t MAGIC_SIZE = 2;
    constexpr int GZIP_ONLY = 16;
    if (from->started)
        return from->packed ? unpack(from, out, size) : read_fully(from, out, size);
    from->started = true;
    const char *problem = fill_input(from, MAGIC_SIZE);
    size_t peeked = from->stream.avail_in;
    if (problem)
        return problem;
    if (peeked == MAGIC_SIZE && memcmp(from->input, "\x1f\x8b", MAGIC_SIZE) == 0) {
        from->packed = inflateInit2(&from->stream, GZIP_ONLY + MAX_WBITS) == Z_OK;
        return from->packed ? unpack(from, out, size) : "out of memory";
    }
    *size = peeked < MAGIC_SIZE ? 0 : *size - peeked;
    problem = read_fully(from, mempcpy(out, from->input, peeked), size);
    *size += peeked;
    return problem;
}

void source_free(source *from)
{
    if (from->packed)
        inflateEnd(&from->stream);
}
