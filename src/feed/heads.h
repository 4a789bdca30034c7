/*
 * An event can arrive before a SELECT can see its change. Revoking then would let the old row be
 * stored for good, so an entity's head moves only as far as the server says is visible.
 */
#pragma once

#include "feed/tail.h"

/* Call it when the journal has reached `goal`. False if it could not be told what is visible. */
MUST_CHECK bool heads_move(struct feed *feed, struct sight goal, int64_t now);
