/* The ids that one transaction has touched, held in bounded memory. */
#pragma once

#include "base/buf.h"

/* Beyond this many ids of one entity, or bytes in all, a flush replaces the invalidations. */
#define TRANSACTION_MAX_IDS 50000
#define TRANSACTION_MAX_BYTES (8 << 20)

/*
 * The cause of a gap, which means that any entry may have changed. shm/counters.def has a counter
 * for each cause, in this order.
 */
enum cause {
    CAUSE_NONE,
    CAUSE_SCHEMA,
    CAUSE_STATEMENT,
    CAUSE_CASCADE,
    CAUSE_ROW,
    CAUSE_SIZE,
    CAUSE_OTHER,
};

/* All zeros is an empty transaction. */
struct transaction {
    enum cause cause; /* if set, the transaction is a gap for every entity */
    struct touches {
        size_t entity; /* the entity's index */
        /* If set, the transaction is a gap for this entity, and `ids` is empty. */
        enum cause cause;
        struct buf ids; /* each followed by a NUL */
        size_t count;
        size_t last; /* where the last id starts */
    } * items;
    size_t count;
    size_t bytes; /* of the ids */
};

/* Finds or adds the entity's part. The pointer is valid until another part is added. */
struct touches *transaction_part(struct transaction *transaction, size_t entity);

/*
 * Copies `id` into `part`, unless the part is a gap or its last id is the same. At either limit
 * above, the part becomes a gap with CAUSE_SIZE instead.
 */
void transaction_add_id(struct transaction *transaction, struct touches *part, struct span id);

/* Frees the part's ids and makes it a gap. If it already is one, the first cause stays. */
void transaction_give_up(struct transaction *transaction, struct touches *part, enum cause cause);

/* Frees the parts, and leaves the transaction empty and reusable. */
void transaction_free(struct transaction *transaction);
