/* Walks over Redis's keys. Each step is a batch of its own. */
#pragma once

#include "redis/redis.h"

/* A place in a walk. All zeros is the start of one over every primary. */
struct scan {
    struct redis_line line;
    char cursor[24];
    bool is_over; /* and the next step starts again */
};

/* An array with some more of the keys on `scan->line` that match `pattern`, or NULL on failure. */
const redisReply *scan_line(struct redis *redis, struct scan *scan, const char *pattern);

/* The same over every primary in turn. One that fails is passed over. */
const redisReply *scan_all(struct redis *redis, struct scan *scan, const char *pattern);
