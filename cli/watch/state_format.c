/* SPDX-License-Identifier: MIT */
#include "state_format.h"

#include <endian.h>
#include <errno.h>

#include "transition.h"

#define STATE_NAME "lapse watch state "
#define FIRST_LINE_1 STATE_NAME "1\n"
#define FIRST_LINE STATE_NAME "2\n"

/* By lapse_key_status; and again, for a key that is in --expect. */
static const char status_marks[] = "eadEAD";
constexpr int STATUSES = LAPSE_KEY_DOWN + 1;

static const char end_mark = '.';

/* The checksum is FNV-1a. */
constexpr uint64_t CHECKSUM_START = 0xcbf29ce484222325;
constexpr uint64_t CHECKSUM_PRIME = 0x100000001b3;

/* A last beat from 1970 to 2116 can have any timeout added to it. */
constexpr int64_t LATEST_BEAT = INT64_MAX / 2;

static void add_to_checksum(state_stream *stream, const unsigned char *bytes, size_t size)
{
    uint64_t checksum = stream->checksum;
    for (size_t i = 0; i < size; i++)
        checksum = (checksum ^ bytes[i]) * CHECKSUM_PRIME;
    stream->checksum = checksum;
}

static void put_bytes(state_stream *stream, const void *bytes, size_t size)
{
    add_to_checksum(stream, bytes, size);
    fwrite_unlocked(bytes, 1, size, stream->file);
}

static void put_number(state_stream *stream, uint64_t number, size_t size)
{
    number = htole64(number);
    put_bytes(stream, &number, size);
}

state_stream state_write_start(FILE *file, int64_t time)
{
    state_stream stream = {file, CHECKSUM_START, 2};
    put_bytes(&stream, FIRST_LINE, strlen(FIRST_LINE));
    put_number(&stream, (uint64_t)time, sizeof time);
    return stream;
}

void state_write_record(state_stream *stream, const state_record *record)
{
    uint64_t times[] = {htole64((uint64_t)record->last_beat), htole64(record->silence),
                        htole64(record->grace_end)};
    put_bytes(stream, &status_marks[record->status + (record->listed ? STATUSES : 0)], 1);
    put_bytes(stream, times, sizeof times);
    put_number(stream, record->key.size, sizeof(uint16_t));
    put_bytes(stream, record->key.data, record->key.size);
}

void state_write_end(state_stream *stream)
{
    put_bytes(stream, &end_mark, 1);
    put_number(stream, stream->checksum, sizeof(uint64_t));
}

static bool get_bytes(state_stream *stream, void *bytes, size_t size)
{
    /* NOLINTNEXTLINE(readability-redundant-parentheses): its macro fails -Wconversion */
    if ((fread_unlocked)(bytes, 1, size, stream->file) != size)
        return false;
    add_to_checksum(stream, bytes, size);
    return true;
}

static bool get_number(state_stream *stream, uint64_t *number, size_t size)
{
    *number = 0;
    bool whole = get_bytes(stream, number, size);
    *number = le64toh(*number);
    return whole;
}

static const char *why_short(const state_stream *stream)
{
    return ferror(stream->file) ? strerror(errno) : "it is damaged: it is cut short";
}

static bool is_time(uint64_t time)
{
    return time <= LATEST_BEAT || (int64_t)time == NO_BEAT;
}

static const char *read_record(state_stream *stream, char mark, state_callback *take, void *context)
{
    static const char bad_record[] = "it is damaged: a record makes no sense";
    bool old = stream->version == 1;
    const char *status = memchr(status_marks, mark, old ? STATUSES : 2 * STATUSES);
    uint64_t last_beat, size;
    char key[LAPSE_MAX_KEY_SIZE];
    state_record record = {};
    if (!status)
        return bad_record;
    if (!get_number(stream, &last_beat, sizeof last_beat) ||
        (!old && (!get_number(stream, &record.silence, sizeof record.silence) ||
                  !get_number(stream, &record.grace_end, sizeof record.grace_end))) ||
        !get_number(stream, &size, sizeof(uint16_t)))
        return why_short(stream);
    if (size > sizeof key || !is_time(last_beat) || record.silence > LATEST_BEAT)
        return bad_record;
    if (!get_bytes(stream, key, (size_t)size))
        return why_short(stream);
    record.status = (lapse_key_status)((status - status_marks) % STATUSES);
    record.last_beat = (int64_t)last_beat;
    record.key = (text){key, (size_t)size};
    /* Version 1 does not say, but only --expect can have named a key that never beat. */
    record.listed = old ? record.last_beat == NO_BEAT : status - status_marks >= STATUSES;
    return take(context, &record);
}

static const char *read_end(state_stream *stream)
{
    uint64_t computed = stream->checksum, stored;
    if (!get_number(stream, &stored, sizeof stored))
        return why_short(stream);
    if (stored != computed)
        return "it is damaged: its checksum is wrong";
    return getc(stream->file) == EOF ? nullptr : "it is damaged: it goes on after its end";
}

const char *state_read(FILE *file, int64_t *time, state_callback *take, void *context)
{
    state_stream stream = {file, CHECKSUM_START, 2};
    *time = NO_BEAT;
    char line[sizeof FIRST_LINE] = "";
    bool whole = get_bytes(&stream, line, strlen(FIRST_LINE));
    if (ferror(file))
        return strerror(errno);
    if (ftell(file) == 0)
        return nullptr;
    if (strncmp(line, STATE_NAME, strlen(STATE_NAME)) != 0)
        return "it is damaged, or is not a state file of lapse watch";
    uint64_t saved_at = (uint64_t)NO_BEAT;
    if (strcmp(line, FIRST_LINE_1) == 0)
        stream.version = 1;
    else if (whole && strcmp(line, FIRST_LINE) != 0)
        return "its format is not version 1 or 2, which this lapse reads";
    else if (!get_number(&stream, &saved_at, sizeof saved_at))
        return why_short(&stream);
    if (!is_time(saved_at))
        return "it is damaged: its time makes no sense";
    *time = (int64_t)saved_at;

    for (char mark; get_bytes(&stream, &mark, 1);) {
        if (mark == end_mark)
            return read_end(&stream);
        const char *problem = read_record(&stream, mark, take, context);
        if (problem)
            return problem;
    }
    return why_short(&stream);
}
