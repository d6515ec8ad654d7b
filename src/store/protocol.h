/* SPDX-License-Identifier: MIT */
/*
 * What a watcher and the script say to each other. Each list gives the order of its values, and
 * their names both in C and, through SCRIPT_PRELUDE, in Lua. Times are by the shard's clock.
 */
#ifndef LAPSE_STORE_PROTOCOL_H
#define LAPSE_STORE_PROTOCOL_H

/* clang-format off */
#define SHARD_KEYS(X) X(STATE, "state") X(RECORDS, "keys") X(DUE, "due") X(DOWN, "down") \
                      X(EVENTS, "events") X(UNSORTED, "unsorted")

/* A request is its numbers, as one string of big-endian doubles; its texts; and its lists. */
#define REQUEST_NUMBERS(X)                                                                         \
    X(age) X(waited)     /* the time since the watcher began, and since its request before */      \
    X(earliest)          /* the shard's clock is at least this */                                  \
    X(through)           /* it holds no beat that could change a verdict up to this time */        \
    X(backlog)           /* it has more to send than fits, from this time on; or 0 */              \
    X(doubt)             /* the latest time that was doubtful for it; or 0 */                      \
    X(rank) X(imposes)   /* of its settings; whether they are to replace the store's */            \
    X(previous) X(joined) X(written) X(roster) X(gone_at) /* `clock` and so on of its answer */    \
    X(change_count) X(may_judge) X(leaves)                                                         \
    X(has_room)          /* for a page of the stream */                                            \
    X(read_time) X(read_serial) X(printed_time) X(printed_serial) /* its places in the stream */

#define REQUEST_TEXTS(X) X(id) X(label) X(name) X(settings) X(cursor) /* of a listing; or empty */

/* Each is a list in MessagePack, of a number and a key in turn. */
#define REQUEST_LISTS(X)                                                                         \
    X(CHANGE_RETIRE)     /* at this time */                                                        \
    X(CHANGE_GONE)       /* the same again after a loss, of a key that was down */                 \
    X(CHANGE_CLASS)      /* it is of this class */                                                 \
    X(CHANGE_EXPECT)     /* with this grace */                                                     \
    X(CHANGE_DOWN)       /* a score; it went down after that beat */                               \
    X(CHANGE_UP)         /* a score; and the key is up after that beat, however old it is */       \
    X(CHANGE_NEW)        /* a score; as CHANGE_RENEWAL, but kept apart as the slower kind */       \
    X(CHANGE_RENEWAL)    /* a score */                                                             \
    X(CHANGE_CAME_UP)    /* with a beat at this time, which the stream may have lost */            \
    X(CHANGE_KEEP)       /* this watcher expects it, so it is not to be forgotten */               \
    X(QUESTION)          /* no change: what is its status? */

/* An answer is its numbers, and then its parts, each a string or an array. */
#define ANSWER_NUMBERS(X)                                                                          \
    X(clock) X(wall)     /* the shard's clock, and the server's */                                 \
    X(rank)              /* of the shard's settings */                                             \
    X(joined) X(written) /* when this watcher was put on the list, and when it last wrote */       \
    X(roster) X(gone_at) /* a sum that stands for the list; when a watcher last went from it */    \
    X(lost) X(applied)   /* whether data was lost; whether the changes were taken */               \
    X(wake) X(lag)       /* when a verdict may be due, or 0 for at once; how long one has waited */\
    X(hearing) X(deaf)   /* a lapse_hearing; the deaf time so far */                               \
    X(expected) X(alive) X(down)                                                                   \
    X(read_time) X(read_serial) X(serial) /* where the page starts, and where the stream ends */   \
    X(has_more)          /* after the page */

#define ANSWER_PARTS(X) X(cause, "s") X(cursor, "s") X(page, "a") X(unsorted, "a") X(reports, "a")

/* One of the `reports`, which answer a question; and one entry of the stream. */
#define REPORT_PARTS(X) X(key, "k") X(status, "s") X(last, "i") X(deadline, "i")
#define ENTRY_FIELDS(X) X(event) X(key) X(time) X(last) X(beat)

#define LUA_NAME(name, ...) #name ", "
#define LUA_DOUBLE(name) "d"
#define LUA_MEMBER(name, ...) "t." #name ", "
#define LUA_PAIR(name) "'" #name "', t." #name ", "
#define SCRIPT_PRELUDE                                                                             \
    "local " SHARD_KEYS(LUA_NAME) "_ = unpack(KEYS)\n"                                             \
    "local " REQUEST_NUMBERS(LUA_NAME) "_ = "                                                      \
        "struct.unpack('>" REQUEST_NUMBERS(LUA_DOUBLE) "', ARGV[1])\n"                             \
    "local " REQUEST_TEXTS(LUA_NAME) REQUEST_LISTS(LUA_NAME) "_ = unpack(ARGV, 2)\n"             \
    "local function as_answer(t) "                                                                 \
        "return {" ANSWER_NUMBERS(LUA_MEMBER) ANSWER_PARTS(LUA_MEMBER) "} end\n"                   \
    "local function as_report(t) return {" REPORT_PARTS(LUA_MEMBER) "} end\n"                      \
    "local function as_entry(t) return {" ENTRY_FIELDS(LUA_PAIR) "} end\n"
/* clang-format on */

#define C_NAME(name) name,
#define C_NUMBER(name) long long name;
typedef enum : unsigned char { REQUEST_LISTS(C_NAME) LIST_KINDS } list_kind;
typedef struct {
    ANSWER_NUMBERS(C_NUMBER)
} answer_numbers;

#endif
