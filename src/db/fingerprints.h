/*
 * Table fingerprints: a cheap check of all the tables, which shows when one must be examined again.
 */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

struct fingerprints {
    struct fingerprint {
        uint64_t hash; /* of the table's time of creation, engine and columns, and the server's zone
                          and version */
        int64_t created_at; /* in Unix seconds; ALTER changes it too; 0 if unknown */
    } tables[CONFIG_MAX_ENTITIES];
};

/*
 * Fills `tables[i]` for the source with index i, with two statements however many sources
 * there are. A table that is missing or hidden gets all zeros.
 * It blocks, and returns false if MySQL fails. There must be at least one source.
 */
MUST_CHECK bool fingerprints_read(struct db *db, const struct entities *entities,
                                  struct fingerprints *fingerprints);
