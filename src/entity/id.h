/*
 * An id names one entry. It is a C string: the values of an entity's key, or of a list's `by`,
 * joined by commas.
 *
 * Each value has exactly one encoding, so ids are compared as bytes. Invalidation depends on this.
 * If a read of /item/007 were cached under "007" while the change feed reported "7", that entry
 * would never be invalidated. So ids from URLs, rows and the feed are all normalized here:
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

/* The id of a list that has no `by`. */
#define ID_OF_ALL "all"

/* Not a valid id of any table, so a probe of Redis or MySQL can use it and touch no real row. */
#define ID_OF_NONE "%none"

enum id_result {
    ID_MADE,
    ID_INVALID, /* no row can have it */
    ID_TOO_LONG,
};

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
 * %XX escapes have been decoded already. A binary value may be hexadecimal or base64.
 */
enum id_result id_from_url(struct buf *id, const struct table *table, struct span text,
                           bool is_encoded, struct error *error);

/*
 * Makes an id from the JSON values of the columns `from`. Those may belong to another table, as
 * when a relation is followed. An absent value is an empty span; absent and null are both invalid.
 * `from` must have as many columns as `table->id`.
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
