/*
 * An id names one entry. It is a C string: the values of an entity's key, a list's `by` or a
 * query's required parameters, joined by commas. entity/arguments.h adds a query's other
 * parameters.
 *
 * Each spelling of a value has exactly one encoding, so ids are compared as bytes. Invalidation
 * depends on this. If a read of /item/007 were cached under "007" while the change feed reported
 * "7", that entry would never be invalidated. So ids from URLs, rows and the feed are all
 * normalized here:
 *
 *   integer 007                           7
 *   decimal 1.50                          1.5
 *   text "green tea", and integer 2       green%20tea,2
 *   the empty text, as the whole id       %
 *   TIMESTAMP 2021-12-22T18:10:39+08:00   2021-12-22T10%3A10%3A39Z
 *
 * Text is percent-encoded as in a URL: every ASCII byte other than a letter, a digit or one of -._~
 * is written %XX. Binary values are hexadecimal. An id therefore needs no further escaping in a
 * Redis key, a space-separated list or a log line.
 */
#pragma once

#include "entity/table.h"

#define ID_MAX_BYTES 1024

/* The id of a list that has no `by`, and of a query that requires no parameter. */
#define ID_OF_ALL "all"

/*
 * An entity's entry for "spring" is only of a row that is spelled so. The entry for "%~spring" is
 * of the row that the key's collation finds, such as SPRING, and has versions as a lookup does.
 */
#define ID_ANY_SPELLING "%~"

/* Not a valid id of any table, so a probe of Redis or MySQL can use it and touch no real row. */
#define ID_OF_NONE "%none"

enum id_result {
    ID_MADE,
    ID_INVALID, /* no row can have it */
    ID_TOO_LONG,
};

/* Is this an id whose entry has versions (entity/version.h)? */
static inline bool id_has_versions(const struct entity_config *config, const char *id)
{
    return config->kind != KIND_ENTITY || (id[0] == '%' && id[1] == '~');
}

/* Is it an id that shopcache has made up, such as a version's, and that no row has? */
static inline bool id_is_own(const char *id)
{
    return id[0] == '%' && (id[1] == '~' || id[1] == 'v' || id[1] == 'w');
}

/* Is the id's entry in Java's format? */
static inline bool id_is_shared(const struct entity_config *config, const char *id)
{
    return config_is_shared(config) && !id_has_versions(config, id);
}

/* Appends text, percent-encoded as in an id. */
void id_add_text(struct buf *id, struct span text);

/*
 * Appends one value of `column`, normalized. Fails if the column's type has no such value; `error`
 * is then worded to follow the value's name.
 */
MUST_CHECK bool id_add_part(struct buf *id, const struct table *table, const struct column *column,
                            struct span value, struct error *error);

/* Fills `error` with the limit on an id's length, and returns ID_TOO_LONG. */
enum id_result id_refuse_length(struct error *error);

/*
 * Decodes the comma-separated parts of `text`, as for id_from_url, without normalizing them. The
 * spans point into `bytes`, which is overwritten, and which keeps room for `extra` more bytes.
 */
MUST_CHECK bool id_split(const struct table *table, struct span text, bool is_encoded,
                         struct buf *bytes, size_t extra, struct span *values, struct error *error);

/*
 * Returns the JSON `value` of a column as MySQL prints it, in `scratch` if need be. An absent value
 * and null give a span with no data.
 */
struct span id_unquote(const struct column *column, struct span value, struct buf *scratch);

/*
 * The three id_from_ functions overwrite `id` with the normalized id. They take one value for each
 * column of `table->id`. Unless the result is ID_MADE, `error` says why, and the contents of `id`
 * are unspecified.
 */

/* Makes an id from values as MySQL prints them. A span with no data is NULL, which is invalid. */
enum id_result id_from_values(struct buf *id, const struct table *table, const struct span *values,
                              struct error *error);

/*
 * Makes an id from a part of a URL, with commas between the values. If `is_encoded` is false, the
 * %XX escapes have been decoded already. A binary value may be hexadecimal or base64. Encoded
 * text may also be any other form of an id.
 */
enum id_result id_from_url(struct buf *id, const struct table *table, struct span text,
                           bool is_encoded, struct error *error);

/*
 * Makes an id from the JSON values of the columns `from`. An absent value is an empty span; absent
 * and null are both invalid. `from` must have as many columns as `table->id`.
 */
enum id_result id_from_json(struct buf *id, const struct table *table, const struct parts *from,
                            const struct span *values, struct error *error);

/*
 * Decodes `id` into its values, in the form that MySQL reads. The spans point into `bytes`, which
 * is overwritten and which the caller frees. Fails unless `id` is a valid, normalized id.
 */
MUST_CHECK bool id_to_values(const struct table *table, const char *id, struct buf *bytes,
                             struct span values[static COLUMNS_MAX_PARTS]);

/*
 * Is `text` a valid id of the table, already in its normalized form? If `table` is NULL, only a
 * non-negative integer with no leading zeros is valid.
 */
bool id_is_valid(const struct table *table, struct span text);

/*
 * Advances `cursor` over at most `most` members of `set`, and appends their normalized ids to
 * `ids`. If a member is invalid, it is skipped, the others are still appended, and the result is
 * false. `table` may be NULL, as for id_is_valid. Two members, such as 7 and /007, may give the
 * same id.
 */
MUST_CHECK bool id_take_from_set(const struct table *table, const struct idset *set,
                                 struct idset_cursor *cursor, struct texts *ids, size_t most,
                                 struct error *error);

/* Is every member of `set` a valid id? If not, `error` names the first that is invalid. */
MUST_CHECK bool id_check_set(const struct table *table, const struct idset *set,
                             struct error *error);

/* Does `set` contain the normalized `id`? If `table` is NULL, only its numbers are searched. */
bool id_is_in_set(const struct table *table, const struct idset *set, const char *id);
