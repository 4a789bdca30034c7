/*
 * Iterates over Redis's keys with SCAN. Each step blocks, and is a batch of its own, so it needs a
 * blocking client with no commands queued.
 */
#pragma once

#include "redis/redis.h"

/* The cursor of a scan. All zeros is the start of a scan over every primary. */
struct scan {
    struct redis_line line;
    char cursor[24];
    bool is_over; /* the last step ended the scan, and the next step starts a new one */
};

/*
 * Returns an array, possibly empty, of the next keys on `scan->line` that match `pattern`. The
 * array lasts until the client's next batch. On failure it returns NULL and sets `is_over`, so
 * `is_over` alone does not mean that every key was seen. SCAN may return a key more than once.
 */
const redisReply *scan_line(struct redis *redis, struct scan *scan, const char *pattern);

/*
 * Like scan_line, but over every primary in turn. If a primary fails, that step returns NULL and
 * the scan skips the rest of that primary's keys. `is_over` is set after the last primary.
 */
const redisReply *scan_all(struct redis *redis, struct scan *scan, const char *pattern);
