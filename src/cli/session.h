/* What a command needs to work on Redis and MySQL. It does not talk to a running node. */
#pragma once

#include "cache/stores.h"

struct session {
    struct entities *entities;
    struct stores stores;
};

void session_open(struct session *session, const struct config *config);
void session_close(struct session *session);
