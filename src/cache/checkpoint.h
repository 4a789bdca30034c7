/*
 * A checkpoint is a Redis key that says up to which position in the log the entries on the same
 * server have been invalidated. It is stored with the data, so when Redis restarts from a snapshot
 * or fails over to a replica, the checkpoint goes back together with the entries, and readers can
 * tell.
 *
 * A keeper invalidates only the entities that it knows, from one feed. So a checkpoint has a scope:
 * a hash of the database, the feed and the configuration's entities. Each primary holds one
 * checkpoint for each scope, and nodes that differ, as in a reload, each rely on their own. Nothing
 * in this file does I/O.
 */
#pragma once

#include "entity/entity.h"
#include "entity/position.h"
#include "redis/keys.h"
#include "redis/slots.h"

struct checkpoint {
    /*
     * A random number that changes whenever the checkpoint starts afresh. After a restore of MySQL,
     * position 100 of the old history would pass for later than position 90 of the new one. Only
     * the keeper can tell them apart, so a reader accepts only the lineage that the keeper has
     * approved.
     */
    uint64_t lineage;
    struct position position;
    struct slots slots; /* those whose entries it confirms as current */
};

/* Returns the scope, which is not 0. `server` is from struct primacy. */
uint64_t checkpoint_scope(const struct entities *entities, uint64_t server, enum feed_kind feed);

/* Do the two scopes have the same feed? */
bool checkpoint_shares_feed(uint64_t scope, uint64_t other);

struct key checkpoint_key(const struct redis_config *config, const struct topology *topology,
                          size_t primary, uint64_t scope);

/*
 * A checkpoint's text is "lineage number nonce slots". checkpoint_read returns false if the three
 * numbers do not parse, and checkpoint_write appends. A malformed set of slots is not an error: it
 * is read as far as it parses.
 */
MUST_CHECK bool checkpoint_read(struct checkpoint *checkpoint, struct span text);
void checkpoint_write(const struct checkpoint *checkpoint, struct buf *out);

/* Does the checkpoint `text` have this lineage, cover `slot`, and stand at `position` or later? */
bool checkpoint_confirms(struct span text, uint64_t lineage, int64_t position, size_t slot);
