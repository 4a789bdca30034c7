/*
 * The format of a row's value in Redis.
 *
 * A value is ["SEAL",ROW], and a negative entry is ["SEAL"]. The seal is a part of the epoch, and a
 * hash of the epoch, the row, its id and the table's output hash. A value with the wrong seal is a
 * miss. For example, the seal no longer matches if another program edits a field, if the value of
 * id 7 is copied to the key of id 8, or if another column has been published since the value was
 * stored. A row with the right seal is byte for byte what shopcache wrote, so it is served without
 * parsing. The hash has no secret key: it detects mistakes, not forgery.
 *
 * An entry that has versions is ["SEAL","HEADER",VALUE], or lacks the VALUE if there is no row. The
 * header has its proof, its `until` and its versions' names, each as 16 hexadecimal digits.
 *
 * Under a hot key, the sealed value is the "data" of a wrapper; see redis/prelude.lua. The rows of
 * the hm-dianping dialect have another format; see hmdp/entity/java_entry.h.
 */
#pragma once

#include "entity/version.h"

/* See cache/lease.h. */
struct epoch {
    uint64_t number;
    /* Entries that have no epoch, as Java's, may be from before this one, and are misses. */
    bool needs_scan;
};

enum entry_state {
    ENTRY_MISSING,
    ENTRY_DAMAGED,
    ENTRY_INVALIDATED, /* a hot entry whose row has been written since, or one of another epoch */
    ENTRY_NO_ROW,      /* a negative entry: MySQL had no such row */
    ENTRY_ROW,
};

struct entry {
    enum entry_state state;
    bool is_hot;        /* the value was read from the hot key */
    bool lacks_epoch;   /* so another program may have stored it */
    int64_t expires_at; /* logical expiry in ms by the wall clock, or 0 if it has none */
    struct buf row;     /* the published columns, as row_encode writes them; or a list's value */

    /* Only an entry that has versions has these. */
    uint64_t proof;
    int64_t until; /* when the query's :now moves, by the wall clock; or 0 */
    struct versions versions;
};

/*
 * Decodes the Redis value of `id` into `entry`, and reuses the entry's buffer. `is_hot` says that
 * the value came from the hot key. `value` may hold any bytes: one that is not a valid entry for
 * this id and table gives ENTRY_DAMAGED. The state is never ENTRY_MISSING, and `row` is meaningful
 * only with ENTRY_ROW. The proof is not checked here. With ENTRY_INVALIDATED, `expires_at` keeps
 * its previous value.
 */
void entry_read(struct entry *entry, const struct table *table, const char *id, struct span value,
                bool is_hot, struct epoch epoch);

/*
 * Appends the value to store for an entry, without a hot wrapper. An empty `row` gives a negative
 * entry. A shared entity's value also needs java_entry_trailer, which redis/store.lua appends.
 */
void entry_write(struct buf *out, const struct table *table, const char *id,
                 const struct entry *entry, uint64_t epoch);

/*
 * Do two entries hold the same row, or are both negative? Both have to be hits (entry_is_hit).
 * Their expiry is ignored.
 */
bool entry_equals(const struct table *table, const char *id, const struct entry *a,
                  const struct entry *b);

static inline bool entry_is_hit(const struct entry *entry)
{
    return entry->state == ENTRY_ROW || entry->state == ENTRY_NO_ROW;
}

/* Returns when a hot entry expires logically, which is at the latest when its :now moves; or 0. */
static inline int64_t entry_expiry(const struct entry *entry)
{
    return entry->until ? MIN(entry->expires_at, entry->until) : entry->expires_at;
}

static inline bool entry_is_expired(int64_t expires_at, int64_t wall_now)
{
    return expires_at && wall_now >= expires_at;
}
