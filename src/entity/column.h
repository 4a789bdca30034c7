/* One column of a table: what its SQL type means in JSON. */
#pragma once

#include "base/buf.h"
#include "config/config.h"

/* Triggers record a hash of these numbers, so add a kind only at the end. */
enum column_kind {
    COLUMN_INTEGER,  /* also YEAR and TINYINT(1), which can hold more than 0 and 1 */
    COLUMN_BIT,      /* an unsigned number */
    COLUMN_DECIMAL,  /* a number with all its digits */
    COLUMN_REAL,     /* the shortest number that reads back the same */
    COLUMN_TEXT,     /* also ENUM, SET, and types such as UUID that MySQL can print */
    COLUMN_BINARY,   /* base64 */
    COLUMN_JSON,     /* the stored JSON, as it is */
    COLUMN_DATE,     /* "2021-12-22" */
    COLUMN_DATETIME, /* "2021-12-22T18:10:39", the database's wall-clock time */
    COLUMN_TIME,     /* "18:10:39" */
    COLUMN_INSTANT,  /* "2021-12-22T18:10:39+08:00": a TIMESTAMP in the standard dialect */
};

struct column {
    char *name;
    char *sql_name;    /* in backquotes */
    char *field;       /* its name in JSON */
    struct buf member; /* `field` as a JSON string */
    char *collation;   /* NULL unless it is text in a character set */
    char *expression;  /* NULL unless it is VIRTUAL */
    /* what `expression` uses besides the row, such as "the clock"; or NULL */
    const char *dependency;
    struct texts labels; /* of an ENUM or a SET, with the escapes of SHOW COLUMNS */
    enum column_kind kind;
    bool is_unsigned;
    unsigned bits;    /* the width of an integer or a BIT */
    size_t length;    /* the most characters, or 0 where MySQL is left to judge */
    size_t size;      /* a BINARY's length or a TEXT's limit, in bytes; otherwise 0 */
    size_t precision; /* the digits of a DECIMAL, or of a FLOAT or DOUBLE with fixed decimals */
    size_t scale;     /* digits after the point */
    bool is_single;   /* a FLOAT */
    bool is_padded;   /* a CHAR, which drops spaces at its end */
    bool is_set;
    bool is_timestamp; /* in either dialect */
    bool is_nullable;
    bool has_default;
    bool is_year;
    bool is_uuid; /* MariaDB's own type */
    /* each value has exactly one text form, so the column can be part of an id */
    bool is_exact;
    bool is_long;      /* a TEXT, BLOB or JSON */
    bool is_generated; /* computed by MySQL: it cannot be written */
    bool is_numbered;  /* AUTO_INCREMENT */
    bool is_invisible; /* left out of SELECT *, and so of columns = * */
    bool is_unique;
    bool is_primary;
    /*
     * The column's position, from 1, in the unique index that backs the key. It is 0 for other
     * columns, and where SHOW COLUMNS alone identifies that index and its order.
     */
    unsigned index_place;
    uint64_t type_hash; /* of its type, its collation and whether it takes NULL */
    bool is_published;
    bool is_used; /* published, or named by `where`, `by` or `order` */
    /* An entry can change only if a watched column does. A VIRTUAL one stands for its sources. */
    bool is_watched;
};

/*
 * Initializes an unpublished column from the `name`, `type` and `extra` of SHOW COLUMNS, and keeps
 * no pointer to them. `config` decides the column's name in JSON, and the dialect. An unknown type
 * is treated as text. Release the column with column_free.
 */
void column_init(struct column *column, const char *name, const char *type, const char *extra,
                 const struct entity_config *config);
void column_free(struct column *column);

/* Is it text of which several spellings can be equal, such as "Tea" and "tea "? */
static inline bool column_is_collated(const struct column *column)
{
    return column->kind == COLUMN_TEXT && column->collation;
}

bool column_is_number(const struct column *column);

/* Is it a DATE, DATETIME or TIMESTAMP? */
bool column_has_date(const struct column *column);

/* Is it a DATE, DATETIME, TIMESTAMP or TIME? */
bool column_is_time(const struct column *column);

/* Would MySQL refuse an INSERT that leaves it out? */
bool column_is_required(const struct column *column);

/* Appends `name` as an SQL identifier: in backquotes, with any backquote in it doubled. */
void column_quote(struct buf *sql, const char *name);
