/* The entities that one client may see in the OpenAPI document, and their names there. No I/O. */
#pragma once

#include "entity/entity.h"
#include "http/auth.h"

/* One entity, list, lookup or query. */
struct item {
    const struct entity_config *config;
    const struct table *table; /* NULL if hidden from this client, or not described */
    /* The [entity] whose rows the item holds, or the item itself for that and for a query. */
    const struct item *source;
    bool is_reached; /* for a source: some route returns its rows, so they need a schema */
    /* Such as "FilmActor": letters and digits, starting with a letter, and unique ignoring case. */
    char name[CONFIG_MAX_NAME + sizeof "N01234567"];
    uint64_t likeness; /* catalog_likeness of the name before any suffix */
};

struct catalog {
    const struct config *config;
    const struct entities *entities;
    enum access access;
    struct item *items; /* by an entity's index, without the built-in lists */
    size_t count;
};

/*
 * Takes a snapshot of the tables' descriptions, so that a document built from it is consistent. It
 * points into the worker's configuration and entities.
 */
struct catalog *catalog_new(const struct worker *worker, enum access access);
void catalog_free(struct catalog *catalog);

/* True if the entity is public, or `access` is at least ACCESS_READER. */
bool catalog_may_read(enum access access, const struct entity_config *config);

/* True if the item is shown to this client and has routes of its own. */
bool catalog_has_routes(const struct item *item);

/*
 * True if the item is writable and the client has the owner's token. It does not check
 * catalog_has_routes.
 */
bool catalog_may_write(const struct catalog *catalog, const struct item *item);

/*
 * The item that a relation of `item` leads to, or NULL if this client cannot include it.
 * `item->table` must not be NULL.
 */
const struct item *catalog_follow(const struct catalog *catalog, const struct item *item,
                                  const struct call *relation);

/* A hash that is equal for names that a code generator may merge, such as a_b, a-b and aB. */
uint64_t catalog_likeness(const char *name);
