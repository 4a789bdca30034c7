/* A set of ids, written as ids and ranges: "1, 7, 100-199". All zeros is the empty set. */
#pragma once

#include "base/span.h"

#define IDSET_MAX 1000000

struct id_range {
    int64_t first;
    int64_t last;
};

struct idset {
    struct id_range *ranges; /* sorted, and none touches the next */
    size_t range_count;
    size_t count;
};

/* Ids are separated by white space, commas or semicolons, and may be quoted. */
MUST_CHECK bool idset_parse(struct idset *set, struct span text, struct error *error);
void idset_free(struct idset *set);

bool idset_has(const struct idset *set, int64_t id);

/* A place in a walk through a set. All zeros is the start. */
struct idset_cursor {
    size_t range;
    int64_t offset;
};

/* Copies up to `most` further ids, and returns how many: 0 at the end. */
size_t idset_next(const struct idset *set, struct idset_cursor *cursor, int64_t *ids, size_t most);
