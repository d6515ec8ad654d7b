/* SPDX-License-Identifier: MIT */
#include "stray_parts.h"

#include "calendar.h"
#include "header.h"
#include "headings.h"

constexpr size_t KINDS = PART_YEAR + 1;

/* What the other fields of the beat in hand hold. */
typedef struct {
    const line_fields *beat;
    const layout *shape;
    splitter headings;
    unsigned kinds; /* a bit for each time_part */
    bool digits;    /* some field is a short number, which an hour would be */
    quotation examples[KINDS];
} findings;

/* Such as 085900, or anything short under a heading such as "hour". */
static bool may_be_a_clock(text name, text value)
{
    if (text_holds(name, text_of("hour")) || text_holds(name, text_of("clock")) ||
        text_equal_in_any_case(name, text_of("time")))
        return is_digit(*value.data);
    return value.size == 6 && leading_digits(value).size == 6 && memcmp(value.data, "24", 2) < 0 &&
           value.data[2] < '6' && value.data[4] < '6';
}

/* Under a heading such as "utc_offset" any value is one; under "zone", one that looks it. */
static bool may_be_a_zone(text name, text value, time_part kind)
{
    if (!heads_a_zone(name) || text_is_one_of(value, WORDS("0", "Z", "UTC", "GMT", "Etc/UTC")))
        return false;
    if (!text_is_one_of(name, WORDS("zone", "offset")))
        return text_is_one_of(name, WORDS("tz", "timezone", "time_zone", "time zone")) ||
               text_holds(name, text_of("utc")) || text_holds(name, text_of("gmt")) ||
               text_holds(name, text_of("tz"));
    return kind == PART_ZONE_NAME ||
           (value.size <= 3 && (*value.data == '+' || *value.data == '-'));
}

static void inspect(void *context, text name, text value)
{
    findings *found = context;
    field heading;
    if (found->shape->syntax == SYNTAX_COLUMNS && split_next(&found->headings, &heading))
        name = heading.raw;
    if (!value.size || text_equal(value, found->beat->key.raw) ||
        text_is_within(value, found->beat->time_text) || text_equal(value, found->beat->time_text))
        return;
    unsigned traits = found->beat->time.traits;
    time_part kind = time_part_of(traits, value);
    if (!(traits & HAS_CLOCK))
        kind = may_be_a_clock(name, value) ? PART_CLOCK : kind;
    else if (!(traits & HAS_ZONE) && may_be_a_zone(name, value, kind))
        kind = PART_OFFSET;
    else if (kind == PART_AM_PM && !name.size && *value.data == 'a')
        kind = PART_NONE; /* "I am" */
    if (kind)
        found->examples[kind] = quote(value);
    found->kinds |= 1U << kind;
    found->digits |= is_digit(*value.data) && value.size <= sizeof "08.59.00.000";
}

static uint64_t fingerprint(const line_fields *beat)
{
    uint64_t hash = (uint64_t)beat->time.time;
    for (size_t i = 0; i < beat->key.raw.size; i++)
        hash = (hash ^ (unsigned char)beat->key.raw.data[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* A date alone is no time if a clock stands elsewhere, or may: a key then beats twice in a day. */
static void check_date(sample *self, size_t index, const findings *found, uint64_t *seen,
                       size_t *count)
{
    uint64_t print = seen[(*count)++] = fingerprint(found->beat);
    bool again = false;
    for (size_t i = 0; i + 1 < *count; i++)
        again |= seen[i] == print;
    if ((found->kinds & 1U << PART_CLOCK) || (again && found->digits))
        ask(&self->question, self->lines[index],
            "time %s has no clock, and another field may hold it; give --time again for that "
            "field, or a --time-format such as %%F if the date is all",
            quote(found->beat->time_text).string);
}

void stray_parts_check(sample *self)
{
    const input_options *options = self->parser.options;
    const layout *shape = &self->parser.layout;
    uint64_t seen[SAMPLE_LINES];
    size_t dates = 0, beats = 0, rows_with[KINDS] = {}, lines[KINDS] = {};
    bool past_noon = false;
    line_fields beat;
    findings found = {.beat = &beat, .shape = shape};
    for (size_t i = self->body; i < self->count; i++) {
        if (!sample_reads(self, i, &beat))
            continue;
        beats++;
        found.kinds = found.digits = false;
        found.headings = split(self->header, shape->separator);
        fields_each(&self->parser, self->rows[i], inspect, &found);
        if (!(beat.time.traits & HAS_CLOCK) && !options->format.pattern)
            check_date(self, i, &found, seen, &dates);
        past_noon |= beat.time.time - units_since_1970(beat.time.time, DAY) * DAY >= 13 * HOUR;
        for (size_t kind = 0; kind < KINDS; kind++)
            if (found.kinds >> kind & 1)
                rows_with[kind]++, lines[kind] = self->lines[i];
    }

    const struct {
        time_part kind;
        bool settled;
        const char *what, *answer;
    } parts[] = {{PART_AM_PM, past_noon || options->format.pattern, "part of the time",
                  "a --time-format such as '%F %T' if it is not"},
                 {PART_OFFSET, options->zone, "the time's zone", "--zone"},
                 {PART_YEAR, options->year, "the time's year", "--year"}};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        time_part kind = parts[i].kind;
        if (!parts[i].settled && rows_with[kind] && 2 * rows_with[kind] >= beats)
            ask(&self->question, lines[kind],
                "%s may be %s; give --time for each of the time's fields, or give %s",
                found.examples[kind].string, parts[i].what, parts[i].answer);
    }
}
