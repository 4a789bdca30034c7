/* One nginx worker's view of the shelf at a path. It follows the file as that is replaced. */
#pragma once

#include "shm/mapping.h"
#include "shm/response_cache.h"

/* All zeros but for the path is one that has not looked yet. */
struct view {
    const char *path;
    struct mapping mapping;
    struct response_cache cache;
    int64_t looks_at;
    const char *problem; /* what the last look found wrong, or NULL */
    int error;           /* the errno that goes with it, or 0 */
};

/* Returns the shelf if it is leased, or else NULL. It opens the file 100 times a second at most. */
const struct response_cache *view_response_cache(struct view *view, int64_t now);
