/*
 * A set of ids, written as numbers and ranges: "1, 7, 100-199". A key that is not a number is
 * written as in a URL, after a slash: "/green%20tea /1,23". A zeroed struct is the empty set.
 */
#pragma once

#include "base/texts.h"

#define IDSET_MAX 1000000

struct id_range {
    int64_t first;
    int64_t last;
};

struct idset {
    struct id_range *ranges; /* sorted; no two overlap or are adjacent */
    size_t range_count;
    /* without their slashes, and not validated, which needs the table (id_check_set) */
    struct texts keys;
    size_t count; /* the numbers in all the ranges, plus the keys */
};

/*
 * Overwrites `set` with the ids in `text`, without duplicates, and does not free its old contents.
 * Numbers are separated by white space, commas or semicolons, and may be quoted. A key after a
 * slash ends only at white space. A negative number has to be written as a key: "/-5". Fails on bad
 * syntax or on more than IDSET_MAX ids, and then leaves `set` empty.
 */
MUST_CHECK bool idset_parse(struct idset *set, struct span text, struct error *error);

/* Frees the contents, and leaves the empty set. */
void idset_free(struct idset *set);

/* Is `number` in one of the ranges? The `keys` are not searched. */
bool idset_has_number(const struct idset *set, int64_t number);

/* A position in an iteration over a set. A zeroed cursor is at the start. */
struct idset_cursor {
    size_t range;
    int64_t offset;
    size_t key;
};

/*
 * Appends the next ids to `ids`, at most `most`, and advances the cursor. Numbers come first, in
 * ascending order. The keys follow in byte order, without their slashes, and are not decoded or
 * normalized (see id_take_from_set). Appends nothing at the end of the set.
 */
void idset_next(const struct idset *set, struct idset_cursor *cursor, struct texts *ids,
                size_t most);
