/* Compares a few cached entries with MySQL, and repairs those that are wrong. */
#pragma once

#include "cache/backends.h"
#include "redis/scan.h"

/*
 * Audits up to 32 ids: up to half that were just read from Redis, and the rest from the next keys
 * of `scan`, which starts as zeros and which the caller keeps between calls. The entity must have
 * been described. A wrong entry is replaced, counted and logged. An entry that is only waiting for
 * its invalidation is not counted as wrong. Scanned keys from an earlier definition of the entity
 * are deleted.
 *
 * It runs on the keeper's maintenance thread. It blocks on Redis and MySQL, and for up to a second
 * on the feed thread. If a backend fails, the affected ids are skipped.
 */
void audit_step(struct scan *scan, struct backends *backends, struct entity *entity);
