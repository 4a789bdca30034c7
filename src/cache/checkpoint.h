/*
 * A checkpoint says how far into an entity's log the data beside it has been revoked. Each primary
 * holds one for each entity, so a snapshot or a replica carries its own. Each feed has one of its
 * own, so that nodes can change from one feed to the other in turn.
 */
#pragma once

#include "db/changes.h"
#include "redis/keys.h"
#include "redis/slots.h"

/* The bits of an origin that are a hash of the MySQL server. A command knows only those. */
#define TABLE_HASH_SERVER_BITS UINT64_C(0xFFFFFFFF00000000)

/* What entries were made from. Those of another basis are of no use, whatever their position. */
struct schema_version {
    uint64_t output_hash; /* of the table as it is published */
    uint64_t
        table_hash; /* the server, then a hash of the table's sign and whether there is a log */
};

struct checkpoint {
    struct schema_version version;
    struct position position;
    uint64_t token; /* new whenever `sweeping` grows, so that no earlier sweep counts; 0 if none has
                       begun */
    struct slots covered;  /* it vouches for these */
    struct slots flushing; /* it will, once they have been swept. Records are revoked in both. */
};

/* The key of the configured feed's checkpoint, and that of the other feed's. */
struct key checkpoint_key(const struct entity *entity, const struct topology *topology,
                          size_t primary);
struct key checkpoint_other_key(const struct entity *entity, const struct topology *topology,
                                size_t primary);

/* As text: "shape origin number nonce token covered sweeping". False if `text` is not one. */
MUST_CHECK bool checkpoint_read(struct checkpoint *checkpoint, struct span text);
void checkpoint_write(const struct checkpoint *checkpoint, struct buf *out);

enum verdict {
    VERDICT_FOREIGN,        /* another basis: neither read nor store */
    VERDICT_POSSIBLY_STALE, /* an entry may be old, but a load may store */
    VERDICT_CURRENT,
};

/* Judges a checkpoint for a slot, on a node that is at `position`. What the origin has as 0
 * matches. */
enum verdict checkpoint_judge(struct span text, struct schema_version version, int64_t position,
                              size_t slot);
