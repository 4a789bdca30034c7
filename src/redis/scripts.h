/* The Lua scripts of this folder, built into the binary. Each says what it takes and returns. */
#pragma once

#include "redis/keys.h"

struct script {
    const char *sha; /* for EVALSHA */
    const char *source;
};

extern const struct script script_advance, script_schedule, script_cool, script_demote,
    script_outdate, script_probe, script_promote, script_renew, script_invalidate, script_store,
    script_unlock;

/* The start of a command that runs a script for an id, as prelude.lua expects it. */
#define SCRIPT_FORMAT "EVALSHA %s 3 %s %s %s"
#define SCRIPT_VALUES(script, keys) (script).sha, (keys).lock, (keys).plain, (keys).hot

/* Every script, then NULL. */
extern const struct script *const scripts[];
