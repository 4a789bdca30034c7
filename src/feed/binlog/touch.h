/*
 * Works out which cache entries a transaction touches, from its table maps, rows and statements.
 * The results collect in `toucher->transaction`. Nothing here fails: what cannot be decoded flushes
 * each entity that it may affect.
 */
#pragma once

#include "entity/entity.h"
#include "feed/binlog/rows.h"
#include "feed/binlog/statement.h"
#include "feed/binlog/watchers.h"
#include "query/invalidations.h"

/* Set the first two fields, and leave the rest zero. */
struct toucher {
    const struct entities *entities;
    struct watchers watchers;
    struct invalidations transaction;
    bool has_dropped_subject; /* touch_statement has freed a subject; the owner clears this flag */
    struct map *maps;         /* of the statement that is being read */
    size_t map_count;
    struct cell images[2][SUBJECT_MAX_COLUMNS];
    struct buf unpacked;
};

/* What an event's type says of its rows. */
struct rows_type {
    enum rows_kind kind;
    bool has_extra_data;
    bool is_compressed;
    bool has_partial_json;
    bool is_cut; /* the event is too large, and only its start is at hand */
};

/* Remembers the table in the body of a Table_map event, until the statement ends. */
void touch_map(struct toucher *toucher, struct bytes body);

/*
 * Records what the body of a rows event invalidates, in its own table and through cascades. Rows
 * with no table map flush every entity.
 */
void touch_rows(struct toucher *toucher, struct rows_type type, struct bytes body);

/*
 * Records a statement that was logged as SQL. If the statement may have redefined a table in a
 * source's subject, the source is flushed, its subject is freed, and `has_dropped_subject` is set.
 */
void touch_statement(struct toucher *toucher, const struct statement *statement);

/* Makes the transaction flush the source with this index, and its lists. */
void touch_source(struct toucher *toucher, size_t source, enum cause cause);

/* Makes the transaction flush every entity. If it already does, the first cause stays. */
void touch_everything(struct toucher *toucher, enum cause cause);

/* Frees the transaction and the maps, so that the toucher is ready for the next transaction. */
void touch_reset(struct toucher *toucher);

/* Frees all that the toucher holds, but not the struct itself. */
void touch_free(struct toucher *toucher);
