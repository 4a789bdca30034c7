/* The one way by which an id's entries are read: together with the checkpoint that judges them. */
#pragma once

#include "cache/checkpoint.h"
#include "redis/redis.h"
#include "shm/node.h"

/* The caller embeds this, and fills in the fields before `done`. */
struct fetch {
    struct node *node;
    struct health *health;
    const struct entity *entity;
    const struct table *table;
    const char *id;
    /* Called once, later. `entries` starts with the hot and the plain one; NULL on failure. */
    void (*done)(struct fetch *fetch, const redisReply *entries);

    enum verdict verdict;
    size_t slot;
};

/* May a reader ask this primary for the entity, or does it have to go straight to MySQL? */
bool fetch_is_allowed(const struct health *health, const struct entity *entity, size_t primary,
                      int64_t now);

/* `line` leads to the owner of `keys`, which are the id's. */
void fetch_start(struct fetch *fetch, struct redis *redis, struct redis_line line,
                 const struct keys *keys);
