/*
 * A set of ids, written as numbers and ranges: "1, 7, 100-199". Any other key is written as in a
 * URL, after a slash: "/green%20tea /1,23". All zeros is the empty set.
 */
#pragma once

#include "base/texts.h"

#define IDSET_MAX 1000000

struct id_range {
    int64_t first;
    int64_t last;
};

struct idset {
    struct id_range *ranges; /* sorted, and none touches the next */
    size_t range_count;
    struct texts keys; /* without their slashes; only a table can tell whether they are valid */
    size_t count;
};

/* Ids are separated by white space, commas or semicolons, and may be quoted. */
MUST_CHECK bool idset_parse(struct idset *set, struct span text, struct error *error);
void idset_free(struct idset *set);

bool idset_has_number(const struct idset *set, int64_t number);

/* A place in a walk through a set. All zeros is the start. */
struct idset_cursor {
    size_t range;
    int64_t offset;
    size_t key;
};

/* Appends up to `most` further ids, as they were written. None means the end. */
void idset_next(const struct idset *set, struct idset_cursor *cursor, struct texts *ids,
                size_t most);
