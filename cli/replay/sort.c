/* SPDX-License-Identifier: MIT */
/*
 * A radix sort from the top digit down, which needs no second array. Each range picks its digit
 * from the span of its own times, unless it is nearly in order, as most logs are one way or the
 * other: then insertion finishes it in one pass.
 */
#include "sort.h"

constexpr unsigned DIGIT_BITS = 8;
constexpr size_t BUCKETS = 1 << DIGIT_BITS;
constexpr size_t DIGITS = 64 / DIGIT_BITS;
constexpr size_t MOVES_PER_BEAT = 4; /* about what one pass of the radix sort costs */
constexpr size_t FEW = 32;           /* below this, counting costs more than inserting */

typedef struct {
    beat *beats;
    size_t count;
} range;

static inline void swap(beat *left, beat *right)
{
    beat held = *left;
    *left = *right;
    *right = held;
}

/* Gives up once the beats so far have moved by more than a few places each. */
static bool sort_by_insertion(beat *beats, size_t count)
{
    size_t moves = 0;
    for (size_t i = 1; i < count; i++) {
        if (beats[i - 1].time <= beats[i].time)
            continue;
        beat held = beats[i];
        size_t hole = i;
        for (; hole > 0 && beats[hole - 1].time > held.time; hole--)
            beats[hole] = beats[hole - 1];
        beats[hole] = held;
        moves += i - hole;
        if (moves > MOVES_PER_BEAT * i && count >= FEW)
            return false;
    }
    return true;
}

static inline size_t digit_of(const beat *one, int64_t earliest, int shift)
{
    return (size_t)(((uint64_t)one->time - (uint64_t)earliest) >> shift);
}

/* Splits a range by its top digit. Stores the parts that hold several beats; returns how many. */
static size_t partition(beat *beats, size_t count, range *parts)
{
    int64_t earliest = INT64_MAX, latest = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        earliest = beats[i].time < earliest ? beats[i].time : earliest;
        latest = beats[i].time > latest ? beats[i].time : latest;
    }
    int shift = 0;
    while (((uint64_t)latest - (uint64_t)earliest) >> shift >= BUCKETS)
        shift++;

    size_t next[BUCKETS], end[BUCKETS] = {}, stored = 0;
    for (size_t i = 0; i < count; i++)
        end[digit_of(&beats[i], earliest, shift)]++;
    for (size_t digit = 0, start = 0; digit < BUCKETS; start = end[digit++]) {
        if (end[digit] > 1)
            parts[stored++] = (range){beats + start, end[digit]};
        next[digit] = start;
        end[digit] += start;
    }

    /* Each swap sends one beat home. What comes back waits for the next sweep, so that no swap
     * depends on the one before it, and their cache misses overlap. */
    for (size_t unplaced = count; unplaced;)
        for (size_t digit = 0; digit < BUCKETS; digit++)
            for (size_t i = next[digit]; i < end[digit]; i++, unplaced--)
                swap(&beats[i], &beats[next[digit_of(&beats[i], earliest, shift)]++]);
    return stored;
}

void sort_beats(beat *beats, size_t count)
{
    if (count && beats[0].time > beats[count - 1].time)
        for (size_t i = 0; i < count / 2; i++)
            swap(&beats[i], &beats[count - 1 - i]);
    range stack[DIGITS * BUCKETS];
    stack[0] = (range){beats, count};
    for (size_t depth = 1; depth;) {
        range top = stack[--depth];
        if (!sort_by_insertion(top.beats, top.count))
            depth += partition(top.beats, top.count, stack + depth);
    }
}
