/* Status messages to systemd, for Type=notify. */
#pragma once

/* Sends `state`, such as "READY=1", if NOTIFY_SOCKET is set. Never blocks, and ignores errors. */
void notify(const char *state);
