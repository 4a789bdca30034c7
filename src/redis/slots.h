/* A set of a cluster's slots. All zeros is the empty set. */
#pragma once

#include "redis/topology.h"

struct slots {
    uint64_t words[TOPOLOGY_SLOTS / 64];
};

/* Sets `slots` to the slots that `primary` owns. Outside a cluster there is only slot 0. */
void slots_of(struct slots *slots, const struct topology *topology, size_t primary);

bool slots_has(const struct slots *slots, size_t slot);

/* Is each of `others` in `slots`? */
bool slots_have_all(const struct slots *slots, const struct slots *others);

/* Appends the set as ascending ranges, such as "0-5460,7000-7000,". The empty set has no text. */
void slots_write(const struct slots *slots, struct buf *out);

/* Sets `slots` from the text of slots_write. It stops silently at the first malformed range. */
void slots_read(struct slots *slots, struct span text);

/* Is `slot` in the set that slots_write wrote as `text`? It does not build the set. */
bool slots_text_has(struct span text, size_t slot);
