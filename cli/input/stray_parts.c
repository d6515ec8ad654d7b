/* SPDX-License-Identifier: MIT */
#include "stray_parts.h"

#include "calendar.h"
#include "header.h"

/* What one beat's other fields hold. */
typedef struct {
    const line_fields *beat;
    const sample *sample;
    size_t index;
    unsigned kinds; /* a bit for each time_part */
    bool digits;    /* some field is such as 085900, 8.59 or 8h59 */
    quotation examples[PART_YEAR + 1];
} findings;

/* A name that promises the time's offset, in a form that is not read, such as minutes. */
static bool names_an_offset(text name)
{
    return text_is_one_of(name, WORDS("tz", "timezone", "time_zone", "time zone")) ||
           (text_holds(name, text_of("off")) &&
            (text_holds(name, text_of("utc")) || text_holds(name, text_of("gmt")) ||
             text_holds(name, text_of("tz")) || text_holds(name, text_of("zone"))));
}

static void inspect(void *context, text name, text value)
{
    findings *found = context;
    const layout *shape = &found->sample->parser.layout;
    if (shape->syntax == SYNTAX_COLUMNS)
        name = field_at(found->sample->header, shape->separator, found->index++);
    if (!value.size || text_equal(value, found->beat->key.raw) ||
        text_equal(value, found->beat->time_text))
        return;
    unsigned traits = found->beat->time.traits;
    time_part kind = time_part_of(traits, value);
    if ((traits & (HAS_CLOCK | HAS_ZONE)) == HAS_CLOCK && names_an_offset(name) &&
        !text_is_one_of(value, WORDS("0", "Z", "UTC", "GMT", "Etc/UTC")))
        kind = PART_OFFSET;
    /* The free text of a log holds all sorts. */
    if (shape->syntax != SYNTAX_JSON && shape->separator == BLANKS && kind != PART_CLOCK &&
        (shape->syntax == SYNTAX_COLUMNS || !name.size))
        kind = PART_NONE;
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
    uint64_t seen[SAMPLE_LINES];
    size_t dates = 0, last = 0;
    unsigned in_every_row = ~0U;
    line_fields beat;
    findings found = {.beat = &beat, .sample = self};
    for (size_t i = self->body; i < self->count; i++) {
        if (!sample_reads(self, i, &beat))
            continue;
        if ((beat.time.traits & HAS_CLOCK) && (!in_every_row || (beat.time.traits & HAS_ZONE)))
            return;
        found.index = found.kinds = found.digits = 0;
        fields_each(&self->parser, self->rows[i], inspect, &found);
        if (!(beat.time.traits & HAS_CLOCK) && !options->format.pattern)
            check_date(self, i, &found, seen, &dates);
        in_every_row &= found.kinds & (1U << PART_AM_PM | 1U << PART_OFFSET);
        if (beat.time.time - units_since_1970(beat.time.time, DAY) * DAY >= 13 * HOUR)
            in_every_row &= ~(1U << PART_AM_PM);
        last = self->lines[i];
    }
    if (last && (in_every_row & 1U << PART_AM_PM) && !options->format.pattern)
        ask(&self->question, last,
            "%s may be part of the time; give --time again for that field, or a --time-format "
            "such as '%%F %%T' if it is not",
            found.examples[PART_AM_PM].string);
    if (last && (in_every_row & 1U << PART_OFFSET) && !options->zone)
        ask(&self->question, last,
            "%s may be the time's zone; give --time again for that field, or give --zone",
            found.examples[PART_OFFSET].string);
}
