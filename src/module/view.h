/*
 * One nginx worker's read-only mapping of the response cache at a path, and its writable mapping of
 * the hits file. It follows the path when the files are replaced.
 */
#pragma once

#include "shm/mapping.h"
#include "shm/response_cache.h"

/* Set `path` and `starter`, and leave the rest zero. */
struct view {
    const char *path;
    uid_t starter; /* the user who started nginx */
    struct mapping responses;
    struct mapping hits;
    struct response_cache cache;
    int64_t looks_at;    /* the earliest time to open the file again */
    const char *problem; /* what was wrong when the file was last opened, or NULL */
    int error;           /* the errno that goes with it, or 0 */
};

/*
 * Returns the response cache if the master has enabled it for `now`, or else NULL. While the cache
 * is not enabled, this reopens the files, at most once in 10 ms, and updates `problem`. A file that
 * anyone but its owner could have written or put there is not used. The view owns the result, which
 * is valid until the next call. `now` is from clock_steady().
 */
const struct response_cache *view_response_cache(struct view *view, int64_t now);
