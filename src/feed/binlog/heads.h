/*
 * An event can arrive before a SELECT can see its change. Invalidating then would let the old row
 * be stored for good:
 *
 *   1. MySQL writes an UPDATE to the binlog, and the keeper invalidates the row's id.
 *   2. A load misses, selects the old row, and stores it.
 *   3. The UPDATE commits in the storage engine. No further event invalidates the old row.
 *
 * So the head moves only as far as the server says is visible.
 */
#pragma once

#include "feed/binlog/tail.h"

/*
 * Asks MySQL how much of the journal is visible, moves the head no further than that, and updates
 * each source's `complete_at`. Call it when the journal has reached
 * `goal`. `now` is by clock_steady. It blocks on MySQL. Returns false, with the head unmoved, if
 * MySQL failed or `goal` is not the end of an event that the decoder knows. True does not mean that
 * `goal` itself is visible yet.
 */
MUST_CHECK bool heads_move(struct feed *feed, struct timed_position goal, int64_t now);
