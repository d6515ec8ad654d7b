/* SPDX-License-Identifier: MIT */
/*
 * One task of a service with two queues, for spin: every interleaving of two callers, a thread that
 * extends, and the service's thread. It follows src/real_time/tasks.c and service_run.c.
 *
 * Each WITHOUT_ macro takes a part of the protocol out, and spin must then find an error.
 */
#define NONE 2
#define most(a, b) (a < b -> b : a)

bit locked[2];
byte home = NONE;
bit may_be_running, running;
byte due;      /* 0: idle */
byte filed[2]; /* the deadline of its timer in each queue, or 0 */

/* The ground truth. */
byte kept;       /* what a true extend has promised, since the latest start */
bit is_pending;  /* by the results of the calls */
bit in_callback;

inline lock(queue)
{
    atomic { !locked[queue] -> locked[queue] = 1 }
}

inline lock_both()
{
    if
    :: from != to -> lock(0); lock(1)
    :: else -> lock(to)
    fi
}

inline unlock_both()
{
    locked[from] = 0
    if
    :: from != to -> locked[to] = 0
    :: else
    fi
}

inline lock_home_and()
{
    do
    :: atomic { seen = home; from = (seen == NONE -> to : seen) }
        lock_both()
        atomic {
            if
#ifndef WITHOUT_CHECKING_HOME
            :: home != seen
#endif
            :: else -> home = from; break
            fi
        }
        unlock_both()
    od
}

inline start(deadline)
{
    lock_home_and()
    filed[from] = 0
    filed[to] = deadline
    home = to
    atomic { due = deadline; kept = 0; is_pending = 1; assert(!filed[1 - to]) }
    unlock_both()
}

inline stop()
{
    do
    :: atomic { from = home; to = from }
        if
        :: from == NONE -> break
        :: else
        fi
        lock(from)
        if
#ifndef WITHOUT_CHECKING_HOME_IN_A_STOP
        :: home != from -> locked[from] = 0
#endif
        :: else ->
            atomic { due = 0; assert((filed[from] > 0) == is_pending); is_pending = 0 }
            filed[from] = 0
            assert(!in_callback || may_be_running && running)
            if
            :: may_be_running && !running -> may_be_running = 0
            :: else
            fi
            locked[from] = 0
            break
        fi
    od
}

active [2] proctype caller()
{
    byte seen, from, to, calls
    for (calls : 1 .. 2) {
        if
        :: to = _pid; start(1)
        :: to = _pid; start(2)
        :: stop()
        fi
        atomic { seen = 0; from = 0; to = 0 }
    }
}

/* Its loop of compare-and-swap takes effect in one step. */
active proctype extender()
{
    byte deadline
    for (deadline : 2 .. 3) {
        atomic {
            assert((due > 0) == is_pending)
            if
            :: due -> due = most(due, deadline); kept = deadline
            :: else
            fi
        }
    }
}

active proctype thread()
{
    byte now, queue, seen
    for (now : 1 .. 2) {
        for (queue : 0 .. 1) {
            lock(queue)
            if
            :: filed[queue] && filed[queue] <= now ->
                filed[queue] = 0
                seen = due
                do
                :: seen > now -> filed[queue] = seen; locked[queue] = 0; break
                :: else ->
                    atomic {
                        if
#ifndef WITHOUT_COMPARING
                        :: due != seen -> seen = due
#endif
                        :: else -> assert(is_pending && kept <= now); due = 0; is_pending = 0; seen = 0
                        fi
                    }
                    if
                    :: seen == 0 ->
                        may_be_running = 1
                        running = 1
                        atomic { locked[queue] = 0; in_callback = 1 }
                        atomic { in_callback = 0; running = 0 }
                        break
                    :: else
                    fi
                od
                seen = 0
            :: else -> locked[queue] = 0
            fi
        }
    }
}
