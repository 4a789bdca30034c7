/* Reading a row, or a list, by id: hm-dianping's queryById. */
#pragma once

#include "worker/worker.h"

struct read_result {
    enum read_outcome {
        READ_ROW,
        READ_NO_ROW,
        READ_TOO_LARGE,
        READ_TOO_SLOW,
        READ_OVERLOADED,
        READ_UNAVAILABLE,
    } kind;
    enum source {
        SOURCE_LOCAL,
        SOURCE_REDIS,
        SOURCE_EXPIRED,
        SOURCE_LAST_COPY,
        SOURCE_LOADED
    } source;
    struct span row;   /* JSON; for a list or a lookup, as row_read_list takes it */
    bool may_be_stale; /* it may be more than max_lag behind the primary, which is out of reach */
    uint64_t hash; /* row_hash of `row` if that is known, as it is for a local copy; otherwise 0 */
    uint64_t generation;
    int64_t lasts_until; /* a copy may answer until then while `generation` stands; 0 if none may */
};

/* The caller embeds this in its request. */
struct reader {
    /* Called once, at once or later. `answer` lasts only for the call. */
    void (*done)(struct reader *reader, const struct read_result *result);
    bool is_part; /* of a page */
    TAILQ_ENTRY(reader) queue;
};

/* The generation that a copy of the id would bear, were it taken now. */
uint64_t query_generation(const struct worker *worker, const struct entity *entity, const char *id);

/* May a copy with this stamp answer a reader who asks now, when the id has `generation`? */
bool query_is_current(const struct worker *worker, const struct entity *entity,
                      const struct local_stamp *stamp, uint64_t generation, int64_t now);

/*
 * Answers `reader` with the row of `id`, from the local cache, Redis or MySQL. It never blocks. The
 * entity has been described. A reader must not call this from within its answer.
 */
void query_by_id(struct worker *worker, struct entity *entity, const char *id,
                 struct reader *reader);
