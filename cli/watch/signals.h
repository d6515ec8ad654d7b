/* SPDX-License-Identifier: MIT */
/* What signals ask of the watcher. Their handlers only take note, and wake the loop. */
#ifndef CLI_WATCH_SIGNALS_H
#define CLI_WATCH_SIGNALS_H

/*
 * Returns a descriptor that is readable after a signal, or -1 with errno. SIGPIPE and SIGXFSZ are
 * ignored, so that the write which causes them fails instead.
 */
int signals_catch(void);

/* Whether SIGINT, SIGTERM or SIGHUP has come. The same one again ends the process at once. */
bool signals_ask_to_stop(void);

/* Takes the signals that made the descriptor readable. Returns whether SIGUSR1 was among them. */
bool signals_take(void);

#endif
