/* The commands that take "ENTITY ID...". */
#pragma once

#include "cache/load.h"
#include "cli/cli.h"

#define IDS_USAGE " ENTITY ID..."
#define IDS_DETAILS                                                                                \
    "ENTITY may also be a list or a lookup. An ID is a number, a range such as 1-500, another "    \
    "key as\n"                                                                                     \
    "it stands in a URL, or - to read a list of them from standard input.\n"

struct ids_action {
    const char *verb; /* "warmed" */
    /*
     * Handles up to LOAD_MAX_IDS ids, and adds to remarked[i] the number of ids to which remarks[i]
     * applies. On failure it returns false, with the reason in `backends->error`.
     */
    bool (*apply)(struct backends *backends, struct entity *entity, const char *const *ids,
                  size_t count, const void *argument, size_t *remarked);
    const void *argument;
    const char *remarks[2];
    bool skips_remarked; /* an id with a remark is not counted in the total for `verb` */
    bool drops_entries;  /* ids_run first calls ids_warn_if_mysql_is_down */
};

/*
 * Returns the entity that the first argument names. Unless `ids` is NULL, it also reads the
 * remaining arguments into the zeroed `ids`, which the caller frees even after a failure. It blocks
 * on MySQL and Redis, and on standard input for "-". If MySQL is down, the entity's table may be
 * NULL, and the ids then have to be numbers. It also records MySQL's identity and bypass reason in
 * `backends->health`.
 *
 * Logs the reason and returns NULL if the name or an id is invalid, or if the keys in Redis are in
 * use for another database or with another layout.
 */
struct entity *ids_entity(const struct invocation *invocation, struct idset *ids);

/*
 * Warns, if MySQL is down, that reads of dropped entries will fail. Call it after ids_entity, which
 * is what tries MySQL.
 */
void ids_warn_if_mysql_is_down(const struct backends *backends);

/*
 * Applies `action` to the ids on the command line, in batches, and prints progress and a summary.
 * Returns EXIT_USAGE if ids_entity fails. Returns EXIT_FAILED at the first batch that fails, and
 * does not undo the earlier batches.
 */
enum exit_status ids_run(const struct invocation *invocation, const struct ids_action *action);
