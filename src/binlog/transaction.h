/* The entries that one transaction has touched, in bounded memory. */
#pragma once

#include "base/buf.h"

/* More ids of one entity than this are not worth revoking one by one. */
#define TRANSACTION_MAX_IDS 50000
#define TRANSACTION_MAX_BYTES (8 << 20)

/* Why any entry may have changed. shm/counters.def has a counter for each, in this order. */
enum cause {
    CAUSE_NONE,
    CAUSE_SCHEMA,
    CAUSE_STATEMENT,
    CAUSE_CASCADE,
    CAUSE_ROW,
    CAUSE_SIZE,
    CAUSE_OTHER,
};

/* All zeros is an empty one. */
struct transaction {
    enum cause cause; /* for every entity */
    struct touches {
        size_t entity; /* its index */
        enum cause cause;
        struct buf ids; /* each with a NUL */
        size_t count;
        size_t last; /* where the last id starts */
    } * items;
    size_t count;
    size_t bytes; /* of the ids */
};

/* Finds or adds the entity's part. It stays in place until another is added. */
struct touches *transaction_part(struct transaction *transaction, size_t entity);

void transaction_add_id(struct transaction *transaction, struct touches *part, struct span id);
void transaction_give_up(struct transaction *transaction, struct touches *part, enum cause cause);

/* Leaves it empty. */
void transaction_free(struct transaction *transaction);
