/* SPDX-License-Identifier: MIT */
#include "bad_rows.h"

#include <stdio.h>

#include "grow.h"

constexpr size_t SKIPS_SHOWN = 5;
constexpr uint8_t MORE = 0x80;
constexpr size_t JUMP_SIZE_MAX = 20;

bool bad_rows_begin_file(bad_rows *self, const char *name, size_t first_beat)
{
    if (self->file_count == self->file_capacity) {
        struct file_start *files = grow(self->files, &self->file_capacity, sizeof *files);
        if (!files)
            return false;
        self->files = files;
    }
    self->files[self->file_count++] = (struct file_start){name, first_beat, self->size};
    self->next_line = 1;
    self->last_jump = first_beat;
    return true;
}

static void put_number(bad_rows *self, size_t number)
{
    for (; number >= MORE; number /= MORE)
        self->jumps[self->size++] = (unsigned char)(number | MORE);
    self->jumps[self->size++] = (unsigned char)number;
}

static size_t take_number(const unsigned char **at)
{
    size_t number = 0, scale = 1;
    for (; **at >= MORE; scale *= MORE)
        number += scale * (*(*at)++ % MORE);
    return number + scale * *(*at)++;
}

bool bad_rows_note_jump(bad_rows *self, size_t beat_index, size_t line)
{
    if (self->capacity - self->size < JUMP_SIZE_MAX) {
        unsigned char *jumps = grow(self->jumps, &self->capacity, 1);
        if (!jumps)
            return false;
        self->jumps = jumps;
    }
    put_number(self, beat_index - self->last_jump);
    put_number(self, line + 1 - self->next_line);
    self->last_jump = beat_index;
    self->next_line = line + 1;
    return true;
}

place place_of(const bad_rows *self, size_t beat_index)
{
    const struct file_start *file = self->files, *last = file + self->file_count - 1;
    while (file < last && file[1].beat <= beat_index)
        file++;
    size_t line = 1 + beat_index - file->beat, end = file < last ? file[1].jump : self->size;
    if (file->jump < end) {
        const unsigned char *at = self->jumps + file->jump;
        for (size_t jumped_at = file->beat;
             at < self->jumps + end && (jumped_at += take_number(&at)) <= beat_index;)
            line += take_number(&at);
    }
    return (place){file->name, line};
}

static bool is_shown(const bad_rows *self)
{
    return !self->skip || self->skipped < SKIPS_SHOWN;
}

int bad_row(bad_rows *self, place where, const char *cause)
{
    if (is_shown(self))
        report("%s:%zu: %s (%s)", where.file, where.line, cause,
               self->skip ? "skipped" : "--skip-bad skips such rows");
    self->skipped += self->skip;
    return self->skip ? STATUS_DONE : STATUS_FAILED;
}

int bad_beat(bad_rows *self, history *past, size_t beat_index, const char *cause)
{
    char words[256] = "";
    place where = {};
    if (is_shown(self)) {
        where = place_of(self, beat_index);
        snprintf(words, sizeof words, "its time %s", cause);
    }
    past->beats[beat_index].time = DROPPED;
    self->dropped++;
    return bad_row(self, where, words);
}

void bad_rows_free(bad_rows *self)
{
    free(self->files);
    free(self->jumps);
}
