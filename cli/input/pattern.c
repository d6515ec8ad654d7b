/* SPDX-License-Identifier: MIT */
#include "pattern.h"

#include <stdlib.h>
#include <time.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "report.h"

constexpr size_t STEPS = 1'000'000;  /* a millisecond or two of backtracking, for any line */
constexpr size_t STEPS_A_BYTE = 100; /* and what a long line may need on top */
/*
 * PCRE2 counts its steps afresh from each starting byte. So a longer line than this is searched
 * a slice of starting bytes at a time, with an eye on the clock.
 */
constexpr size_t SHORT_LINE = 1024;
constexpr size_t SLICE = 64;
constexpr clock_t PATIENCE = CLOCKS_PER_SEC / 5;
constexpr uint32_t STACK_SIZE = 32 << 20; /* only reserved */

struct pattern {
    pcre2_code *code;
    bool starts_once; /* it can match only from the start of a line */
    pcre2_match_data *match;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;
    struct groups {
        size_t count, numbers[TIME_FIELDS_MAX];
    } key, time;
};

static bool find_groups(const pcre2_code *code, const char *name, struct groups *found)
{
    PCRE2_SPTR entry, last;
    int size = pcre2_substring_nametable_scan(code, (PCRE2_SPTR)name, &entry, &last);
    for (; size > 0 && entry <= last && found->count < TIME_FIELDS_MAX; entry += size)
        found->numbers[found->count++] = (size_t)entry[0] << 8 | entry[1];
    return size > 0 && entry > last;
}

static int prepare(pattern *self, const input_options *options)
{
    const char *command = input_command(options);
    int error;
    size_t offset;
    self->code = pcre2_compile((PCRE2_SPTR)options->pattern, PCRE2_ZERO_TERMINATED,
                               PCRE2_DUPNAMES | PCRE2_USE_OFFSET_LIMIT, &error, &offset, nullptr);
    if (!self->code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(error, message, sizeof message);
        return report_usage(command, "--pattern, at byte %zu: %s", offset, (char *)message);
    }
    const char *lacking = !find_groups(self->code, "key", &self->key) ? "key"
                          : options->timed && !find_groups(self->code, "time", &self->time)
                              ? "time"
                              : nullptr;
    if (lacking)
        return report_usage(command, "--pattern needs 1 to %zu groups named %s, as in (?<%s>\\S+)",
                            TIME_FIELDS_MAX, lacking, lacking);
    constexpr uint32_t AFTER_A_NEWLINE = 2;
    uint32_t flags, start;
    pcre2_pattern_info(self->code, PCRE2_INFO_ALLOPTIONS, &flags);
    pcre2_pattern_info(self->code, PCRE2_INFO_FIRSTCODETYPE, &start);
    self->starts_once = (flags & PCRE2_ANCHORED) || start == AFTER_A_NEWLINE;
    pcre2_jit_compile(self->code, PCRE2_JIT_COMPLETE); /* without it, PCRE2 interprets */
    self->match = pcre2_match_data_create_from_pattern(self->code, nullptr);
    self->limits = pcre2_match_context_create(nullptr);
    if (!self->match || !self->limits)
        return report_failure("out of memory for --pattern");
    self->stack = pcre2_jit_stack_create(32 << 10, STACK_SIZE, nullptr);
    pcre2_jit_stack_assign(self->limits, nullptr, self->stack);
    pcre2_set_heap_limit(self->limits, STACK_SIZE >> 10);
    return STATUS_DONE;
}

int pattern_compile(const input_options *options, pattern **result)
{
    *result = calloc(1, sizeof **result);
    return *result ? prepare(*result, options) : report_failure("out of memory for --pattern");
}

static text group_text(const pattern *self, text line, size_t number)
{
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(self->match) + 2 * number;
    return bounds[0] < bounds[1] ? (text){line.data + bounds[0], bounds[1] - bounds[0]}
                                 : (text){line.data, 0};
}

/* For a match that starts from `first` to `last`. */
static int search(pattern *self, text line, size_t first, size_t last)
{
    pcre2_set_offset_limit(self->limits, last);
    return pcre2_match(self->code, (PCRE2_SPTR)line.data, line.size, first,
                       first ? PCRE2_NO_UTF_CHECK : 0, self->match, self->limits);
}

static int search_in_slices(pattern *self, text line)
{
    clock_t start = clock();
    int result = PCRE2_ERROR_NOMATCH;
    for (size_t first = 0, next; result == PCRE2_ERROR_NOMATCH && first < line.size; first = next) {
        for (next = first + SLICE; next < line.size && (line.data[next] & 0xc0) == 0x80;)
            next++; /* under (*UTF), no search may start inside a character */
        result = clock() - start > PATIENCE ? PCRE2_ERROR_MATCHLIMIT
                                            : search(self, line, first, next - 1);
    }
    return result;
}

pattern_result pattern_match(pattern *self, text line, text *key, text *time, time_room *room)
{
    pcre2_set_match_limit(self->limits, (uint32_t)(STEPS + STEPS_A_BYTE * line.size));
    int result = line.size <= SHORT_LINE || self->starts_once ? search(self, line, 0, PCRE2_UNSET)
                                                              : search_in_slices(self, line);
    if (result < 0)
        return result >= PCRE2_ERROR_UTF8_ERR21 ? PATTERN_UNMATCHED : PATTERN_GAVE_UP;
    *key = *time = (text){line.data, 0};
    for (size_t i = 0; i < self->key.count && !key->size; i++)
        *key = group_text(self, line, self->key.numbers[i]);
    for (size_t i = 0; i < self->time.count; i++)
        *time = time_join(*time, group_text(self, line, self->time.numbers[i]), room);
    return PATTERN_MATCHED;
}

void pattern_free(pattern *self)
{
    if (!self)
        return;
    pcre2_code_free(self->code);
    pcre2_match_data_free(self->match);
    pcre2_match_context_free(self->limits);
    pcre2_jit_stack_free(self->stack);
    free(self);
}
