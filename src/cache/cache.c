#include "cache/cache.h"

#include "base/counters.h"

struct cache *cache_new(const struct config *config, struct node *node, struct local *local,
                        struct event_base *loop)
{
    struct cache *cache = NEW(struct cache, 1);
    cache->config = config;
    cache->entities = entities_new(config);
    cache->node = node;
    cache->health = node_health(node);
    cache->local = local;
    cache->loop = loop;
    cache->redis = redis_new(&config->redis, loop, &cache->health->redis_identity);
    cache->loaders = loaders_start(config, node, loop);
    cache->misses = misses_new(config, cache->loaders, loop);
    cache->rebuilder = rebuilder_start(config, node);
    cache_tick(cache);
    return cache;
}

void cache_free(struct cache *cache)
{
    rebuilder_stop(cache->rebuilder);
    misses_free(cache->misses);
    loaders_stop(cache->loaders);
    redis_free(cache->redis);
    entities_free(cache->entities);
    buf_free(&cache->copy);
    buf_free(&cache->entry.row);
    free(cache);
}

void cache_tick(struct cache *cache)
{
    counter_set(COUNT_QUEUE_MISSES, misses_depth(cache->misses));
    counter_set(COUNT_QUEUE_JOBS, loaders_depth(cache->loaders));
    counter_set(COUNT_QUEUE_REBUILDS, rebuilder_depth(cache->rebuilder));
    for (size_t i = 0; i < cache->entities->count; i++)
        node_adopt_description(cache->node, &cache->entities->items[i],
                               &cache->descriptions_adopted[i]);
}
