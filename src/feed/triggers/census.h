/*
 * Notices changes to what an inspection finds but a table's fingerprint lacks: the triggers, the
 * procedure, the notes and the parent tables. While nothing changes, MySQL sends one row for all
 * the entities.
 */
#pragma once

#include "feed/feed.h"

struct census;

/* It borrows `feed`. */
struct census *census_new(struct feed *feed);
void census_free(struct census *census);

/* Has the census watch the source's parent tables from now on. */
void census_note_subject(struct census *census, const struct entity *source,
                         const struct subject *subject);

/*
 * Sets `needs_examining` for each source for which something has changed since the last call. It
 * blocks, and returns false if MySQL fails.
 */
MUST_CHECK bool census_watch(struct census *census);
