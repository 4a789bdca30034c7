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
    /* Handles up to LOAD_MAX_IDS ids, and adds how many deserve each remark to `remarked`. */
    bool (*apply)(struct backends *backends, struct entity *entity, const char *const *ids,
                  size_t count, const void *argument, size_t *remarked);
    const void *argument;
    const char *remarks[2];
    bool skips_remarked; /* the verb is not true of an id that has a remark */
    bool drops_entries;
};

/*
 * Reads the entity from the command line, and the ids unless `ids` is NULL, and checks that its
 * keys in Redis are this configuration's. Returns NULL, with the reason printed, if not.
 */
struct entity *ids_entity(const struct invocation *invocation, struct idset *ids);

/* For a command that takes entries away. Call it after ids_entity, which has tried MySQL. */
void ids_warn_if_mysql_is_down(const struct backends *backends);

/* Applies `action` to the ids on the command line, with progress, and prints what was done. */
enum exit_status ids_run(const struct invocation *invocation, const struct ids_action *action);
