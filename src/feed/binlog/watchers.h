/* The sources' subjects, indexed by table, so that an event costs the same however many there are.
 */
#pragma once

#include "feed/subject.h"

/* One table of one source's subject. */
struct watcher {
    uint64_t hash; /* from subject_hash */
    size_t source;
    size_t place; /* in the subject's tables: 0 for the source's own table, and more for a parent */
};

struct watchers {
    struct subject *subjects; /* by the source's index */
    size_t source_count;
    size_t unknown_count;  /* how many sources have no subject */
    struct watcher *index; /* sorted by hash */
    size_t count;
    bool is_indexed;
};

/* No source has a subject at first. */
void watchers_init(struct watchers *watchers, size_t source_count);
void watchers_free(struct watchers *watchers);

/* Replaces a source's subject, and takes ownership of `subject`, which may be all zeros. */
void watchers_set(struct watchers *watchers, size_t source, struct subject subject);

/*
 * Returns the watchers of the table with this hash, and sets `*count`. The array is valid until the
 * next watchers_find after a watchers_set.
 */
const struct watcher *watchers_find(struct watchers *watchers, uint64_t hash, size_t *count);
