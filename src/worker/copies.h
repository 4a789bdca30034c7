/*
 * The node's local copies of rows and results: where they are kept, and how long they may serve.
 * Any thread may call these functions, and none blocks.
 *
 * A copy is in the local cache, unless nginx's module could send the row by itself. The response in
 * [local] file is then the only copy, so that the row is not held twice.
 */
#pragma once

#include "worker/worker.h"

struct copy {
    struct local_stamp stamp;
    struct span row;                 /* empty if there is no such row */
    const struct versions *versions; /* NULL if the id has none */
    /* The rest is set by copies_find. */
    uint64_t generation;  /* the id's, now */
    struct versions room; /* what `versions` points to */
};

/*
 * Finds the id's copy, whether or not it is current. Its `row` is valid until `scratch` changes.
 */
MUST_CHECK bool copies_find(const struct worker *worker, const struct entity *entity,
                            const char *id, struct buf *scratch, struct copy *copy);

/* Replaces the id's copy. Returns false, and keeps nothing, if the entity is not cached at all. */
bool copies_keep(const struct worker *worker, const struct entity *entity, const char *id,
                 struct buf *scratch, const struct copy *copy);

/* Returns the stamp for a fetch that begins at `now`. `generation` is the id's generation_of. */
struct local_stamp copies_stamp(const struct worker *worker, const struct entity *entity,
                                uint64_t generation, int64_t now);

/*
 * May a copy, or a flight, with this stamp serve a reader who arrives at `now`? `generation` is the
 * id's generation_of. True if all of these hold:
 *
 *   - The stamp has `generation`.
 *   - The copy is younger than [local] max_age, and its entry's TTL has not run out.
 *   - The copy was taken, or the feed followed, less than SYNC_UNCONFIRMED_TTL ago.
 *   - The copy is known to be within max_lag of MySQL, or MySQL is down.
 */
bool copies_is_current(const struct worker *worker, const struct entity *entity,
                       const struct local_stamp *stamp, uint64_t generation, int64_t now);

/* May a copy with this stamp be more than max_lag behind MySQL? */
bool copies_may_be_stale(const struct worker *worker, const struct entity *entity,
                         const struct local_stamp *stamp, int64_t now);
