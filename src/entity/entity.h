/*
 * An [entity], [list], [lookup] or [query] at run time. All are cached by id, so the code calls
 * each of them an entity. Each process has its own structs, which its threads share.
 *
 * An input of a [query] has such a struct too, which is not counted among the entities. It has its
 * query's `index` and `space`, so whatever invalidates an input acts on the query.
 */
#pragma once

#include "entity/table.h"

#include <stdatomic.h>

struct entity {
    const struct entity_config *config;
    size_t index;   /* in entities.items, and in config.entities */
    uint64_t space; /* a hash of the name: the same in every process, and across reloads */
    size_t slot;    /* like `index`, but each input has one of its own */
    /* the [entity] whose rows this holds; an [entity] or a [query] points to itself */
    struct entity *source;
    /* links a source to the lists, lookups and inputs that read it; NULL at the end */
    struct entity *next_list;
    struct entity *inputs; /* a [query]'s; anything else is its own one input */
    size_t input_count;
    /*
     * NULL until the table has been described. entity_adopt may replace the pointer at any time,
     * but every table that it has pointed to stays valid until entities_free.
     */
    struct table *_Atomic table;
    /* sources and queries only: when the description was last known to be current, by clock_steady
     */
    _Atomic int64_t described_at;
};

struct entities {
    /* The sources, the file's other sections, and the built-in lists. The inputs follow `count`. */
    struct entity *items;
    size_t source_count;
    size_t named_count; /* all but the built-in lists */
    size_t count;
    size_t slot_count; /* with the inputs */
};

/* Creates an entity for each one in `config`, which has to outlive them. None has a table yet. */
struct entities *entities_new(const struct config *config);

/* Also frees every table that the entities have had. `entities` must not be NULL. */
void entities_free(struct entities *entities);

/* The entity with exactly this name, including the built-in lists; or NULL. */
struct entity *entities_find(const struct entities *entities, struct span name);

/*
 * Checks that the entity's pins are valid ids, and that its relations fit their targets. `entity`
 * has to be described. A relation whose target is not yet described is skipped.
 */
MUST_CHECK bool entities_check(const struct entities *entities, const struct entity *entity,
                               struct error *error);

/* Is it a list, a lookup, a query or an input, and so no source? */
static inline bool entity_is_query(const struct entity *entity)
{
    return entity->config->kind != KIND_ENTITY;
}

/* Returns the query of an input, and any other entity itself. */
static inline const struct entity *entity_owner(const struct entity *entity)
{
    return entity - (entity->slot - entity->index);
}

/*
 * Do both entities read the same MySQL table? Names are compared as the server compares them. Until
 * both entities have been described, the comparison ignores case.
 */
bool entity_shares_table(const struct entity *a, const struct entity *b);

/*
 * Are the list or the input and its source both described, and from the same description? For a
 * [query]: has its result been described for its inputs as they are now?
 */
bool entity_fits_source(const struct entity *list);

/*
 * Makes a table from `description`, and atomically installs it as the entity's table. Does nothing
 * if the entity has that description already. If the description does not fit the configuration, it
 * fails and the entity keeps its old table.
 *
 * A source also passes the description to its lists and inputs. One that does not fit keeps its old
 * table without failing the call; entity_fits_source detects that. A [query] takes the description
 * of its result, once its inputs have theirs.
 *
 * Any thread may call it. It contacts no server, and copies `description`.
 */
MUST_CHECK bool entity_adopt(struct entity *entity, struct span description, struct error *error);
