/* What a follower reads from an entity's change log, with either feed: triggers or the binlog. */
#pragma once

#include "base/texts.h"

/*
 * A position in a log. After a database restore, the same number can be used again for another
 * change; the nonce tells the two apart.
 */
struct position {
    int64_t number;
    int64_t nonce;
};

static inline bool position_equals(struct position a, struct position b)
{
    return a.number == b.number && a.nonce == b.nonce;
}

/* The changes in a log after `from`, up to and including `to`. */
struct records {
    struct position from;
    struct position to;
    /*
     * If not NULL, why the log cannot say what has changed. The other fields are then meaningless.
     */
    const char *gap;
    /* the changed ids of the entity or list being read, each once. The caller frees them. */
    struct texts ids;
};
