/* Signals stay blocked in every process and thread, because libfcgi does not retry on EINTR. */
#pragma once

#include <signal.h>

/* Blocks the signals that the master and its children act on, and SIGPIPE. */
void signals_block(void);

/*
 * Returns a non-blocking descriptor that is readable while one of those signals is pending. The
 * caller closes it. Aborts on failure. Call signals_block first.
 */
int signals_open(void);

/* Consumes and returns the next pending signal, or returns 0 if there is none. Never blocks. */
int signals_take(int descriptor);
