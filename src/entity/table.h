/*
 * A table as MySQL describes it and the configuration publishes it. A struct table is immutable:
 * when the table is altered, a new one replaces it. A [query] has one too, whose columns are those
 * of its result.
 */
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
    DESCRIPTION_PLACE, /* the column's index_place */
    DESCRIPTION_NULLABLE,
    DESCRIPTION_HAS_DEFAULT, /* "YES" or "NO", like DESCRIPTION_NULLABLE */
    DESCRIPTION_EXPRESSION,
    DESCRIPTION_WIDTH
};

/* An ordered selection of a table's columns, such as its key. */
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
     * The server's time zone. Every statement on the table's rows runs in this zone, and the zone
     * is part of `output_hash`. So when the server's zone changes, all connections switch along
     * with the description, and no entry from the old zone is served. `zone_offsets` tells apart
     * two zones that are both named SYSTEM.
     */
    char *zone;
    char *zone_offsets;
    struct column *columns; /* all of them, in the table's order */
    size_t column_count;
    struct parts key; /* always published */
    /* What a change to a row is reported by: an entity's key, or a list's or an input's `by`. */
    struct parts by;
    struct parts params; /* `by`, and then a column that stands for each of the `params` setting */
    struct parts id;     /* those of `params` that are required */
    struct parts order;
    struct column *param_columns;
    /*
     * The tables whose rows decide an entry that has versions (entity/version.h). A list is its own
     * one input, and so is an entity whose key is text, for the other spellings of its ids.
     */
    const struct table *inputs[SQL_MAX_INPUTS];
    size_t input_count;
    bool is_collated;    /* some input's `by` is text, so only MySQL can name the versions */
    const char *missing; /* a configured column that the table lacks, or NULL */
    /*
     * A hash of what decides an entry's contents: the names of the database and table, the dialect,
     * the zone, the published fields and the id's columns. It is part of the schema version.
     */
    uint64_t output_hash;
    bool has_long_rows;     /* a TEXT, BLOB or JSON is published, so a row can exceed 64 KiB */
    struct table *replaced; /* the previous table, kept because a thread may still use it */
};

/*
 * Makes a table from a description, which is copied. `config` has to outlive the table. Returns
 * NULL, with the reason in `error`, if the table cannot be served: for example, if its key is not
 * unique, or if `where`, `by` or `order` names an unknown column. An unknown name in `columns` is
 * not a failure, and only sets `missing`.
 */
struct table *table_new(const struct entity_config *config, struct span description,
                        struct error *error);

/*
 * Makes a query's table from the description of its result. `inputs` has a table for each of its
 * inputs, and those have to outlive it. It also fails if the description was made for other inputs.
 */
struct table *table_new_result(const struct entity_config *config, struct span description,
                               const struct table *const *inputs, struct error *error);

/*
 * Returns the name in the HEAD of a result's description: a hash of all that the result's columns
 * depend on in these inputs.
 */
struct result_name {
    char text[17];
} table_name_result(const struct table *const *inputs, size_t count);

/* Frees the table and the whole chain of tables that it `replaced`. Accepts NULL. */
void table_free(struct table *table);

/* The column with this SQL name, in any letter case, or NULL. */
const struct column *table_column(const struct table *table, const char *name);

/* Like table_column, but also NULL if the column is not published. */
const struct column *table_published(const struct table *table, const char *name);

/* Fails if one of a setting's double-quoted strings is the name of a column. */
MUST_CHECK bool table_check_strings(const struct table *table, const struct texts *strings,
                                    const char *setting, struct error *error);

/* Is this the table of an [entity], not of a list or a query, with one integer as its key? */
bool table_is_numbered(const struct table *table);

bool table_is_in_key(const struct table *table, const struct column *column);

/* Appends the quoted names of the key's columns, with commas between them. */
void table_add_key(struct buf *sql, const struct table *table);

/*
 * Starts a description in an empty buffer: appends "[" and the HEAD. The caller adds the columns
 * and the "]".
 */
void table_describe_head(struct buf *description, struct span name, struct span zone,
                         struct span offsets);

/* Appends one column to a description whose array is open. */
void table_describe_column(struct buf *description, const struct span parts[DESCRIPTION_WIDTH]);

/* Appends a whole description of `table` that has only the columns i for which keeps[i] is set. */
void table_describe_some(const struct table *table, const bool *keeps, struct buf *description);

/*
 * The column for a JSON member's name, given with its quotes, or NULL. It may return an unpublished
 * column, but prefers a published one of the same name. The search starts after `previous`, which
 * may be NULL, because members mostly come in the table's order.
 */
const struct column *table_find(const struct table *table, struct span member,
                                const struct column *previous);
