/* SPDX-License-Identifier: MIT */
#include "state_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "calendar.h"
#include "canary.h"
#include "clock.h"
#include "complaint.h"
#include "report.h"

constexpr size_t SLICE_BYTES = 128 << 10; /* to a round: a few hundred microseconds */
constexpr size_t RECORD_BYTES = 32;       /* about, beside its key */
constexpr lapse_tick REST_FACTOR = 9;     /* saving takes at most a tenth of the time */
constexpr int MAX_LINKS = 40;             /* as in the kernel */

/*
 * From one save to the next. While only beats and silences move, it is a quarter of the timeout, or
 * of the run so far, so that a kill loses little of even a short run's silence.
 */
constexpr int64_t SHORTEST_PERIOD = 20 * MILLISECOND;
constexpr int64_t PERIOD_AFTER_CHANGE = 200 * MILLISECOND;
constexpr int64_t LONGEST_PERIOD = 10 * SECOND;
constexpr int64_t COMMIT_CHECK = 10 * MILLISECOND;

typedef enum : uint8_t { RESTING, WRITING, COMMITTING } save_phase;

struct state_file {
    const lapse_monitor *monitor, *canary;
    const rules *files;
    const char *name; /* as the user gave it */
    char path[PATH_MAX], temporary[PATH_MAX + sizeof ".lock"];
    int lock;

    save_phase phase;
    lapse_tick opened, period;
    lapse_tick began, checked;    /* of the latest save; `checked` is for its commit */
    lapse_tick cost;              /* its share of the processor's time, which no pause adds to */
    lapse_monitor_counters saved; /* when it began */
    int error;                    /* its errno, or 0 */
    complaint failures;

    state_stream stream; /* these and `error` belong to the thread while it runs */
    lapse_key_id cursor;
    pthread_t committer;
    char buffer[SLICE_BYTES];
};

/* ---- Opening ---- */

/* A rename would replace a symbolic link. Unlike realpath, this follows one to a missing file. */
static int follow_links(char path[static PATH_MAX])
{
    for (int links = 0; links < MAX_LINKS; links++) {
        char target[PATH_MAX];
        ssize_t size = readlink(path, target, sizeof target);
        if (size <= 0)
            return 0;
        char *slash = strrchr(path, '/'), *start = slash && target[0] != '/' ? slash + 1 : path;
        if (start - path + size >= PATH_MAX)
            return ENAMETOOLONG;
        snprintf(start, (size_t)size + 1, "%.*s", (int)size, target);
    }
    return ELOOP;
}

/* Gives a new file the state file's owner, group and permissions, as far as this user may. */
static bool match_state_file(const state_file *state, int descriptor)
{
    struct stat old;
    if (stat(state->path, &old) != 0)
        return false;
    bool owned = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                 fchown(descriptor, (uid_t)-1, old.st_gid) == 0;
    return fchmod(descriptor, old.st_mode & ACCESSPERMS) == 0 && owned;
}

static const char *take_lock(state_file *state)
{
    struct stat status;
    int error = snprintf(state->path, sizeof state->path, "%s", state->name) >= PATH_MAX
                    ? ENAMETOOLONG
                    : follow_links(state->path);
    if (error)
        return strerror(error);
    if (stat(state->name, &status) == 0 && !S_ISREG(status.st_mode))
        return "it is not a regular file";

    char lock_path[sizeof state->temporary];
    snprintf(lock_path, sizeof lock_path, "%s.lock", state->path);
    snprintf(state->temporary, sizeof state->temporary, "%s.tmp", state->path);
    state->lock = open(lock_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (state->lock >= 0)
        match_state_file(state, state->lock);
    else if (errno == EEXIST &&
             (state->lock = open(lock_path, O_RDWR | O_NOFOLLOW | O_CLOEXEC)) < 0)
        state->lock = open(lock_path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC); /* another user's */
    if (state->lock < 0 || flock(state->lock, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? "another watcher is using it" : strerror(errno);
    return nullptr;
}

static int refuse(const state_file *state, const char *problem)
{
    return problem ? report_failure("cannot use state file %s: %s", state->name, problem) : 0;
}

int state_file_load(state_file *state, state_callback *take, void *context, int64_t *saved_at)
{
    *saved_at = NO_BEAT;
    FILE *file = fopen(state->path, "re");
    if (!file)
        return refuse(state, errno == ENOENT ? nullptr : strerror(errno));
    const char *problem = state_read(file, saved_at, take, context);
    fclose(file);
    return refuse(state, problem);
}

typedef struct {
    text left_out;
    size_t count;
} census;

static const char *count_record(void *context, const state_record *record)
{
    census *keys = context;
    keys->count += !keys->left_out.size || !text_equal(record->key, keys->left_out);
    return nullptr;
}

static int make_room(state_file *state, text left_out, size_t *max_keys)
{
    struct stat status;
    census keys = {left_out, 0};
    if (stat(state->path, &status) != 0 || (size_t)status.st_size / SMALLEST_RECORD <= *max_keys)
        return STATUS_DONE;
    if (state_file_load(state, count_record, &keys, &(int64_t){}) != 0)
        return STATUS_FAILED;
    size_t count = keys.count;
    if (count > *max_keys) {
        report("state file %s holds %zu keys, so that is the limit, and not --max-keys %zu",
               state->name, count, *max_keys);
        *max_keys = count < LAPSE_MAX_KEYS ? count : LAPSE_MAX_KEYS;
    }
    return STATUS_DONE;
}

state_file *state_file_open(const char *path, text canary_key, size_t *max_keys)
{
    state_file *state = calloc(1, sizeof *state);
    if (!state) {
        report("out of memory");
        return nullptr;
    }
    state->name = path;
    state->lock = -1;
    if (refuse(state, take_lock(state)) == 0 && make_room(state, canary_key, max_keys) == 0)
        return state;
    state_file_close(state, false);
    return nullptr;
}

void state_file_follow(state_file *state, const lapse_monitor *monitor,
                       const lapse_monitor *canary_monitor, const rules *files)
{
    state->monitor = monitor;
    state->canary = canary_monitor;
    state->files = files;
    state->saved = counters_with_canary(monitor, canary_monitor);
    state->opened = state->began = clock_now();
}

/* ---- The steps of a save ---- */

static bool begin_save(state_file *state)
{
    state->saved = counters_with_canary(state->monitor, state->canary);
    state->cursor = 0;
    state->cost = 0;
    state->error = 0;
    unlink(state->temporary);
    FILE *file = fopen(state->temporary, "wxe");
    if (!file) {
        state->error = errno;
        return false;
    }
    match_state_file(state, fileno(file));
    setvbuf(file, state->buffer, _IOFBF, sizeof state->buffer);
    state->stream = state_write_start(file, clock_to_wall(clock_now()));
    return true;
}

static void write_key(state_file *state, const lapse_monitor *monitor, const lapse_key_info *info)
{
    lapse_silence silence;
    lapse_monitor_get_silence(monitor, info->id, &silence);
    text key = {info->key, info->size};
    state_write_record(&state->stream, &(state_record){info->status, clock_to_wall(info->last_beat),
                                                       key, silence.length, silence.grace_end,
                                                       rules_expect(state->files, key)});
}

/* Returns whether there is more to write. */
static bool write_slice(state_file *state)
{
    lapse_tick before = clock_cpu_time();
    lapse_key_info info;
    bool more = true;
    for (size_t size = 0; more && size < SLICE_BYTES;) {
        more = lapse_monitor_each(state->monitor, &state->cursor, &info);
        if (more) {
            write_key(state, state->monitor, &info);
            size += RECORD_BYTES + info.size;
        } else {
            if (state->canary && lapse_monitor_get(state->canary, 0, &info))
                write_key(state, state->canary, &info);
            state_write_end(&state->stream);
        }
    }
    if (fflush(state->stream.file) != 0 || ferror(state->stream.file))
        state->error = errno;
    state->cost += clock_cpu_time() - before;
    return more && !state->error;
}

/* Makes the rename last through a power cut. Without it the old file stays, which is whole too. */
static void sync_folder(const state_file *state)
{
    char path[sizeof state->path];
    memcpy(path, state->path, sizeof path);
    int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

static void *commit(void *argument)
{
    state_file *state = argument;
    if (!state->error && fsync(fileno(state->stream.file)) != 0)
        state->error = errno;
    if (fclose(state->stream.file) != 0 && !state->error)
        state->error = errno;
    if (!state->error && rename(state->temporary, state->path) != 0)
        state->error = errno;
    if (state->error)
        unlink(state->temporary);
    else
        sync_folder(state);
    return nullptr;
}

static int save_failure(const state_file *state)
{
    return report_failure("cannot save state file %s: %s", state->path, strerror(state->error));
}

/* ---- When to take them ---- */

static lapse_tick next_save(const state_file *state)
{
    const lapse_monitor_counters sum = counters_with_canary(state->monitor, state->canary);
    const lapse_monitor_counters *now = &sum, *then = &state->saved;
    bool changed = now->expected != then->expected || now->alive != then->alive ||
                   now->down != then->down || now->downs != then->downs || now->ups != then->ups;
    if (!changed && now->expected + now->alive == 0 && !state->error)
        return LAPSE_NEVER;
    lapse_tick due =
        state->began +
        sooner(state->period, changed && !state->error ? PERIOD_AFTER_CHANGE : LAPSE_NEVER);
    lapse_tick rested = state->began + (REST_FACTOR + 1) * state->cost;
    return due > rested ? due : rested;
}

lapse_tick state_file_next(const state_file *state)
{
    if (state->phase == RESTING)
        return next_save(state);
    return state->phase == WRITING ? 0 : state->checked + COMMIT_CHECK;
}

void state_file_work(state_file *state, lapse_tick now, lapse_tick shortest_timeout)
{
    lapse_tick period =
        sooner(sooner(shortest_timeout, state->began - state->opened) / 4, LONGEST_PERIOD);
    state->period = period > SHORTEST_PERIOD ? period : SHORTEST_PERIOD;
    if (now < state_file_next(state))
        return;
    state->checked = now;
    switch (state->phase) {
    case RESTING:
        state->began = now;
        if (!begin_save(state))
            break;
        state->phase = WRITING;
        return;
    case WRITING:
        if (write_slice(state))
            return;
        if (pthread_create(&state->committer, nullptr, commit, state) != 0) {
            commit(state);
            break;
        }
        state->phase = COMMITTING;
        return;
    case COMMITTING:
        if (pthread_tryjoin_np(state->committer, nullptr) != 0)
            return;
    }
    state->phase = RESTING;

    if (state->error && complaint_due(&state->failures, now))
        save_failure(state);
}

uint64_t state_file_failures(const state_file *state)
{
    return state->failures.count;
}

int state_file_close(state_file *state, bool save)
{
    if (state->phase == COMMITTING)
        pthread_join(state->committer, nullptr);
    if (state->phase == WRITING) {
        state->error = ECANCELED;
        commit(state);
    }
    if (save && begin_save(state)) {
        while (write_slice(state))
            continue;
        commit(state);
    }
    int status = save && state->error ? save_failure(state) : 0;
    if (state->lock >= 0)
        close(state->lock);
    free(state);
    return status;
}
