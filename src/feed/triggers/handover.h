/*
 * A keeper that has just opened its probe cannot tell what happened before, so it flushes every
 * table, unless another keeper has watched that table all along:
 *
 *   1. The new keeper takes its first snapshot, and then asks: it raises `asked` in the head.
 *   2. Each other keeper sees that in its next poll. It looks at its tables at once, records the
 *      flushes that it finds necessary, and copies the number to `answered` in those tables' notes.
 *   3. The new keeper flushes only the tables that nobody has answered for.
 *
 * So a reload, or the start of a second node, costs no flush, and an idle keeper writes nothing.
 * Each keeper that can answer holds one of a few named locks, which nobody waits for. The locks
 * only tell a new keeper how many answers to wait for.
 *
 * The functions block, and return false if MySQL fails.
 */
#pragma once

#include "entity/entity.h"
#include "feed/triggers/probe.h"

/*
 * Asks, waits briefly for the answers, and sets `is_answered[i]` for each source i that got one.
 * Then it makes this keeper known as one that can answer. `probe` must have just been opened.
 * `*asked` gets the number of the latest question, which this keeper need not answer.
 */
MUST_CHECK bool handover_ask(struct db *db, struct probe *probe, const struct entities *entities,
                             bool *is_answered, int64_t *asked);

/* Answers question number `asked`, and any earlier one, for the entities with these names. */
MUST_CHECK bool handover_answer(struct db *db, int64_t asked, const struct texts *names);
