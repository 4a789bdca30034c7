/* A table as MySQL describes it and the configuration publishes it. It does not change. */
#pragma once

#include "config/config.h"
#include "entity/column.h"

/*
 * A description is the JSON text [HEAD, COLUMN, ...]. Being text, it can be handed to other
 * processes. A COLUMN is an array of the strings below, mostly from SHOW FULL COLUMNS. The HEAD is
 * an object with the strings "name", "zone" and "offsets"; see struct table.
 */
enum {
    DESCRIPTION_NAME,
    DESCRIPTION_TYPE,
    DESCRIPTION_KEY,
    DESCRIPTION_EXTRA,
    DESCRIPTION_COLLATION,
    DESCRIPTION_PLACE, /* its index_place */
    DESCRIPTION_NULLABLE,
    DESCRIPTION_HAS_DEFAULT, /* "YES" or "NO", as the one before */
    DESCRIPTION_EXPRESSION,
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
    char *server_name; /* in lower case where the server ignores the case of table names */
    /*
     * The server's time zone. Every statement on the table's rows runs in it, and it is part of the
     * shape. So when the server's zone changes, all connections change with the description, and no
     * entry of the old zone is used. The offsets tell apart two zones that are both called SYSTEM.
     */
    char *zone;
    char *zone_offsets;
    struct column *columns; /* all of them, in the table's order */
    size_t column_count;
    struct parts key; /* always published */
    struct parts id;  /* what an id is made of: an entity's key, or a list's `by` */
    struct parts order;
    const char *missing;    /* a configured column that the table lacks, or NULL */
    uint64_t output_hash;   /* a hash of what is published, and from where */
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

/* Is this an entity whose key is one integer? */
bool table_is_numbered(const struct table *table);

bool table_is_in_key(const struct table *table, const struct column *column);

/* Appends the quoted names of the key's columns, with commas between them. */
void table_add_key(struct buf *sql, const struct table *table);

/* Beside an included list `skus` that lacks some of its rows, a row has `skusMore`. */
#define TABLE_MORE "More"

/*
 * Finds the columns of `table` that a relation names. Fails if they do not suit `target`, the table
 * that it leads to, or if the relation's field is a column's.
 */
MUST_CHECK bool table_relate(const struct table *table, const struct relation *relation,
                             const struct table *target, struct parts *parts, struct error *error);

/* Opens a description, and appends its head. */
void table_describe_head(struct buf *description, struct span name, struct span zone,
                         struct span offsets);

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
