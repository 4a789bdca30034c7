/* Signals stay blocked in every process and thread, because libfcgi does not retry on EINTR. */
#pragma once

#include <signal.h>

/* Blocks the signals that the master and its children act on, and SIGPIPE. */
void signals_block(void);

/* A descriptor that is readable while one of them is pending. */
int signals_open(void);

/* The next pending signal, or 0. */
int signals_take(int descriptor);
