/* A table as MySQL describes it and the configuration publishes it. It does not change. */
#pragma once

#include "config/config.h"
#include "entity/column.h"

/*
 * A description is the JSON text [[name, type, key, extra], ...], with the values of
 * SHOW COLUMNS. Being text, it can be handed to other processes.
 */
enum {
    DESCRIPTION_NAME,
    DESCRIPTION_TYPE,
    DESCRIPTION_KEY,
    DESCRIPTION_EXTRA,
    DESCRIPTION_WIDTH
};

struct table {
    char *description;
    char *sql_name;
    struct column *columns; /* all of them, in the table's order */
    size_t column_count;
    const struct column *key; /* always published */
    const char *missing;      /* a configured column that the table lacks, or NULL */
    uint64_t shape;           /* a hash of what is published, and from where */
    bool has_long_rows;       /* they can be larger than 64 KiB */
    struct table *replaced;   /* the description before this one, which a thread may still use */
};

/* Reads a description. Returns NULL if the table cannot be served, with the reason in `error`. */
struct table *table_new(const struct entity_config *config, struct span description,
                        struct error *error);
void table_free(struct table *table);

/* The column with this SQL name, or NULL if there is none that is published. */
const struct column *table_published(const struct table *table, const char *name);

/* Appends one column to a description whose array is open. */
void table_describe_column(struct buf *description, const struct span parts[DESCRIPTION_WIDTH]);

/* Appends the description without the columns that are not published. */
void table_describe_published(const struct table *table, struct buf *description);

/*
 * The column that a JSON member's name, with its quotes, stands for, or NULL.
 * The search starts behind `previous`, because members mostly come in the table's order.
 */
const struct column *table_find(const struct table *table, struct span member,
                                const struct column *previous);
