/*
 * A shared mapping of a file that cannot crash the process with SIGBUS. If the file is truncated,
 * or its file system has no room for a page, a signal handler replaces that page with a private
 * page of zeros.
 *
 * Only a process's main thread may open and close mappings, and only while no other thread uses any
 * mapping, because the handler walks the list of mappings without a lock.
 */
#pragma once

#include "base/base.h"

#include <sys/mman.h>
#include <sys/queue.h>

struct mapping {
    char *memory;
    size_t size;
    LIST_ENTRY(mapping) all;
};

/*
 * Maps the first `size` bytes of `file`, with `protection` as for mmap. The caller still owns the
 * descriptor, and may close it. `mapping` must not move until mapping_close. The first call
 * installs the SIGBUS handler. Returns false, with errno set, on failure.
 */
MUST_CHECK bool mapping_open(struct mapping *mapping, int file, size_t size, int protection);

/* Does nothing to a mapping that is all zeros, as a closed one is. */
void mapping_close(struct mapping *mapping);
