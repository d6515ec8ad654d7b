/* SPDX-License-Identifier: MIT */
#include "transition.h"

#include "calendar.h"
#include "escape.h"

char *put_json_time(char *out, int64_t time)
{
    return time == NO_BEAT ? stpcpy(out, "null") : stpcpy(put_time(stpcpy(out, "\""), time), "\"");
}

static char *put_json(char *out, const transition *change)
{
    out = put_time(stpcpy(out, "{\"time\":\""), change->time);
    out = stpcpy(stpcpy(out, "\",\"event\":\""), change->event);
    out = put_json_key(stpcpy(out, "\",\"key\":\""), change->key);
    return stpcpy(put_json_time(stpcpy(out, "\",\"last\":"), change->last_beat), "}");
}

static char *put_columns(char *out, const transition *change)
{
    out = stpcpy(stpcpy(put_time(out, change->time), "\t"), change->event);
    out = put_key(stpcpy(out, "\t"), change->key);
    *out++ = '\t';
    return change->last_beat == NO_BEAT ? stpcpy(out, "-") : put_time(out, change->last_beat);
}

size_t transition_format(char *out, const transition *change, bool json)
{
    char *end = json ? put_json(out, change) : put_columns(out, change);
    *end++ = '\n';
    return (size_t)(end - out);
}

int transition_order(const void *left, const void *right)
{
    const transition *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return text_order(a->key, b->key);
}
