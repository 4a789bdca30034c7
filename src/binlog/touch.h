/* Works out which entries the table maps, rows and statements of a transaction touch. */
#pragma once

#include "binlog/rows.h"
#include "binlog/statement.h"
#include "binlog/transaction.h"
#include "entity/entity.h"

/* Set the first two fields, and leave the rest zero. */
struct toucher {
    const struct entities *entities;
    struct subject *subjects; /* the owner's, one for each source */
    struct transaction transaction;
    bool has_dropped_subject; /* the owner may clear it */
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

/* Each takes an event's body. */
void touch_map(struct toucher *toucher, struct bytes body);
void touch_rows(struct toucher *toucher, struct rows_type type, struct bytes body);

/* Frees the subject of each source whose tables it may have redefined. */
void touch_statement(struct toucher *toucher, const struct statement *statement);

/* Has the transaction say that any entry of a source and its lists may have changed. */
void touch_source(struct toucher *toucher, size_t source, enum cause cause);

/* The same for every entity. */
void touch_everything(struct toucher *toucher, enum cause cause);

/* Frees the transaction and the maps, and leaves the toucher fit for the next. */
void touch_reset(struct toucher *toucher);
void touch_free(struct toucher *toucher);
