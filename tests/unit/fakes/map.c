#include "map.h"

#include <search.h>

static int compare(const void *a, const void *b)
{
    return strcmp(((const struct item *)a)->key, ((const struct item *)b)->key);
}

static void item_free(void *argument)
{
    struct item *item = argument;
    free(item->key);
    free(item->value);
    free(item);
}

struct item *map_find(const struct map *map, const char *key)
{
    struct item **found = tfind(&(struct item){.key = (char *)key}, &map->root, compare);
    return found ? *found : NULL;
}

void map_put(struct map *map, const char *key, const char *value, int64_t ttl)
{
    struct item *item = NEW(struct item, 1);
    *item = (struct item){span_copy(span_of(key)), span_copy(span_of(value)), ttl};
    map_delete(map, key);
    must_have(tsearch(item, &map->root, compare));
}

void map_delete(struct map *map, const char *key)
{
    struct item *item = map_find(map, key);
    if (!item)
        return;
    tdelete(item, &map->root, compare);
    item_free(item);
}

void map_clear(struct map *map)
{
    tdestroy(map->root, item_free);
    map->root = NULL;
}
