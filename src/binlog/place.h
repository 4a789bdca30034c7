/*
 * A position in the binlog. Its number is the file's number above the offset, and its nonce is a
 * hash of the file's first event, which tells it from a file that a restore has given that name.
 */
#pragma once

#include "entity/records.h"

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

/* The number of `offset` in the file "binlog.000012", or 0. `*name` loses its ".000012". */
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
