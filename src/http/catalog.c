#include "http/catalog.h"

#include "entity/relation.h"

#include <ctype.h>
#include <stdio.h>
#include <xxhash.h>

uint64_t catalog_likeness(const char *name)
{
    uint64_t hash = 0;
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        if (isalnum(*c))
            hash = XXH3_64bits_withSeed(&(char){(char)tolower(*c)}, 1, hash);
    return hash;
}

/* film_actor and film-actor both become FilmActor, and 2fa becomes N2fa. */
static void set_name(struct item *item)
{
    const char *name = item->config->name + strspn(item->config->name, "-_");
    char *end = stpcpy(item->name, isalpha((unsigned char)*name) ? "" : "N");
    for (const char *c = name; *c; c++)
        if (!strchr("-_", *c))
            *end++ = (char)(c == name || strchr("-_", c[-1]) ? toupper((unsigned char)*c) : *c);
    item->likeness = item->config->is_bare_table ? 0 : catalog_likeness(item->name);
}

/*
 * Must the item's name get a suffix? Among items with colliding names, the first keeps the plain
 * name, and public items come before those that need a token. So a name is the same for every
 * client, and reveals nothing about hidden entities.
 */
static bool is_name_taken(const struct catalog *catalog, const struct item *item)
{
    for (const struct item *other = catalog->items; other < catalog->items + catalog->count;
         other++)
        if (other->likeness == item->likeness && (other->config->readers == item->config->readers
                                                      ? other < item
                                                      : other->config->readers == READERS_ANYONE))
            return true;
    return false;
}

/* Marks the item's source, and whatever its relations lead to. */
static void mark_reachable(struct catalog *catalog, const struct item *item)
{
    struct item *source = &catalog->items[item->source - catalog->items];
    if (source->is_reached)
        return;
    source->is_reached = true;
    for (size_t i = 0; i < source->config->relations.count; i++) {
        const struct item *target =
            catalog_follow(catalog, source, &source->config->relations.items[i]);
        if (target)
            mark_reachable(catalog, target);
    }
}

struct catalog *catalog_new(const struct worker *worker, enum access access)
{
    const struct entities *entities = worker->entities;
    struct catalog *catalog = NEW(struct catalog, 1);
    *catalog = (struct catalog){worker->config, entities, access,
                                NEW(struct item, entities->named_count), entities->named_count};
    for (size_t i = 0; i < catalog->count; i++) {
        const struct entity *entity = &entities->items[i];
        struct item *item = &catalog->items[i];
        item->config = entity->config;
        item->source = &catalog->items[entity->source->index];
        if (catalog_may_read(access, item->config) && (item->source == item || item->source->table))
            item->table = entity->table;
        set_name(item);
    }
    for (size_t i = 0; i < catalog->count; i++)
        if (is_name_taken(catalog, &catalog->items[i]))
            sprintf(strchr(catalog->items[i].name, '\0'), "%08" PRIx32,
                    (uint32_t)entities->items[i].space);
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog_has_routes(&catalog->items[i]))
            mark_reachable(catalog, &catalog->items[i]);
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    free(catalog->items);
    free(catalog);
}

bool catalog_may_read(enum access access, const struct entity_config *config)
{
    return config->readers == READERS_ANYONE || access >= ACCESS_READER;
}

bool catalog_has_routes(const struct item *item)
{
    return item->table && item->config->route;
}

bool catalog_may_write(const struct catalog *catalog, const struct item *item)
{
    return item->config->writable && catalog->access == ACCESS_OWNER;
}

const struct item *catalog_follow(const struct catalog *catalog, const struct item *item,
                                  const struct call *relation)
{
    const struct item *target = &catalog->items[relation->target];
    struct parts from;
    struct error error;
    return target->table && relation_bind(item->table, relation, target->table, &from, &error)
               ? target
               : NULL;
}
