/*
 * A checkpoint is a Redis key that says up to which position in an entity's log the entries on the
 * same server have been invalidated. Each primary holds one for each entity. It is stored with the
 * data, so when Redis restarts from a snapshot or fails over to a replica, the checkpoint goes back
 * together with the entries, and readers can tell.
 *
 * The two feeds (triggers and binlog) have separate checkpoints, so that nodes can switch from one
 * feed to the other one at a time. Nothing in this file does I/O.
 */
#pragma once

#include "db/changes.h"
#include "redis/keys.h"
#include "redis/slots.h"

/* The bits of a table hash that identify the MySQL server. A command knows only these bits. */
#define TABLE_HASH_SERVER_BITS UINT64_C(0xFFFFFFFF00000000)

/*
 * The schema that entries were built from. Entries of another schema version are unusable, whatever
 * the checkpoint's position.
 */
struct schema_version {
    uint64_t output_hash; /* of the published columns, the time zone and the dialect */
    /*
     * The high half identifies the MySQL server. The low half is a hash of the table's fingerprint
     * and of whether there is a log.
     */
    uint64_t table_hash;
};

struct checkpoint {
    struct schema_version version;
    struct position position;
    /*
     * A random number that is replaced whenever `flushing` grows. A flush counts only if the token
     * is still the one that it began under. 0 if no flush has begun.
     */
    uint64_t token;
    struct slots covered; /* the slots whose entries the checkpoint confirms as current */
    /* The slots that join `covered` once flushed. Changes are invalidated in both sets. */
    struct slots flushing;
};

/* Returns the key of the entity's checkpoint on `primary`, for the configured feed. */
struct key checkpoint_key(const struct entity *entity, const struct topology *topology,
                          size_t primary);

/* Returns the key of the entity's checkpoint on `primary`, for the feed that is not configured. */
struct key checkpoint_other_key(const struct entity *entity, const struct topology *topology,
                                size_t primary);

/*
 * A checkpoint's text is "output_hash table_hash number nonce token covered flushing".
 * checkpoint_read returns false if the five numbers do not parse, and checkpoint_write appends. A
 * malformed set of slots is not an error: it is read as far as it parses.
 */
MUST_CHECK bool checkpoint_read(struct checkpoint *checkpoint, struct span text);
void checkpoint_write(const struct checkpoint *checkpoint, struct buf *out);

enum verdict {
    VERDICT_FOREIGN,        /* another schema version: neither read nor store entries */
    VERDICT_POSSIBLY_STALE, /* do not use the entries, but a load may store */
    VERDICT_CURRENT,        /* the entries may be served */
};

/*
 * Decides whether the entries in `slot` may be used, given the checkpoint `text` that was read with
 * them, on a node that has `version` and has followed the log to `position`.
 *
 * The verdict is VERDICT_FOREIGN if the schema versions differ, and VERDICT_CURRENT if the
 * checkpoint is at or past `position` and covers the slot. Otherwise, and for an empty or malformed
 * `text`, it is VERDICT_POSSIBLY_STALE. If the low half of `version.table_hash` is 0, or all of it,
 * that part is unknown and matches anything.
 */
enum verdict checkpoint_judge(struct span text, struct schema_version version, int64_t position,
                              size_t slot);
