/* ETags. Workers and nginx's module share this code, so that their tags agree. */
#pragma once

#include "base/span.h"

#define ETAG_SIZE sizeof "\"0123456789abcdef\""

/*
 * Writes the ETag for the hash of a response's data, with its quotes and a terminator. The result
 * points into `tag`.
 */
static inline struct span etag_write(char tag[static ETAG_SIZE], uint64_t hash)
{
    memcpy(tag, "\"0123456789abcdef\"", ETAG_SIZE);
    for (size_t i = 1; i < ETAG_SIZE - 2; i++, hash >>= 4)
        tag[i] = "0123456789abcdef"[hash & 15];
    return (struct span){tag, ETAG_SIZE - 1};
}

/*
 * A row that includes others by default takes the first half of its tag from the row alone, so that
 * the tag also serves as the precondition of a write. This is that half's length, with its quote.
 */
#define ETAG_ROW_LENGTH (sizeof "\"01234567" - 1)

static inline uint64_t etag_join(uint64_t row_hash, uint64_t response_hash)
{
    return (row_hash & UINT32_MAX) | response_hash << 32;
}

/*
 * Does an If-Match or If-None-Match header match this tag? "*" matches any tag. The search is for a
 * substring, so it also finds the tag in a list, or with the weak prefix W/.
 */
static inline bool etag_is_named(struct span tag, struct span header)
{
    return span_equals(header, SPAN("*")) ||
           memmem(header.data, header.length, tag.data, tag.length);
}
