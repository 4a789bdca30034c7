/* Keeps the ids of an entity's `pin` setting hot: at start, and again whenever Redis loses one. */
#pragma once

#include "cache/stores.h"

/* All zeros to begin with. */
struct pins {
    struct idset_cursor cursor;
    int64_t rests_until;
};

/* Looks at the next few pins. True if it had to warm some and the round is not over. */
bool pins_step(struct pins *pins, struct stores *stores, struct entity *entity, int64_t now);
