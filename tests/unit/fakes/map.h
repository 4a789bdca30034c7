/* Text by key, for the fakes of Redis and MySQL. All zeros is an empty map. */
#pragma once

#include "base/span.h"

struct map {
    void *root;
};

struct item {
    char *key;
    char *value;
    int64_t ttl; /* as it was set, or 0 for none. Nothing expires by itself. */
};

/* Returns NULL if the key is absent. */
struct item *map_find(const struct map *map, const char *key);

/* Copies the key and the value. */
void map_put(struct map *map, const char *key, const char *value, int64_t ttl);
void map_delete(struct map *map, const char *key);
void map_clear(struct map *map);
