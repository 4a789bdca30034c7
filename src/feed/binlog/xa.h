/*
 * XA transactions. The binlog has their rows at XA PREPARE, but readers see the rows only after XA
 * COMMIT, which may come much later and has no rows of its own. Invalidating at PREPARE would leave
 * a stale entry:
 *
 *   1. XA PREPARE: the rows reach the binlog, and the keeper invalidates their ids.
 *   2. A load still reads the old row, and stores it.
 *   3. XA COMMIT: the binlog names only the XID, so nothing invalidates the old row.
 *
 * So a transaction's ids are held here from PREPARE until COMMIT.
 *
 * MariaDB also logs XA COMMIT before the storage engine commits. The XIDs of recent commits are
 * kept so that the feed can wait until XA RECOVER no longer lists them.
 */
#pragma once

#include "query/invalidations.h"

/* A prepared transaction that finds no room is forgotten. Its COMMIT then flushes. */
#define XA_MAX_HELD 4096

/* All zeros is an empty set. */
struct xa {
    struct prepared {
        uint64_t xid;
        struct invalidations transaction;
    } prepared[XA_MAX_HELD];
    size_t count;
    size_t bytes;
    struct buf committed; /* the XIDs whose logged COMMIT may not have reached the engine */
};

/*
 * Takes ownership of the transaction's contents, and leaves `transaction` empty. They are held
 * under `xid`, in place of any earlier ones, or are freed if there is no room.
 */
void xa_prepare(struct xa *xa, uint64_t xid, struct invalidations *transaction);

/*
 * Moves the transaction held under `xid` into `transaction`, which must be empty. The caller then
 * owns it. Returns false if none is held.
 */
bool xa_take(struct xa *xa, uint64_t xid, struct invalidations *transaction);

/* Remembers that the binlog has the COMMIT of `xid`. At least the last XA_MAX_HELD are kept. */
void xa_note_commit(struct xa *xa, uint64_t xid);

/* Has the COMMIT of `xid` been noted, with no new PREPARE and no clearing of `committed` since? */
bool xa_is_committing(const struct xa *xa, uint64_t xid);

/* Frees everything that is held, and leaves the set empty and reusable. */
void xa_free(struct xa *xa);
