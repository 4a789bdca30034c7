/* ETags, the same in a worker and in nginx's module. */
#pragma once

#include "base/span.h"

#define ETAG_SIZE sizeof "\"0123456789abcdef\""

/* Writes the ETag for the hash of an answer's data, with its quotes and a terminator. */
static inline struct span etag_write(char tag[static ETAG_SIZE], uint64_t hash)
{
    memcpy(tag, "\"0123456789abcdef\"", ETAG_SIZE);
    for (size_t i = 1; i < ETAG_SIZE - 2; i++, hash >>= 4)
        tag[i] = "0123456789abcdef"[hash & 15];
    return (struct span){tag, ETAG_SIZE - 1};
}

/* Does If-Match or If-None-Match name this tag? A substring search also finds it in a list, or made
 * weak. */
static inline bool etag_is_named(struct span tag, struct span header)
{
    return span_equals(header, SPAN("*")) ||
           memmem(header.data, header.length, tag.data, tag.length);
}
