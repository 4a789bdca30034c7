/*
 * Versions say whether the result of a query is still current.
 *
 * Each input and value of a query has a version: a Redis key among the query's own, which holds a
 * random token. A load reads or creates its inputs' versions before its SELECT, and stores a hash
 * of their tokens, the proof, with the result. A read uses the result only if the versions still
 * give that proof. So a change deletes one key for each input, however many pages and orders of
 * the query are cached, and a version that Redis has evicted is a miss.
 *
 * To all that invalidates, a version is an id like any other. tests/model/versions.pml is the
 * model.
 */
#pragma once

#include "entity/table.h"

/* The versions of one result. */
struct versions {
    uint64_t output_hash; /* of the table that they were named by; 0 while they are not known */
    size_t count;
    uint64_t names[SQL_MAX_INPUTS];
};

/* How many bytes at the start of the struct are in use. */
static inline size_t version_size(const struct versions *versions)
{
    return offsetof(struct versions, names) + versions->count * sizeof *versions->names;
}

#define VERSION_PREFIX "%v"

/* Returns the id of the version with this name. No id of a row or a result looks like it. */
struct version_id {
    char text[sizeof VERSION_PREFIX + 16];
} version_id(uint64_t name);

/* Takes 16 hexadecimal digits from the front of `text`. */
MUST_CHECK bool version_take_number(struct span *text, uint64_t *number);
