/* SPDX-License-Identifier: MIT */
#include "settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_TEXT_SIZE = 4 << 20;

static micros stored_duration(uint64_t nanoseconds)
{
    return nanoseconds == LAPSE_NEVER ? 0 : whole_micros(nanoseconds);
}

/* Finds the class of a timeout, or adds it. MAX_CLASSES if there is no room. */
static size_t class_for(micros *timeouts, size_t *count, uint64_t timeout)
{
    size_t class = 0;
    while (class < *count && timeouts[class] != stored_duration(timeout))
        class++;
    if (class == *count && class < MAX_CLASSES)
        timeouts[(*count)++] = stored_duration(timeout);
    return class;
}

static const char *write_text(FILE *out, const lapse_store_options *options)
{
    micros timeouts[MAX_CLASSES];
    size_t count = 0;
    for (size_t i = 0; i <= options->rule_count; i++) {
        lapse_timeout_rule rule =
            i ? options->rules[i - 1] : (lapse_timeout_rule){"*", options->timeout};
        if (rule.timeout < LAPSE_STORE_MIN_TIMEOUT)
            return "a shared monitor's timeout must be at least 100ms";
        if (!rule.pattern || strchr(rule.pattern, '\n'))
            return "a rule has no pattern, or one with a newline";
        if (class_for(timeouts, &count, rule.timeout) == MAX_CLASSES)
            return "a shared monitor takes at most 255 different timeouts";
    }
    fprintf(out, "%lld", stored_duration(options->forget_after));
    for (size_t i = 0; i < count; i++)
        fprintf(out, " %lld", timeouts[i]);
    fputc('\n', out);
    for (const lapse_timeout_rule *rule = options->rules;
         options->rule_count && rule < options->rules + options->rule_count; rule++)
        fprintf(out, "%zu %s\n", class_for(timeouts, &count, rule->timeout), rule->pattern);
    return nullptr;
}

const char *lapse_settings_choose(shared_settings *self, const lapse_store_options *options)
{
    char *text = malloc(MAX_TEXT_SIZE);
    FILE *out = text ? fmemopen(text, MAX_TEXT_SIZE, "w") : nullptr;
    if (!out) {
        free(text);
        return lapse_strerror(LAPSE_ENOMEM);
    }
    const char *problem = write_text(out, options);
    if (!problem && (fflush(out) != 0 || ferror(out)))
        problem = "the rules are over the limit of 4 MiB";
    if (!problem)
        problem = lapse_settings_read(self, text, (size_t)ftell(out));
    fclose(out);
    free(text);
    return problem;
}

/* `line` is a copy, which ends in a NUL and may be written to. */
static const char *parse(shared_settings *self, char *line)
{
    static const char nonsense[] = "the monitor's settings make no sense";
    size_t count = 0;
    self->shortest = NO_TIME;
    self->forget_after = strtoll(line, &line, 10);
    for (; *line == ' ' && count < MAX_CLASSES; count++) {
        self->timeouts[count] = strtoll(line, &line, 10);
        if (self->timeouts[count] != 0)
            self->shortest = earlier(self->shortest, self->timeouts[count]);
    }
    if (*line++ != '\n' || count == 0 || self->shortest < LAPSE_STORE_MIN_TIMEOUT / 1000)
        return nonsense;
    for (char *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        uint64_t class = strtoull(line, &line, 10);
        const char *problem = class < count && *line == ' '
                                  ? lapse_patterns_add(&self->patterns, line + 1, class)
                                  : nonsense;
        if (problem)
            return problem;
    }
    return nullptr;
}

const char *lapse_settings_read(shared_settings *self, const char *text, size_t size)
{
    shared_settings fresh = {.edition = (uint8_t)(self->edition % UINT8_MAX + 1)};
    char *copy = lapse_bytes_add(&fresh.text, size + 1);
    if (!copy)
        return lapse_strerror(LAPSE_ENOMEM);
    *(char *)mempcpy(copy, text, size) = '\0';
    const char *problem = parse(&fresh, copy);
    memcpy(copy, text, fresh.text.size = size);
    lapse_settings_free(problem ? &fresh : self);
    if (!problem)
        *self = fresh;
    return problem;
}

void lapse_settings_free(shared_settings *self)
{
    lapse_bytes_take(&self->text, self->text.size);
    lapse_patterns_clear(&self->patterns);
}
