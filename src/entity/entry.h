/*
 * What a Redis value says about a row.
 *
 * In the standard dialect a value is ["SEAL",ROW], or ["SEAL"] for "no such row". The seal is a
 * hash of the row, its id and the table's shape. So whatever another program has put under the key,
 * or changed there, is a miss, and a row with the right seal needs no parsing. Under a hot key that
 * value is the "data" of a wrapper; see redis/prelude.lua.
 */
#pragma once

#include "entity/table.h"

enum entry_state {
    ENTRY_MISSING,
    ENTRY_DAMAGED,
    ENTRY_INVALIDATED, /* a hot entry whose row has been written since */
    ENTRY_NO_ROW,      /* MySQL had no such row */
    ENTRY_ROW,
};

struct entry {
    enum entry_state state;
    bool is_hot;        /* it lay under the hot key */
    int64_t expires_at; /* logical expiry by the wall clock, or 0 if it has none */
    struct buf row;     /* the published columns, as MySQL's row would be encoded; or a list */
};

/* Reads `value` into `entry`, reusing its buffer. `is_hot` says that it lay under a hot key. */
void entry_read(struct entry *entry, const struct table *table, const char *id, struct span value,
                bool is_hot);

/* Appends the value to store for `row`, which is empty for "no such row". */
void entry_write(struct buf *out, const struct table *table, const char *id, struct span row);

/* Do two entries that answer say the same? */
bool entry_equals(const struct table *table, const struct entry *a, const struct entry *b);

static inline bool entry_is_hit(const struct entry *entry)
{
    return entry->state == ENTRY_ROW || entry->state == ENTRY_NO_ROW;
}

static inline bool entry_is_expired(int64_t expires_at, int64_t wall_now)
{
    return expires_at && wall_now >= expires_at;
}
