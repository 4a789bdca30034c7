/* Tells systemd, for Type=notify. Does nothing unless NOTIFY_SOCKET is set. */
#pragma once

void notify(const char *state);
