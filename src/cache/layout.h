/* Whether the entries that Redis already has agree with each entity's `layout`. It blocks. */
#pragma once

#include "config/config.h"

enum layout_verdict {
    LAYOUT_AGREES,
    LAYOUT_UNKNOWN, /* Redis is away */
    LAYOUT_CLASHES, /* going on would break the program that wrote them; `error` says more */
};

/* Samples the keys, on a connection of its own. */
enum layout_verdict layout_check(const struct config *config, struct error *error);
