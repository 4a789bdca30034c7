/* Names versions with MySQL's help, where they have text. The functions block. */
#pragma once

#include "cache/backends.h"
#include "entity/version.h"
#include "query/invalidations.h"

/*
 * Fills in the versions of each id, with at most one statement for every 256 texts. An id's stay
 * unknown if MySQL cannot name them. Returns false if MySQL fails.
 */
bool versions_name(struct backends *backends, const struct table *table, const char *const *ids,
                   struct versions *const *versions, size_t count);

/*
 * Resolves the spellings among some invalidations, as collate_invalidations does. Returns false if
 * that is needed and MySQL is down.
 */
MUST_CHECK bool versions_resolve(struct backends *backends, struct invalidations *all);
