/*
 * An [entity], [list] or [lookup] at run time. All three are cached alike, by id, so the code calls
 * each an entity. Each process has its own, which its threads share.
 */
#pragma once

#include "entity/table.h"

#include <stdatomic.h>

struct entity {
    const struct entity_config *config;
    size_t index;          /* in its list */
    uint64_t space;        /* a hash of the name: the same in every process, and across reloads */
    struct entity *source; /* the [entity] whose rows it holds, which may be itself */
    struct entity *next_list; /* from a source, this leads through its lists and lookups */
    /* NULL until the table has been described. A table once seen stays valid. */
    struct table *_Atomic table;
    _Atomic int64_t described_at; /* of a source: when its description was last known to be right */
};

struct entities {
    struct entity
        *items; /* the sources, then the file's lists and lookups, then the built-in lists */
    size_t source_count;
    size_t named_count; /* all but the built-in lists */
    size_t count;
};

struct entities *entities_new(const struct config *config);
void entities_free(struct entities *entities);

struct entity *entities_find(const struct entities *entities, struct span name);

/* Checks a described entity's pins, and its relations to those others that have been described. */
MUST_CHECK bool entities_check(const struct entities *entities, const struct entity *entity,
                               struct error *error);

/* Is it a list or a lookup? */
static inline bool entity_is_list(const struct entity *entity)
{
    return entity->config->kind != KIND_ENTITY;
}

/* Has a list been described from the same columns as its source now is? */
bool entity_fits_source(const struct entity *list);

/*
 * Serves the entity from `description` from now on, and each of its lists that fits that. Any
 * thread may call it.
 */
MUST_CHECK bool entity_adopt(struct entity *entity, struct span description, struct error *error);
