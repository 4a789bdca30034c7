/*
 * A position in the binlog, as a struct position:
 *
 *   number = file number << PLACE_OFFSET_BITS | offset in the file
 *   nonce  = a hash of the time and server id in the file's first event
 *
 * After a restore or a reset the server can write a new file under an old name. The nonce tells the
 * two files apart.
 */
#pragma once

#include "base/span.h"
#include "entity/position.h"

#define PLACE_OFFSET_BITS 36
#define PLACE_MAX_FILE ((1 << 25) - 1)

static inline int64_t place_file(int64_t number)
{
    return number >> PLACE_OFFSET_BITS;
}

static inline uint64_t place_offset(int64_t number)
{
    return (uint64_t)number & ((UINT64_C(1) << PLACE_OFFSET_BITS) - 1);
}

/*
 * Returns the position number of `offset` in a file such as "binlog.000012", and cuts ".000012" off
 * `*name`. Returns 0 if the name has no such suffix or either part is too large.
 */
static inline int64_t place_number(struct span *name, uint64_t offset)
{
    const char *dot = name->length ? memrchr(name->data, '.', name->length) : NULL;
    uint64_t file = 0;
    if (!dot || offset >> PLACE_OFFSET_BITS ||
        !span_to_unsigned((struct span){dot + 1, (size_t)(name->data + name->length - dot - 1)},
                          PLACE_MAX_FILE, &file))
        return 0;
    name->length = (size_t)(dot - name->data);
    return (int64_t)(file << PLACE_OFFSET_BITS | offset);
}
