/*
 * An id names one entry: the values of an entity's key or of a list's `by`, joined by commas. Equal
 * values have one id, so ids are compared as bytes. It is a C string, spelled as in a URL: whatever
 * is not a letter, a digit, one of -._~ or beyond ASCII is written %XX, and binary values are hex.
 * So an id can stand as it is in a Redis key, a list with spaces, or a log line.
 */
#pragma once

#include "entity/table.h"

#define ID_MAX_BYTES 1024

/* The id of a list that has no `by`. */
#define ID_OF_ALL "all"

/* Not a valid id of any table, for trials. */
#define ID_OF_NONE "%none"

enum id_result {
    ID_MADE,
    ID_INVALID, /* no row can have it */
    ID_TOO_LONG,
};

/*
 * Each of these replaces `id`, and takes one value for each of the table's id columns. Unless the
 * result is ID_MADE, `error` says why.
 */

/* From values as MySQL prints them, with no data for NULL. */
enum id_result id_from_values(struct buf *id, const struct table *table, const struct span *values,
                              struct error *error);

/* From a part of a URL. Unless it `is_encoded`, its %XX have been decoded already. */
enum id_result id_from_url(struct buf *id, const struct table *table, struct span text,
                           bool is_encoded, struct error *error);

/* From JSON values, empty where absent, which are of the columns `from` of any table. */
enum id_result id_from_json(struct buf *id, const struct table *table, const struct parts *from,
                            const struct span *values, struct error *error);

/* The values that an id stands for, as MySQL reads them. They lie in `bytes`, which is the
 * caller's. */
MUST_CHECK bool id_to_values(const struct table *table, const char *id, struct buf *bytes,
                             struct span values[static COLUMNS_MAX_PARTS]);

/* Is `text` an id of the table, exactly? With no table, only a whole number is. */
bool id_is_valid(const struct table *table, struct span text);

/* Appends up to `most` further ids of `set`. It fails at one that is not valid, and passes it. */
MUST_CHECK bool id_take_from_set(const struct table *table, const struct idset *set,
                                 struct idset_cursor *cursor, struct texts *ids, size_t most,
                                 struct error *error);

/* Is every member of `set` a valid id? */
MUST_CHECK bool id_check_set(const struct table *table, const struct idset *set,
                             struct error *error);

bool id_is_in_set(const struct table *table, const struct idset *set, const char *id);
