/*
 * The master's side of a worker generation's response cache: the file, the hits file beside it,
 * and the deadline until which nginx may serve.
 */
#pragma once

#include "config/config.h"
#include "shm/response_cache.h"

struct response_file;

enum response_file_result {
    RESPONSE_FILE_MADE,
    RESPONSE_FILE_NO_ROOM,
    RESPONSE_FILE_REFUSED
};

/*
 * Atomically replaces [local] file with an empty, disabled response cache, which children forked
 * later share. A file that a killed master has left is truncated first, to free its space.
 *
 * `previous` is this node's current file, or NULL. If both files do not fit, `previous` is disabled
 * and truncated, and stays unusable even if this call then fails. A file that another instance uses
 * is refused. One that is not a response cache is renamed, not deleted.
 *
 * On failure `*made` is NULL and `error` is set. RESPONSE_FILE_NO_ROOM means that the space could
 * not be allocated or mapped; RESPONSE_FILE_REFUSED is any other failure.
 */
enum response_file_result response_file_new(struct response_file **made,
                                            const struct local_config *config,
                                            struct response_file *previous, struct error *error);

/* Unlinks the files unless they have been replaced, releases their space, and frees `file`. */
void response_file_free(struct response_file *file);

/* The mapped cache, which is valid until response_file_free. */
const struct response_cache *response_file_cache(const struct response_file *file);

/*
 * Lets nginx serve from the file until now + RESPONSE_CACHE_ENABLE_TIME, so nginx stops soon after
 * the master dies. `now` must be from clock_steady. Enabling a disabled file first invalidates all
 * its responses.
 *
 * Call it periodically, and only while no other worker generation has a process, because their
 * writes do not invalidate this file. A file that has been removed, replaced or damaged is logged
 * and disabled for good.
 */
void response_file_enable(struct response_file *file, int64_t now);

/* Once this returns, nginx passes every request to a worker, until response_file_enable. */
void response_file_disable(struct response_file *file);
