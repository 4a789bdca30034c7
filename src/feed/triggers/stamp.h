/*
 * Stamping gives each committed row of the change table its position in the log. The rows' own
 * sequence numbers cannot serve as positions, because they commit out of order:
 *
 *   1. Transaction A inserts row 10, and stays open.
 *   2. Transaction B inserts row 11, and commits. The keeper sees only row 11 as committed.
 *   3. A commits. A keeper that continued after row 11 would never see row 10.
 *
 * So no round starts where the last one ended. A round goes through all the rows that have no
 * position, a page at a time, and stamps those that have committed. Here row 11 gets position 1,
 * and row 10 gets position 2 in a later round.
 *
 * The main round takes all names in order, and is usually one statement. A name whose rows run over
 * the end of a page becomes a backlog. The main round skips that name, which has rounds of its own
 * until its rows fit in a page again. So neither a bulk write nor a long transaction delays another
 * table.
 */
#pragma once

#include "feed/triggers/changes.h"

struct stamp;

/* It borrows `feed`. */
struct stamp *stamp_new(struct feed *feed);
void stamp_free(struct stamp *stamp);

/*
 * Stamps for one time slice, and moves `feed->head`. Sets `*has_more` if more is waiting. It
 * blocks, and returns false if MySQL fails. A missing head is DB_NO_TABLE.
 */
MUST_CHECK bool stamp_run(struct stamp *stamp, bool *has_more);

/* The head's count of questions, as of the last poll. See handover.h. */
int64_t stamp_asked(const struct stamp *stamp);

/*
 * Every row of the source and its lists that had committed by the returned time is at or below the
 * head. Sets `*is_collapsing` if flushes are replacing a large backlog of the source.
 */
int64_t stamp_complete_at(const struct stamp *stamp, const struct entity *source,
                          bool *is_collapsing);
