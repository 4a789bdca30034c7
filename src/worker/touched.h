/* The entries that one write makes old, under every entity, list and lookup of its table. */
#pragma once

#include "cache/invalidate.h"
#include "db/modify.h"
#include "worker/worker.h"

/* All zeros is none. */
struct touched {
    struct touch *items;
    size_t count;
};

void touched_add(struct touched *touched, struct entity *entity, const char *id);

/* It compares names as the server does. Until both have been described, it ignores their case. */
bool touched_shares_table(const struct entity *a, const struct entity *b);

/* Does the entity's table have entries that are not named by the entity's own id? */
bool touched_has_others(const struct entities *entities, const struct entity *entity);

/*
 * Takes the look, whose first five fields are set, and adds each id that the row now has. The
 * entity's own, as MySQL spells it, replaces `stored_id` if the row is found. It blocks.
 */
MUST_CHECK bool touched_look(struct touched *touched, struct backends *backends,
                             const struct entities *entities, const struct entity *entity,
                             struct look *look, struct buf *stored_id);

/* Adds a record for each entity that has no triggers to do so. It blocks. */
MUST_CHECK bool touched_record(const struct touched *touched, struct backends *backends);

/* False if Redis failed; the feed then makes up for it. It blocks. */
MUST_CHECK bool touched_invalidate(struct touched *touched, struct backends *backends);

/* Queues a rebuild of those that were hot, and leaves `touched` empty. */
void touched_finish(struct touched *touched, struct rebuilder *rebuilder);
