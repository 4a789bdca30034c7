/*
 * An event can arrive before a SELECT can see its change. Invalidating then would let the old row
 * be stored for good:
 *
 *   1. MySQL writes an UPDATE to the binlog, and the keeper invalidates the row's id.
 *   2. A load misses, selects the old row, and stores it.
 *   3. The UPDATE commits in the storage engine. No further event invalidates the old row.
 *
 * So an entity's head moves only as far as the server says is visible.
 */
#pragma once

#include "feed/tail.h"

/*
 * Asks MySQL how much of the journal is visible, moves the sources' heads no further than that, and
 * updates their `complete_at`. Call it only with feed = binlog, when the journal has reached
 * `goal`. `now` is by clock_steady. It blocks on MySQL. Returns false, with no head moved, if MySQL
 * failed or `goal` is not the end of an event that the decoder knows. True does not mean that
 * `goal` itself is visible yet.
 */
MUST_CHECK bool heads_move(struct feed *feed, struct timed_position goal, int64_t now);
