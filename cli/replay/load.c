/* SPDX-License-Identifier: MIT */
/* Keys are not copied out of the buffer, so the history is flushed before the buffer moves. */
#include "load.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "calendar.h"
#include "clock_changes.h"
#include "day_order.h"
#include "input/header.h"
#include "input/source.h"
#include "input/zones.h"
#include "local_times.h"
#include "outliers.h"
#include "years.h"

constexpr size_t CHUNK = 128 << 10; /* small enough to be still in the cache when it is parsed */
constexpr size_t BUFFER_SIZE = ROW_MAX + 2 + CHUNK;
constexpr ptrdiff_t LOOK_AHEAD = 16 << 10; /* below a later header */

typedef struct {
    loader *into;
    const char *name;
    source bytes;
    uint64_t size; /* 0 if unknown */
    rows rows;
    size_t line;       /* where the row in hand starts */
    size_t first_line; /* of the first row, if no header was borne out above it */
    day_order order;
    size_t first_beat;
    unsigned last_traits; /* of the last beat's time */
    struct {
        size_t line; /* 0 unless a header was guessed */
        quotation row, time;
        text key;
        bool is_likely;
    } guess;
    size_t keys_used;
    char keys[2 * LAPSE_MAX_KEY_SIZE], guessed_key[LAPSE_MAX_KEY_SIZE];
    char buffer[BUFFER_SIZE];
} log_file;

/* Keeps what is unread, and adds `wanted` bytes, or as many as the file has. */
static int refill(log_file *from, size_t wanted)
{
    size_t kept = (size_t)(from->rows.end - from->rows.at), added = wanted;
    memmove(from->buffer, from->rows.at, kept);
    const char *problem = source_read(&from->bytes, from->buffer + kept, &added);
    if (problem)
        return report_failure("cannot read %s: %s", from->name, problem);
    from->rows = rows_in((text){from->buffer, kept + added}, from->rows.line, added < wanted);
    progress_show(&from->into->progress, "reading", from->into->past.count, from->bytes.consumed,
                  from->size);
    return STATUS_DONE;
}

static int reject(log_file *from, const char *cause)
{
    const input_options *options = from->into->reader.parser.options;
    char words[sizeof from->into->reader.problem.words + 64];
    if (from->line == from->first_line && options->key.number &&
        options->header == HEADER_UNKNOWN) {
        snprintf(words, sizeof words, "%s; give --header if the row is a header", cause);
        cause = words;
    }
    return bad_row(&from->into->bad, (place){from->name, from->line}, cause);
}

static int reject_time(log_file *from, text time, const char *problem)
{
    char cause[sizeof(quotation) + 256];
    snprintf(cause, sizeof cause, "time %s %s", quote(time).string, problem);
    return reject(from, cause);
}

/* ---- A beat ---- */

/* A log that was copied while it grew may end within a field. */
static const char *cut_short(const log_file *from, text row, const line_fields *found)
{
    const layout *shape = &from->into->reader.parser.layout;
    unsigned lacks = from->last_traits & IS_NUMBER ? 0 : from->last_traits & ~found->time.traits;
    if (text_end(found->time_text) == text_end(row) &&
        (lacks & (HAS_YEAR | HAS_CLOCK | HAS_SECONDS | HAS_AM_PM | HAS_ZONE)))
        return "the time is shorter than the one before it, and has no line end: it is cut short";
    if (shape->syntax == SYNTAX_COLUMNS && shape->separator != BLANKS && !shape->any_width &&
        text_end(found->key.raw) == text_end(row) && shape->key + 1 < shape->width)
        return "the row ends in its key, before its other fields and its line end: it is cut short";
    return nullptr;
}

static const char *apply_zone_name(const input_options *options, time_reading *time)
{
    if (options->zone && text_equal(time->zone, text_of(options->zone)))
        time->traits &= ~HAS_ZONE;
    else if (!zone_apply_name(time->zone, &time->time))
        return options->zone ? "has a zone's name that --zone does not use; give another --zone, "
                               "or a --time-format that passes over the name"
                             : "has a zone's name that settles no offset; give --zone, such as "
                               "America/Los_Angeles, or a --time-format that passes over the name";
    return nullptr;
}

static unsigned marks_of(unsigned traits)
{
    unsigned marks =
        (traits & IS_NUMBER ? MARK_NUMBER : 0U) | (traits & HAS_ZONE ? 0U : MARK_NO_ZONE);
    if ((traits & (HAS_DAY | HAS_YEAR)) == HAS_DAY)
        marks |= MARK_NO_YEAR | (traits & ON_LEAP_DAY ? MARK_LEAP_DAY : 0U) |
                 (traits & AFTER_LEAP_DAY ? MARK_AFTER_LEAP_DAY : 0U);
    return marks;
}

/* A key that is not in the buffer as it stands is kept until the history is flushed. */
static int copy_key(log_file *from, text *key)
{
    if (key->size > sizeof from->keys - from->keys_used) {
        from->keys_used = 0;
        if (history_flush(&from->into->past))
            return STATUS_FAILED;
    }
    key->data = memcpy(from->keys + from->keys_used, key->data, key->size);
    from->keys_used += key->size;
    return STATUS_DONE;
}

/* Without a date, a log that passes midnight would be laid over itself. */
static int check_dateless(const log_file *from, const line_fields *found)
{
    const history *past = &from->into->past;
    if (!past->count || found->time.time > past->beats[past->count - 1].time - DAY / 2)
        return STATUS_DONE;
    return report_failure("%s:%zu: time %s goes back by half a day or more, and has no date; give "
                          "--time again for the date, and add it to --time-format",
                          from->name, from->line, quote(found->time_text).string);
}

static inline int add_beat(log_file *from, text row, line_fields *found)
{
    loader *into = from->into;
    time_reading *time = &found->time;
    const char *problem;
    if (text_end(row) == from->rows.end && (problem = cut_short(from, row, found)))
        return reject(from, problem);
    from->last_traits = time->traits;
    if (time->zone.size && (problem = apply_zone_name(into->reader.parser.options, time)))
        return reject_time(from, found->time_text, problem);
    if (!(time->traits & HAS_DAY) && check_dateless(from, found))
        return STATUS_FAILED;
    if (day_order_concern(&from->order, time) &&
        day_order_weigh(&from->order, &into->past, time, found->time_text, from->line))
        return STATUS_FAILED;
    text key = found->key.raw;
    if (!text_is_within(key, row) && copy_key(from, &key))
        return STATUS_FAILED;
    if (!bad_rows_note_line(&into->bad, into->past.count, from->line))
        return history_refuse(&into->past, LAPSE_ENOMEM);
    return history_add(&into->past, key, time->time, marks_of(time->traits));
}

/* ---- Rows ---- */

static int follow_header(log_file *from, text row)
{
    from->rows = rows_in(text_between(row.data, from->rows.end), from->line, from->rows.last);
    if (!from->rows.last && from->rows.end - row.data < LOOK_AHEAD &&
        (history_flush(&from->into->past) || refill(from, CHUNK)))
        return STATUS_FAILED;
    reader *lines = &from->into->reader;
    reader_follow_header(lines, from->rows);
    lines->body_line = from->line + 1;
    return STATUS_DONE;
}

static inline int read_row(log_file *from, text row)
{
    reader *lines = &from->into->reader;
    line_fields found;
    switch (row.size ? reader_read(lines, row, &found) : LINE_NOTHING) {
    case LINE_BEAT:
        return add_beat(from, row, &found);
    case LINE_HEADER:
        return follow_header(from, row);
    case LINE_BAD:
        return reject(from, lines->problem.words);
    case LINE_RUNAWAY:
        return report_failure("%s:%zu: %s", from->name, from->line, lines->problem.words);
    default:
        return STATUS_DONE;
    }
}

static int read_buffer(log_file *from)
{
    const reader *lines = &from->into->reader;
    int status = STATUS_DONE;
    while (!status) {
        text row;
        from->line = from->rows.line;
        row_result result = rows_next(&from->rows, row_separator(&lines->parser.layout), &row);
        if (result == ROW_NONE)
            return history_flush(&from->into->past);
        if (result == ROW_TOO_LONG)
            return report_failure("%s:%zu: the row is over the limit of %d bytes (1 MiB)",
                                  from->name, from->line, ROW_MAX);
        if (from->line < lines->body_line)
            continue;
        if (result == ROW_READ)
            status = read_row(from, row);
        else if (*row.data != '#')
            status = reject(from, "a quote is not closed at the end of a field");
    }
    return status;
}

/* ---- The head of a file ---- */

/* Why no beats can be found in a file that starts with `row`; or NULL. */
static const char *other_kind_of_file(text row)
{
    if (text_has(row, '\0'))
        return "is not plain text or gzip; unpack it, or convert it from UTF-16 to UTF-8";
    row = text_trim(row);
    if (text_skip(&row, "[") && (!text_trim(row).size || looks_like_json(row)))
        return "is a JSON array, and not one object a line; convert it with jq -c '.[]'";
    return nullptr;
}

static void keep_guess(log_file *from, const sample *chosen)
{
    const layout *shape = &chosen->parser.layout;
    size_t column = chosen->parser.options->key.number - 1;
    text key = field_at(chosen->header, shape->separator, column);
    key.size = key.size < sizeof from->guessed_key ? key.size : sizeof from->guessed_key;
    from->guess.key = (text){memcpy(from->guessed_key, key.data, key.size), key.size};
    from->guess.row = quote(chosen->header);
    from->guess.time = quote(field_at(chosen->header, shape->separator, *shape->times));
    from->guess.line = chosen->header_line;
    from->guess.is_likely = header_is_likely(chosen);
}

static int find_layout(log_file *from)
{
    reader *lines = &from->into->reader;
    sample chosen;
    detection result = detect_layout(lines->parser.options, from->rows, SAMPLE_LINES, &chosen);
    reader_adopt(lines, &chosen);
    if (!chosen.count) {
        /* Unless they ran out, the rows stopped at one that is too long, which reading reports. */
        rows rest = from->rows;
        for (text row; rest.line <= SAMPLE_LINES && rows_next(&rest, BLANKS, &row) == ROW_READ;)
            continue;
        if (rest.line <= SAMPLE_LINES && (rest.last || rest.end - rest.at > ROW_MAX))
            return STATUS_DONE;
        return report_failure(
            "%s has only empty lines where a header is sought, in its first %zu lines or 1 MiB",
            from->name, SAMPLE_LINES);
    }
    const char *problem = other_kind_of_file(chosen.rows[0]);
    if (problem && (chosen.parser.layout.syntax == SYNTAX_JSON || !count_beats(&chosen)))
        return report_failure("%s %s", from->name, problem);
    if (result != DETECTED && chosen.question.line)
        return report_failure("%s:%zu: %s", from->name, chosen.question.line,
                              chosen.question.words);
    if (result != DETECTED)
        return report_failure("%s: %s", from->name, chosen.question.words);
    from->first_line = chosen.header_guessed ? chosen.header_line
                       : chosen.header_line  ? 0
                                             : chosen.lines[0];
    if (chosen.header_guessed)
        keep_guess(from, &chosen);
    else if (from->into->notes && title_has_values(&chosen))
        fprintf(from->into->notes, "lapse: %s:%zu: took what is above this header for a title\n",
                from->name, chosen.header_line);
    return STATUS_DONE;
}

static int begin(log_file *from)
{
    from->rows = rows_in((text){from->buffer, 0}, 1, false);
    if (refill(from, BUFFER_SIZE))
        return STATUS_FAILED;
    text head = text_between(from->rows.at, from->rows.end);
    text_skip(&head, BYTE_ORDER_MARK);
    from->rows = rows_in(head, 1, from->rows.last);
    return from->into->reader.parser.pattern ? STATUS_DONE : find_layout(from);
}

/* A header that was guessed is a damaged beat if its key has beaten; else the user is told. */
static int review_guess(log_file *from)
{
    from->line = from->guess.line;
    if (!from->guess.is_likely || history_has(&from->into->past, from->guess.key)) {
        char cause[sizeof(quotation) + 128];
        snprintf(cause, sizeof cause, "time %s is not in a known form", from->guess.time.string);
        return reject(from, cause);
    }
    if (from->into->notes)
        fprintf(from->into->notes, "lapse: %s:%zu: took %s for the header%s\n", from->name,
                from->line, from->guess.row.string,
                from->line > 1 ? ", and what is above it for a title" : "");
    return STATUS_DONE;
}

/* ---- Files ---- */

static int read_file(log_file *from)
{
    loader *into = from->into;
    size_t skipped = into->bad.skipped;
    int status = begin(from);
    while (!status && !(status = read_buffer(from)) && !from->rows.last)
        status = refill(from, CHUNK);
    if (!status)
        status = day_order_close(&from->order);
    if (!status && from->guess.line)
        status = review_guess(from);
    if (!status && into->bad.skipped > skipped && into->past.count == from->first_beat)
        return report_failure("%s: every row is bad", from->name);
    return status;
}

int load(loader *into, int descriptor, const char *file)
{
    log_file *from = calloc(1, sizeof *from);
    if (!from || !bad_rows_begin_file(&into->bad, file, into->past.count)) {
        free(from);
        return history_refuse(&into->past, LAPSE_ENOMEM);
    }
    from->into = into;
    from->name = file;
    from->bytes.descriptor = descriptor;
    from->order = day_order_new(file);
    from->first_beat = into->past.count;
    struct stat facts;
    if (fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode))
        from->size = (uint64_t)facts.st_size;
    int status = read_file(from);
    day_order_free(&from->order);
    source_free(&from->bytes);
    free(from);
    return status;
}

int loader_open(loader *into, const input_options *options, uint64_t timeout, size_t max_keys)
{
    int status = reader_open(&into->reader, options);
    return status ? status : history_open(&into->past, timeout, max_keys);
}

int loader_finish(loader *into)
{
    const input_options *options = into->reader.parser.options;
    history *past = &into->past;
    bad_rows *bad = &into->bad;
    if (into->reader.unmatched && !into->reader.matched)
        return report_failure("--pattern matches none of the %" PRIu64 " lines",
                              into->reader.unmatched);
    int status = STATUS_DONE;
    if (past->marks & MARK_NO_YEAR)
        status = give_years(past, bad, options, &into->first_year);
    for (size_t i = 0; !status && (past->marks & MARK_NO_ZONE) && i < bad->file_count; i++) {
        size_t first = bad->files[i].beat;
        size_t end = i + 1 < bad->file_count ? bad->files[i + 1].beat : past->count;
        status = options->zone ? place_local_times(past, bad, first, end, &into->unplaced)
                               : check_clock_changes(past, bad, first, end);
    }
    if (!status)
        status = drop_outliers(past, bad, options->format.now);
    return status || !bad->dropped ? status : history_compact(past);
}

void loader_close(loader *into)
{
    reader_close(&into->reader);
    bad_rows_free(&into->bad);
    history_close(&into->past);
}
