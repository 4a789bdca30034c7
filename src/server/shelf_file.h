/* The master's side of a crew's shelf: the file, and the lease under which nginx answers from it.
 */
#pragma once

#include "config/config.h"
#include "shm/shelf.h"

struct shelf_file;

enum shelf_file_result {
    SHELF_FILE_MADE,
    SHELF_FILE_NO_ROOM,
    SHELF_FILE_REFUSED
};

/*
 * Replaces the file that `config` names with an empty shelf, which children forked later share.
 * `previous` is this node's own last one, or NULL; it gives up its room if both do not fit. On
 * failure `*made` is NULL.
 */
enum shelf_file_result shelf_file_new(struct shelf_file **made, const struct local_config *config,
                                      struct shelf_file *previous, struct error *error);

/* Removes the file unless it has been replaced, and gives its memory back. */
void shelf_file_free(struct shelf_file *file);

const struct shelf *shelf_file_shelf(const struct shelf_file *file);

/*
 * Starts or renews the lease. Call it often, and only while no other crew has a process, since
 * their writes would not void this shelf. A file that has been tampered with is given up for good.
 */
void shelf_file_lease(struct shelf_file *file, int64_t now);

/* From when this returns, nginx passes every request on. */
void shelf_file_end_lease(struct shelf_file *file);
