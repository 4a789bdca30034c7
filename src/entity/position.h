/* A position in the log of changes, with either feed. */
#pragma once

#include "base/base.h"

/*
 * After a database restore, the same number can be used again for another change. The nonce tells
 * the two apart.
 */
struct position {
    int64_t number;
    int64_t nonce;
};

static inline bool position_equals(struct position a, struct position b)
{
    return a.number == b.number && a.nonce == b.nonce;
}
