/* SPDX-License-Identifier: MIT */
#include "changing_file.h"

#include "calendar.h"
#include "report.h"

constexpr size_t SLICE_LINES = 1024; /* a few hundred microseconds */

/* Looking, unlike inotify, also sees a link that is swapped, and a file on another machine. */
constexpr int64_t LOOK_EVERY = 250 * MILLISECOND;
constexpr int64_t EDIT_REST = 500 * MILLISECOND;

static bool has_changed(changing_file *self)
{
    struct stat was = self->seen, *is = &self->seen;
    if (stat(self->lines.path, is) != 0)
        *is = (struct stat){};
    return is->st_dev != was.st_dev || is->st_ino != was.st_ino || is->st_size != was.st_size ||
           is->st_ctim.tv_sec != was.st_ctim.tv_sec || is->st_ctim.tv_nsec != was.st_ctim.tv_nsec;
}

int changing_file_open(changing_file *self)
{
    has_changed(self);
    self->followed = S_ISREG(self->seen.st_mode);
    return line_file_read(&self->lines, SIZE_MAX) == LINES_DONE ? STATUS_DONE : STATUS_FAILED;
}

lapse_tick changing_file_next(const changing_file *self)
{
    return !self->followed ? LAPSE_NEVER : self->lines.file ? 0 : self->next_look;
}

static line_file_status read_slice(changing_file *self)
{
    const char *path = self->lines.path;
    if (self->seen.st_mode && !S_ISREG(self->seen.st_mode)) {
        report("%s is no longer a regular file", path);
        return LINES_FAILED;
    }
    line_file_status status = line_file_read(&self->lines, SLICE_LINES);
    if (status != LINES_DONE || self->lines.taken)
        return status;
    report("%s is empty", path);
    return LINES_FAILED;
}

file_news changing_file_work(changing_file *self, lapse_tick now)
{
    if (now < changing_file_next(self))
        return FILE_NO_NEWS;
    self->next_look = now + LOOK_EVERY;
    bool changed = has_changed(self);
    line_file_status status = LINES_LEFT;
    if (!changed && self->read_at && now >= self->read_at) {
        status = read_slice(self);
        changed = has_changed(self);
    }
    if (changed) {
        line_file_close(&self->lines);
        self->read_at = now + EDIT_REST;
        return FILE_DISCARDED;
    }
    if (status == LINES_LEFT)
        return FILE_NO_NEWS;
    self->read_at = 0;
    report(status == LINES_DONE ? "read %s again" : "the old content of %s stays in force",
           self->lines.path);
    return status == LINES_DONE ? FILE_REPLACED : FILE_DISCARDED;
}
