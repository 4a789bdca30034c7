/* A cheap look at all the entities' tables, which shows when one has to be examined again. */
#pragma once

#include "db/db.h"
#include "entity/entity.h"

struct fingerprints {
    struct fingerprint {
        uint64_t hash;      /* of the table's time of creation, engine, columns and time zone */
        int64_t triggers;   /* a hash of when each was made, as far as this user can see them */
        int64_t created_at; /* ALTER changes it too; 0 if it is unknown */
    } tables[CONFIG_MAX_ENTITIES];
};

/* It takes three statements at most, however many entities there are. */
MUST_CHECK bool fingerprints_read(struct db *db, const struct entities *entities,
                                  struct fingerprints *fingerprints);
