/* What one client may be told of the entities, and what the OpenAPI document calls each. */
#pragma once

#include "entity/entity.h"
#include "http/auth.h"

struct item {
    const struct entity_config *config;
    const struct table *table; /* NULL unless the item is shown */
    const struct item *source;
    bool is_reached; /* of a source: some route gives its rows, so they need a schema */
    /* "FilmActor": letters and digits, from a letter, and like no other's in any letter case. */
    char name[CONFIG_MAX_NAME + sizeof "N01234567"];
    uint64_t likeness; /* equal for names that would have been alike */
};

struct catalog {
    const struct config *config;
    const struct entities *entities;
    enum access access;
    struct item *items; /* by an entity's index, without the built-in lists */
    size_t count;
};

/* It keeps the tables as they are now, so that a document agrees with itself. */
struct catalog *catalog_new(const struct worker *worker, enum access access);
void catalog_free(struct catalog *catalog);

bool catalog_may_read(enum access access, const struct entity_config *config);
bool catalog_has_routes(const struct item *item);
bool catalog_may_write(const struct catalog *catalog, const struct item *item);

/* The item that a relation of `item` leads to, or NULL if this client cannot include it. */
const struct item *catalog_follow(const struct catalog *catalog, const struct item *item,
                                  const struct relation *relation);

/* A hash that is equal for names which a generator may turn into one, such as a_b, a-b and aB. */
uint64_t catalog_likeness(const char *name);
