/* SPDX-License-Identifier: MIT */
#include "headings.h"

static bool is_capital(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_in_word(char c)
{
    return is_letter(c) || (unsigned char)c > 127;
}

/* Takes the next word, which ends at punctuation or where camelCase rises. Empty at the end. */
static text take_word(text *rest)
{
    const char *start = rest->data, *end = text_end(*rest);
    while (start < end && text_has(text_of(" _-.@()[]/"), *start))
        start++;
    const char *at = start + (start < end);
    while (at < end && is_in_word(*at) && (is_capital(at[-1]) || !is_capital(*at)))
        at++;
    *rest = text_between(at, end);
    return text_between(start, at);
}

bool heads_keys(text heading)
{
    const char *const *kinds =
        WORDS("address", "agent", "asset", "client", "clientid", "device", "deviceid", "host",
              "hostname", "id", "imei", "instance", "ip", "key", "machine", "name", "node",
              "sensor", "serial", "station", "topic", "user", "username", "uuid", "mac", "appareil",
              "dispositivo", "gerät", "nom", "nombre");
    text word = take_word(&heading), last = word;
    bool all_are_kinds = word.size;
    for (; word.size; word = take_word(&heading)) {
        all_are_kinds &= text_is_one_of(word, kinds);
        last = word;
    }
    return all_are_kinds || text_is_one_of(last, WORDS("id", "name"));
}

bool heads_times(text heading)
{
    const char *const *words =
        WORDS("at", "clock", "date", "datetime", "day", "dt", "epoch", "seen", "stamp", "t", "time",
              "timestamp", "ts", "utc", "when", "created", "updated", "received", "logged",
              "heartbeat", "last", "datum", "fecha", "heure", "hora", "horodatage", "tid", "tijd",
              "zeit", "zeitpunkt", "zeitstempel");
    if (text_is_one_of(heading, WORDS("data"))) /* a date, in several languages */
        return true;
    for (text word; (word = take_word(&heading)).size;)
        if (text_is_one_of(word, words))
            return true;
    return false;
}

bool is_capitalised(text heading)
{
    return heading.size && is_capital(*heading.data);
}

bool heads_a_zone(text heading)
{
    return text_holds(heading, text_of("tz")) || text_holds(heading, text_of("zone")) ||
           text_holds(heading, text_of("offset"));
}
