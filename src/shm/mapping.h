/*
 * A file that is mapped for reading and writing, and cannot crash its user. A page that is cut off
 * the file, or that its file system has no room for, becomes a private page of zeros.
 *
 * Only a process's main thread opens and closes mappings, while no other thread uses any.
 */
#pragma once

#include "base/base.h"

#include <sys/queue.h>

struct mapping {
    char *memory;
    size_t size;
    LIST_ENTRY(mapping) all;
};

/* False, with errno set, on failure. `mapping` has to stay where it is until it is closed. */
MUST_CHECK bool mapping_open(struct mapping *mapping, int file, size_t size);
void mapping_close(struct mapping *mapping);
