/* XA transactions. The binlog has their rows at PREPARE, so they are held here until COMMIT. */
#pragma once

#include "binlog/transaction.h"

/* One that finds no room is forgotten, and its COMMIT then means that anything may have changed. */
#define XA_MAX_HELD 4096

/* All zeros is none. */
struct xa {
    struct prepared {
        uint64_t xid;
        struct transaction transaction;
    } prepared[XA_MAX_HELD];
    size_t count;
    size_t bytes;
    struct buf committed; /* the XIDs of those whose COMMIT may not have reached the engine */
};

/* Takes the transaction over, and leaves it empty. */
void xa_prepare(struct xa *xa, uint64_t xid, struct transaction *transaction);

/* Moves the one that is held into `transaction`, which is empty. False if there is none. */
bool xa_take(struct xa *xa, uint64_t xid, struct transaction *transaction);

void xa_note_commit(struct xa *xa, uint64_t xid);
bool xa_is_committing(const struct xa *xa, uint64_t xid);

/* Leaves it empty. */
void xa_free(struct xa *xa);
