/* SPDX-License-Identifier: MIT */
#include "zones.h"

#include <endian.h>
#include <limits.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "calendar.h"

/* ---- Names that logs carry ---- */

constexpr int16_t SEVERAL = INT16_MAX;

/* In order. A name has an offset here only if it has just that one in the database. */
static const struct abbreviation {
    char name[5];
    int16_t minutes;
} abbreviations[] = {
    {"ACDT", 630},    {"ACST", 570},     {"ADT", SEVERAL},  {"AEDT", 660},     {"AEST", 600},
    {"AKDT", -480},   {"AKST", -540},    {"ART", SEVERAL},  {"AST", SEVERAL},  {"AWST", 480},
    {"BRT", SEVERAL}, {"BST", SEVERAL},  {"CAT", SEVERAL},  {"CDT", SEVERAL},  {"CEST", 120},
    {"CET", 60},      {"CST", SEVERAL},  {"EAT", SEVERAL},  {"EDT", -240},     {"EEST", 180},
    {"EET", 120},     {"EST", -300},     {"GMT", 0},        {"GST", SEVERAL},  {"HDT", SEVERAL},
    {"HKT", 480},     {"HST", -600},     {"ICT", SEVERAL},  {"IDT", SEVERAL},  {"IST", SEVERAL},
    {"JST", 540},     {"KST", 540},      {"MDT", -360},     {"MEST", SEVERAL}, {"MESZ", SEVERAL},
    {"MET", SEVERAL}, {"MEZ", SEVERAL},  {"MSK", SEVERAL},  {"MST", -420},     {"NDT", SEVERAL},
    {"NST", SEVERAL}, {"NZDT", 780},     {"NZST", 720},     {"PDT", -420},     {"PHT", SEVERAL},
    {"PKT", SEVERAL}, {"PST", SEVERAL},  {"SAST", 120},     {"SGT", SEVERAL},  {"SST", SEVERAL},
    {"UTC", 0},       {"WAT", SEVERAL},  {"WEST", SEVERAL}, {"WET", SEVERAL},  {"WIB", SEVERAL},
    {"WIT", SEVERAL}, {"WITA", SEVERAL}, {"Z", 0}};

static int by_name(const void *name, const void *entry)
{
    uint32_t left, right;
    memcpy(&left, name, sizeof left);
    memcpy(&right, entry, sizeof right);
    return (be32toh(left) > be32toh(right)) - (be32toh(left) < be32toh(right));
}

static const struct abbreviation *find_abbreviation(text word)
{
    char name[4] = {};
    if (word.size > sizeof name)
        return nullptr;
    for (size_t i = 0; i < word.size; i++)
        name[i] = word.data[i];
    return bsearch(name, abbreviations, sizeof abbreviations / sizeof *abbreviations,
                   sizeof *abbreviations, by_name);
}

static text without_parentheses(text word)
{
    if (word.size > 2 && text_end(word)[-1] == ')' && text_skip(&word, "("))
        word.size--;
    return word;
}

/* ---- The selected zone ---- */

/* What the clocks do around one local day. */
typedef struct {
    int64_t day;
    int64_t change;        /* an instant */
    int64_t before, after; /* offsets */
    bool known;
} day_rules;

static struct {
    const char *name;
    char standard[8], summer[8]; /* its present abbreviations */
    day_rules days[4096];        /* a cache, since libc takes a lock and searches */
    struct {
        int64_t day, offset;
        char name[8];
    } named; /* the last that zone_apply_name found */
} zone;

/* libc takes an unknown name for UTC, so the database is asked first. */
static bool is_in_database(const char *name)
{
    const char *folder = getenv("TZDIR");
    char path[PATH_MAX], magic[4];
    snprintf(path, sizeof path, "%s/%s", folder && *folder ? folder : "/usr/share/zoneinfo", name);
    FILE *file = *name == '/' || strncmp(name, "right/", 6) == 0 ? nullptr : fopen(path, "re");
    bool found = file && fread(magic, sizeof magic, 1, file) && memcmp(magic, "TZif", 4) == 0;
    if (file)
        fclose(file);
    return found;
}

/* Writes +05:30 as TZ has it, with the sign turned round. */
static bool offset_as_rule(const char *name, char *rule)
{
    struct tm parts = {};
    const char *end = *name == '+' || *name == '-' ? strptime(name, "%z", &parts) : nullptr;
    long minutes = labs(parts.tm_gmtoff) / 60;
    sprintf(rule, "FIX%c%ld:%02ld", *name == '+' ? '-' : '+', minutes / 60, minutes % 60);
    return end && !*end && minutes < 24L * 60;
}

bool zone_select(const char *name)
{
    char fixed[64];
    const char *rule = strcasecmp(name, "UTC") == 0  ? "UTC0"
                       : is_in_database(name)        ? name
                       : offset_as_rule(name, fixed) ? fixed
                                                     : nullptr;
    if (!rule || setenv("TZ", rule, 1) != 0)
        return false;
    tzset();
    if (zone.name)
        memset(&zone, 0, sizeof zone);
    zone.name = name;
    if (rule == name) {
        snprintf(zone.standard, sizeof zone.standard, "%s", tzname[0]);
        snprintf(zone.summer, sizeof zone.summer, "%s", tzname[1]);
    }
    return true;
}

bool is_zone_name(text word)
{
    static const char *const areas[] = {"Africa/",    "America/", "Asia/",   "Atlantic/",
                                        "Australia/", "Etc/",     "Europe/", "Indian/",
                                        "Pacific/",   "US/",      "Canada/", nullptr};
    word = without_parentheses(word);
    /* Many zones are called by their offset, such as -03. */
    if (word.size == 3 && (text_skip(&word, "+0") || text_skip(&word, "-0")))
        return is_digit(*word.data);
    if (!word.size || *word.data < 'A' || *word.data > 'Z')
        return false;
    for (size_t i = 0; word.size > 5 && areas[i] && text_has(word, '/'); i++)
        if (text_skip(&word, areas[i]))
            return true;
    return find_abbreviation(word) || (zone.name && (text_equal(word, text_of(zone.standard)) ||
                                                     text_equal(word, text_of(zone.summer))));
}

static struct tm clock_at(int64_t instant)
{
    struct tm parts = {};
    localtime_r(&(time_t){(time_t)units_since_1970(instant, SECOND)}, &parts);
    return parts;
}

static int64_t offset_at(int64_t instant)
{
    return clock_at(instant).tm_gmtoff * SECOND;
}

/* No zone is a day away from UTC, and none changes its clocks twice in three days. */
static const day_rules *rules_on(int64_t day)
{
    day_rules *rules = &zone.days[(uint64_t)day % (sizeof zone.days / sizeof *zone.days)];
    if (rules->known && rules->day == day)
        return rules;
    int64_t early = (day - 1) * DAY, late = (day + 2) * DAY;
    *rules = (day_rules){day, late, offset_at(early), offset_at(late), true};
    while (rules->before != rules->after && rules->change - early > SECOND) {
        int64_t middle = early + (rules->change - early) / (2 * SECOND) * SECOND;
        *(offset_at(middle) == rules->before ? &early : &rules->change) = middle;
    }
    return rules;
}

instants zone_instants(int64_t local)
{
    const day_rules *rules = rules_on(units_since_1970(local, DAY));
    int64_t old = local - rules->before, new = local - rules->after;
    bool old_fits = old < rules->change, new_fits = new >= rules->change;
    return (instants){old_fits ? old : new, new_fits ? new : old, !old_fits && !new_fits};
}

bool zone_change_on(int64_t day, clock_change *change)
{
    const day_rules *rules = rules_on(day);
    int64_t from = rules->change + rules->before, to = rules->change + rules->after;
    *change = (clock_change){from < to ? from : to, from < to ? to : from, to < from};
    return from != to && units_since_1970(change->start, DAY) == day;
}

static bool is_named_at(int64_t instant, text name, int64_t *offset)
{
    struct tm parts = clock_at(instant);
    *offset = parts.tm_gmtoff * SECOND;
    return parts.tm_zone && text_equal(name, text_of(parts.tm_zone));
}

/* The offset that the selected zone calls `name`, at that time or in a season next to it. */
static bool offset_named(text name, int64_t local, int64_t *offset)
{
    int64_t day = units_since_1970(local, DAY);
    if (rules_on(day)->before != rules_on(day)->after) {
        instants both = zone_instants(local);
        int64_t other;
        bool first = is_named_at(both.first, name, offset);
        if (is_named_at(both.second, name, &other)) {
            bool twice = first && other != *offset; /* as MSK was in 2014 */
            *offset = other;
            return !twice;
        }
        if (first)
            return true;
    } else if (zone.named.day == day && text_equal(name, text_of(zone.named.name))) {
        *offset = zone.named.offset;
        return true;
    }
    static const int days_away[] = {0, -90, 90, -180, 180};
    for (size_t i = 0; i < sizeof days_away / sizeof *days_away; i++) {
        int64_t near;
        if (!ckd_mul(&near, day + days_away[i], DAY) && is_named_at(near, name, offset)) {
            zone.named.day = day;
            zone.named.offset = *offset;
            snprintf(zone.named.name, sizeof zone.named.name, "%.*s", (int)name.size, name.data);
            return true;
        }
    }
    return false;
}

bool zone_apply_name(text name, int64_t *time)
{
    name = without_parentheses(name);
    int64_t offset;
    if (!zone.name || !offset_named(name, *time, &offset)) {
        const struct abbreviation *known = find_abbreviation(name);
        /* Australians write EST and EDT for their own zones. */
        if (!known || known->minutes == SEVERAL ||
            (text_is_one_of(name, WORDS("EST", "EDT")) && zone.name &&
             text_holds(text_of(zone.name), text_of("Australia/"))))
            return false;
        offset = known->minutes * MINUTE;
    }
    *time -= offset;
    return true;
}
