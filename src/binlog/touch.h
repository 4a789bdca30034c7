/*
 * Works out which cache entries a transaction touches, from its table maps, rows and statements.
 * The results collect in `toucher->transaction`. Nothing here fails: what cannot be decoded is
 * recorded as a gap, which means that any entry may have changed.
 */
#pragma once

#include "binlog/rows.h"
#include "binlog/statement.h"
#include "binlog/transaction.h"
#include "entity/entity.h"

/* Set the first two fields, and leave the rest zero. */
struct toucher {
    const struct entities *entities;
    struct subject *subjects; /* one for each source; the toucher's owner frees them */
    struct transaction transaction;
    bool has_dropped_subject; /* touch_statement has freed a subject; the owner clears this flag */
    struct map *maps;         /* of the statement that is being read */
    size_t map_count;
    struct cell images[2][SUBJECT_MAX_COLUMNS];
    struct buf unpacked, id, scratch;
};

/* What an event's type says of its rows. */
struct rows_type {
    enum rows_kind kind;
    bool has_extra_data;
    bool is_compressed;
    bool has_partial_json;
};

/* Remembers the table in the body of a Table_map event, until the statement ends. */
void touch_map(struct toucher *toucher, struct bytes body);

/*
 * Records the ids in the body of a rows event, for each entity and list on that table. An update
 * records both the old id and the new. Rows that may cascade into a source's table are a gap for
 * that source, and rows with no table map are a gap for every entity. An entity or list that is not
 * described is skipped, with no gap.
 */
void touch_rows(struct toucher *toucher, struct rows_type type, struct bytes body);

/*
 * Records a statement that was logged as SQL. STATEMENT_ANYTHING is a gap for every entity. If the
 * statement names a table in a source's subject, it may have redefined the table: the source gets a
 * gap, its subject is freed, and `has_dropped_subject` is set.
 */
void touch_statement(struct toucher *toucher, const struct statement *statement);

/* Makes the transaction a gap for the source with this index, and for its lists. */
void touch_source(struct toucher *toucher, size_t source, enum cause cause);

/* Makes the transaction a gap for every entity. If it already is one, the first cause stays. */
void touch_everything(struct toucher *toucher, enum cause cause);

/* Frees the transaction and the maps, so that the toucher is ready for the next transaction. */
void touch_reset(struct toucher *toucher);

/* Frees all that the toucher holds, except the subjects and the struct itself. */
void touch_free(struct toucher *toucher);
