/* The master's side of a crew's shelf: the file, and the lease under which nginx answers from it.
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
 * Replaces the file that `config` names with an empty shelf, which children forked later share.
 * `previous` is this node's own last one, or NULL; it gives up its room if both do not fit. On
 * failure `*made` is NULL.
 */
enum response_file_result response_file_new(struct response_file **made,
                                            const struct local_config *config,
                                            struct response_file *previous, struct error *error);

/* Removes the file unless it has been replaced, and gives its memory back. */
void response_file_free(struct response_file *file);

const struct response_cache *response_file_cache(const struct response_file *file);

/*
 * Starts or renews the lease. Call it often, and only while no other crew has a process, since
 * their writes would not void this shelf. A file that has been tampered with is given up for good.
 */
void response_file_enable(struct response_file *file, int64_t now);

/* From when this returns, nginx passes every request on. */
void response_file_disable(struct response_file *file);
