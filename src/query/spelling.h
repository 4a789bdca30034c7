/*
 * Names the version for an input's values.
 *
 * "Tea" and "tea " are one value to MySQL, so they must have one version, and only the server can
 * tell which spellings are equal. So where the values have text, the result here is a spelling: a
 * stand-in for the version's id, which db/collate.c turns into that id. The same stand-in serves an
 * entity's own id, if the binlog has its text in a character set that only the server can convert.
 *
 *   %w0,=7,utf8mb4_general_ci:u:546561     the version of input 0 for 7 and "Tea"
 *   %wK,gbk_chinese_ci:r:b2e8              the id whose key has these bytes, in GBK
 */
#pragma once

#include "entity/version.h"

#define SPELLING_PREFIX "%w"
#define SPELLING_OF_KEY 'K'

/*
 * Only the first so many of an input's conditions that may be dropped are part of its versions. A
 * change deletes one version for each subset of those, and so 16 at most.
 */
#define SPELLING_MAX_OPTIONAL 4

struct spelled {
    /* For each of `by`, in the form that id_from_values expects. A span with no data is dropped. */
    struct span values[COLUMNS_MAX_PARTS];
    uint32_t raw; /* a bit for each text that is in its column's character set, not in UTF-8 */
};

static inline bool spelling_is_pending(const char *id)
{
    return id[0] == '%' && id[1] == 'w';
}

/* Returns a bit for each of the input's conditions that no version depends on. */
uint32_t spelling_find_ignored(const struct table *input);

/*
 * Each overwrites `out` with an id or a spelling: of the input's version, and of the entity's
 * entry. Each returns false if no id can have these values.
 */
MUST_CHECK bool spelling_of_version(struct buf *out, const struct table *input,
                                    const struct spelled *spelled);
MUST_CHECK bool spelling_of_key(struct buf *out, const struct table *table,
                                const struct spelled *spelled);

/* Returns the id of the version whose spelling is `text`, once each text in that has one form. */
struct version_id spelling_finish(struct span text);

/* Appends an id or a spelling for each version of the entry `id`, in the order of its inputs. */
void spelling_list_versions(const struct table *table, const char *id, struct texts *out);

/* Fills `versions` from `table->input_count` ids, of which none is still a spelling. */
void spelling_take_versions(const struct table *table, const char *const *ids,
                            struct versions *versions);

/* Fills in the versions of the entry `id`, unless `table->is_collated`. They stay unknown then. */
void spelling_name_versions(const struct table *table, const char *id, struct versions *versions);
