/* What an entity's log gives its followers, whether triggers or the binlog feed it. */
#pragma once

#include "base/texts.h"

/* A place in a log. The nonce tells it from the same number in a history that a restore undid. */
struct position {
    int64_t number;
    int64_t nonce;
};

static inline bool position_equals(struct position a, struct position b)
{
    return a.number == b.number && a.nonce == b.nonce;
}

/* The records of a log that follow `from`. */
struct records {
    struct position from;
    struct position to;
    const char *gap;  /* why the log cannot say what has changed; the rest then means nothing */
    struct texts ids; /* of the entity or list that reads them, each once. The caller frees them. */
};
