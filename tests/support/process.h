/* SPDX-License-Identifier: MIT */
/*
 * Runs real programs for tests and benchmarks. A failure of the plumbing itself aborts the caller.
 * A child is killed when its parent ends, and the parent ignores SIGPIPE from its first child on.
 */
#ifndef SUPPORT_PROCESS_H
#define SUPPORT_PROCESS_H

#include <stddef.h>
#include <sys/types.h>

/* A list of arguments, the program first. PATH is searched, and a missing program exits 127. */
#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, nullptr})

/* A stream is the file that is named, or else a pipe. A limit of zero is none. */
typedef struct {
    const char *input, *output, *errors;
    size_t memory_limit; /* bytes of address space; see process_can_limit_memory */
    unsigned cpu_limit;  /* seconds */
} process_options;

typedef struct {
    pid_t pid;
    int input, output, errors; /* our ends of the pipes, or -1 */
} process;

typedef struct {
    int status;            /* the exit status, or 128 + the signal */
    char *output, *errors; /* what was still unread, with a NUL after it; never NULL */
    size_t output_size;
    size_t peak_memory; /* resident bytes */
    double cpu_seconds;
} process_result;

/* False under a sanitizer, which maps far more than it uses: `memory_limit` is then ignored. */
extern const bool process_can_limit_memory;

/* `options` may be NULL. */
process process_start(const char *const *arguments, const process_options *options);

/* Writes all of it to the child's input. False if the child has closed that. */
bool process_write(const process *child, const void *data, size_t size);

/*
 * Reads one line from a descriptor, and nothing after it, replacing its newline with a NUL. False
 * at the end of the stream, or if nothing comes for `timeout_ms`. A longer line is cut to fit.
 */
bool process_read_line(int descriptor, char *line, size_t size, int timeout_ms);

/* Writes `input`, closes the child's input, collects what it prints, and waits for its end. */
process_result process_finish(process *child, const void *input, size_t size);

/* Starts and finishes a program, on pipes. `input` is a string, or NULL. */
process_result process_run(const char *const *arguments, const char *input);

void process_result_free(process_result *result);

#endif
