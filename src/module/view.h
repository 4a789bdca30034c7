/*
 * One nginx worker's mapping of the response cache at a path. It follows the path when the file is
 * replaced.
 */
#pragma once

#include "shm/mapping.h"
#include "shm/response_cache.h"

/* Set `path`, and leave the rest zero. */
struct view {
    const char *path;
    struct mapping mapping;
    struct response_cache cache;
    int64_t looks_at;    /* the earliest time to open the file again */
    const char *problem; /* what was wrong when the file was last opened, or NULL */
    int error;           /* the errno that goes with it, or 0 */
};

/*
 * Returns the response cache if the master has enabled it for `now`, or else NULL. While the cache
 * is not enabled, this reopens the file, at most once in 10 ms, and updates `problem`. The view
 * owns the result, which is valid until the next call. `now` is from clock_steady().
 */
const struct response_cache *view_response_cache(struct view *view, int64_t now);
