/* The Lua scripts of this folder, built into the binary. Each says what it takes and returns. */
#pragma once

#include "redis/link.h"

struct script {
    const char *sha; /* for EVALSHA */
    const char *source;
};

extern const struct script script_agenda, script_cool, script_demote, script_promote, script_renew,
    script_revoke, script_store, script_unlock;

/* All of them, then NULL. */
extern const struct script *const scripts[];

/* Loads the script that `evalsha`, a command that has just failed with NOSCRIPT, asked for. */
void scripts_load(struct link *link, struct span evalsha);
