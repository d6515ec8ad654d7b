/* SPDX-License-Identifier: MIT */
/*
 * The atomic timetable, for spin: every interleaving of two callers and a taker. Each statement
 * that touches `entry` or `told` is one atomic operation of src/timetable/atomic*.c.
 *
 *     entry 5           the root
 *     entries 3, 4      bounds
 *     entries 0, 1; 2   the leaves under each
 *
 * Each WITHOUT_ macro takes a part of the protocol out, and spin must then find an error.
 */
#define NEVER 3
#define ROOT 5
#define parent(child) (child < 2 -> 3 : (child == 2 -> 4 : ROOT))
#define least(a, b) (a < b -> a : b)

byte entry[6] = NEVER;
byte told = NEVER;

/* The ground truth, by id. */
byte setting[3]; /* sets under way */
bit settled[3];  /* none was under way when the taker's call began, and none has begun since */
bit woke[3];     /* one has returned LAPSE_WAKE since then */
byte kept[3];    /* what a true extend or stop has promised: no take before this time */

/* A loop of compare-and-swap takes effect in one step: the one that succeeds, or the last read. */
inline lower(at, value)
{
    entry[at] = least(entry[at], value)
}

inline set(id, deadline)
{
    atomic { entry[id] = deadline; setting[id]++; settled[id] = 0; kept[id] = 0 }
#ifdef WITHOUT_EVERY_LEVEL
    if
    :: atomic { entry[parent(id)] > deadline -> lower(parent(id), deadline) } lower(ROOT, deadline)
    :: else
    fi
#else
    lower(parent(id), deadline)
    lower(ROOT, deadline)
#endif
    atomic { woke[id] = woke[id] || deadline < told; setting[id]-- }
}

/* A stop is an extend to NEVER. */
inline extend(id, deadline)
{
    atomic {
        if
        :: entry[id] < deadline -> entry[id] = deadline; kept[id] = deadline
        :: else
        fi
    }
}

active [2] proctype caller()
{
    byte id, deadline, calls
    do
    :: calls < 2 - _pid ->
        atomic { calls++; select (id : 0 .. 2); select (deadline : 1 .. NEVER) }
        if
        :: deadline < NEVER -> set(id, deadline)
        :: deadline > 1 -> extend(id, deadline)
        fi
        atomic { id = 0; deadline = 0 }
    :: else -> break
    od
}

inline begin_call()
{
    atomic { for (i : 0 .. 2) { settled[i] = setting[i] == 0; woke[i] = 0 } i = 0 }
}

inline read_least(first, last)
{
    seen = entry[first]
    seen = least(seen, entry[last])
}

inline repair(bound, first, last, guess)
{
    entry[bound] = guess
#ifndef WITHOUT_SECOND_READING
    read_least(first, last)
    lower(bound, seen)
#endif
    seen = 0
}

inline claim(id)
{
    seen = entry[id]
    do
    :: seen > now -> rest = least(rest, seen); break
    :: else ->
        atomic {
            if
#ifndef WITHOUT_COMPARING
            :: entry[id] != seen -> seen = entry[id]
#endif
            :: else -> assert(kept[id] <= now); entry[id] = NEVER; break
            fi
        }
    od
}

inline take_leaves(bound, first, last)
{
    rest = NEVER
    claim(first)
    if
    :: last != first -> claim(last)
    :: else
    fi
    repair(bound, first, last, rest)
}

active proctype taker()
{
    byte now, seen, rest, i
    bit left, right
    for (now : 1 .. 2) {
        begin_call()
        if
        :: entry[ROOT] <= now ->
            left = entry[3] <= now
            right = entry[4] <= now
            if
            :: left -> take_leaves(3, 0, 1)
            :: else
            fi
            if
            :: right -> take_leaves(4, 2, 2)
            :: else
            fi
            read_least(3, 4)
            repair(ROOT, 3, 4, seen)
        :: else
        fi
        atomic {
            for (i : 0 .. 2) { assert(!settled[i] || entry[i] > now) }
            i = 0; left = 0; right = 0; rest = 0
        }

        begin_call()
        do
        :: seen = entry[ROOT]
            if
            :: seen == told -> break
            :: else ->
                told = seen
#ifdef WITHOUT_ASKING_AGAIN
                break
#endif
            fi
        od
        /* However long it sleeps, no set that has returned is due sooner without waking it. */
        atomic {
            for (i : 0 .. 2) {
                assert(entry[i] >= told || !settled[i] && (setting[i] > 0 || woke[i]))
            }
            i = 0; seen = 0
        }
    }
}
