/* A table as MySQL describes it and the configuration publishes it. It does not change. */
#pragma once

#include "config/config.h"
#include "entity/column.h"

/*
 * A description is the JSON text [[name, type, key, extra, collation, place], ...], with the values
 * of SHOW FULL COLUMNS and a column's index_place. Being text, it can be handed to other processes.
 */
enum {
    DESCRIPTION_NAME,
    DESCRIPTION_TYPE,
    DESCRIPTION_KEY,
    DESCRIPTION_EXTRA,
    DESCRIPTION_COLLATION,
    DESCRIPTION_PLACE,
    DESCRIPTION_WIDTH
};

/* Some of a table's columns, in an order of their own. */
struct parts {
    const struct column *columns[COLUMNS_MAX_PARTS];
    size_t count;
};

struct table {
    const struct entity_config *config;
    char *description;
    char *sql_name;
    struct column *columns; /* all of them, in the table's order */
    size_t column_count;
    struct parts key; /* always published */
    struct parts id;  /* what an id is made of: an entity's key, or a list's `by` */
    struct parts order;
    const char *missing;    /* a configured column that the table lacks, or NULL */
    uint64_t shape;         /* a hash of what is published, and from where */
    bool has_long_rows;     /* they can be larger than 64 KiB */
    struct table *replaced; /* the description before this one, which a thread may still use */
};

/* Reads a description. Returns NULL if the table cannot be served, with the reason in `error`. */
struct table *table_new(const struct entity_config *config, struct span description,
                        struct error *error);
void table_free(struct table *table);

/* The column with this SQL name, or NULL; the second gives only one that is published. */
const struct column *table_column(const struct table *table, const char *name);
const struct column *table_published(const struct table *table, const char *name);

/* Is this an entity whose key is one integer, the only kind that release 0.1.0 knows? */
bool table_is_numbered(const struct table *table);

bool table_is_in_key(const struct table *table, const struct column *column);

/* Appends the quoted names of the key's columns, with commas between them. */
void table_add_key(struct buf *sql, const struct table *table);

/*
 * Finds the columns of `table` that a relation names. Fails if they do not suit `target`, the table
 * that it leads to, or if the relation's field is a column's.
 */
MUST_CHECK bool table_relate(const struct table *table, const struct relation *relation,
                             const struct table *target, struct parts *parts, struct error *error);

/* Appends one column to a description whose array is open. */
void table_describe_column(struct buf *description, const struct span parts[DESCRIPTION_WIDTH]);

/* Appends the description with only the columns that `keeps` marks. */
void table_describe_some(const struct table *table, const bool *keeps, struct buf *description);

/*
 * The column that a JSON member's name, with its quotes, stands for, or NULL.
 * The search starts behind `previous`, because members mostly come in the table's order.
 */
const struct column *table_find(const struct table *table, struct span member,
                                const struct column *previous);
